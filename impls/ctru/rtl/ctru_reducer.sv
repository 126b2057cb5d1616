// K2-RED for the primes 128 k + 1 with k = 27 and k = 21: two steps of
// x -> k (x mod 128) - floor(x / 128), each of which multiplies by k. Latency: four cycles.
//
// In:  |product_i| <= 4096 * 1728
// Out: result_o = k^2 product_i modulo the prime, and |result_o| <= 64 k + 28 + |product_i| / 2^14.
//      For the modulus 1024, result_o = product_i (mod 1024), and |result_o| <= 512.
//
// The second step reads its low bits as signed, which centres the result.
module ctru_reducer (
  input  logic               clk_i,
  input  logic               is_prime_i,
  input  logic               is_q_i,
  input  logic               is_q_2_i,  // two cycles later
  input  logic signed [23:0] product_i,
  output logic signed [12:0] result_o
);
  // A step is 3 t - high, where t is the low bits, times 8 + 1 for Q or times 8 - 1 for P.
  logic [10:0] low, t_q1;
  logic signed [16:0] high_q1, first_q2;

  assign low = 11'(product_i[6:0]);

  always_ff @(posedge clk_i) begin
    t_q1    <= is_prime_i ? (low << 3) + (low ^ {11{!is_q_i}}) + 11'(!is_q_i) : '0;
    high_q1 <= is_prime_i ? product_i[23:7] : {product_i[9:0], 7'b0};
  end

  // Each sum has its own width, so that it stays one carry chain.
  logic [10:0] thrice_top;

  assign thrice_top = t_q1 + (t_q1 >> 1);

  always_ff @(posedge clk_i) first_q2 <= {5'b0, thrice_top, t_q1[0]} - high_q1;

  // Negative low bits have borrowed 128 from the high part, which is then one more.
  logic [10:0] signed_low, t_q3;
  logic [9:0] high_q3;
  logic [10:0] signed_thrice_top;
  logic borrowed_q3;

  assign signed_low = {{4{first_q2[6]}}, first_q2[6:0]};

  always_ff @(posedge clk_i) begin
    t_q3 <= (signed_low << 3) + (signed_low ^ {11{!is_q_2_i}}) + 11'(!is_q_2_i);
    {high_q3, borrowed_q3} <= first_q2[16:6];
  end

  assign signed_thrice_top = t_q3 + {t_q3[10], t_q3[10:1]};

  always_ff @(posedge clk_i) begin
    result_o <= {signed_thrice_top[10], signed_thrice_top, t_q3[0]} +
                ~{{3{high_q3[9]}}, high_q3} + 13'(!borrowed_q3);
  end
endmodule
