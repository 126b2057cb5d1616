// One multiplier and one reducer, for any of the three moduli. Latency: eight cycles. A register's
// number is its distance in cycles from the inputs. A product carries the reducer's factor.
//
//   sum = u + w v, difference = u - w v       by default, with 0 for u if `drop_u` is set
//   sum = u + v,   difference = w (u - v)     with `inverse`
//
// In:  any coefficients, but |w_i| <= 1728 with `inverse`
// Out: any coefficients
module ctru_butterfly (
  input  logic            clk_i,
  input  kem_pkg::mode_t  modes_i[8],  // by their age in cycles
  input  kem_pkg::coeff_t u_i,
  input  kem_pkg::coeff_t v_i,
  input  kem_pkg::coeff_t w_i,
  output kem_pkg::coeff_t sum_o,
  output kem_pkg::coeff_t difference_o
);
  logic signed [12:0] left_q1, bypass_q1, bypass_q6, term_q6, sum_q7, difference_q7;
  kem_pkg::coeff_t right_q1;
  logic signed [23:0] product_q2;

  always_ff @(posedge clk_i) begin
    left_q1    <= {v_i[11], v_i} - ({u_i[11], u_i} & {13{modes_i[0].inverse}});
    right_q1   <= w_i;
    product_q2 <= left_q1 * right_q1;
    bypass_q1  <= modes_i[0].drop_u ? '0 :
                  {u_i[11], u_i} + ({v_i[11], v_i} & {13{modes_i[0].inverse}});
  end

  ctru_reducer u_reducer (
    .clk_i,
    .is_prime_i(modes_i[2].modulus[ctru_pkg::IsPrime]),
    .is_q_i    (modes_i[2].modulus[ctru_pkg::IsQ]),
    .is_q_2_i  (modes_i[4].modulus[ctru_pkg::IsQ]),
    .product_i (product_q2),
    .result_o  (term_q6)
  );

  delay #(
    .Width ($bits(bypass_q1)),
    .Cycles(5)
  ) u_bypass_delay (
    .clk_i,
    .data_i(bypass_q1),
    .data_o(bypass_q6)
  );

  // Brings a sum back to 12 bits, by its top two bits, with Q, P or 4096.
  function automatic kem_pkg::coeff_t folded(input logic [12:0] wide, input logic [1:0] modulus);
    logic [11:0] up, down;
    up = modulus[ctru_pkg::IsQ] ? 12'(ctru_pkg::Q) : 12'(ctru_pkg::P);
    down = modulus[ctru_pkg::IsQ] ? 12'(-ctru_pkg::Q) : 12'(-ctru_pkg::P);
    folded = wide[11:0] + ({12{modulus[ctru_pkg::IsPrime] && wide[12:11] == 2'b10}} & up |
                           {12{modulus[ctru_pkg::IsPrime] && wide[12:11] == 2'b01}} & down);
  endfunction

  always_ff @(posedge clk_i) begin
    sum_q7        <= bypass_q6 + (term_q6 & {13{!modes_i[6].inverse}});
    difference_q7 <= (bypass_q6 & {13{!modes_i[6].inverse}}) - term_q6;
    sum_o         <= folded(sum_q7, modes_i[7].modulus);
    difference_o  <= folded(difference_q7, modes_i[7].modulus);
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    assert (!modes_i[0].inverse || w_i >= -1728 && w_i <= 1728);
    assert (modes_i[6].inverse || term_q6 >= -2012 && term_q6 <= 2012);  // so no sum overflows
  end
`endif
endmodule
