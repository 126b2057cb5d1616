// Makes a coefficient of one field x of d bits, which may be secret. Latency: two cycles.
//
//   Plain     x
//   Noise     the ones in the lower half of x, less those in the upper half. d is 4 or 6.
//   Lift      Q x modulo 2^d, in [-2^(d-1), 2^(d-1)). That is -2^d Decompress(x) modulo Q.
//   Residue   0 <= x < 4096 becomes a coefficient that equals x modulo Q
//   Checked   the same, and the reader refuses the input unless x is below Q
//   Uniform   the same, and the scheme's stage drops x unless it is below Q
//
// Lift needs no division, since 2^d y = Q Compress(y) + r for the centred residue r. The arithmetic
// unit supplies the factors of 2^d.
module kem_expand #(
  parameter int Q = 3329  // 1 modulo 128, and between 2049 and 4095
) (
  input  logic           clk_i,
  input  kem_pkg::load_e convert_i,
  input  logic [ 3:0]    width_i,
  input  logic [11:0]    field_i,
  output logic [11:0]    field_o,
  output logic           below_q_o
);
  localparam logic [11:0] Modulus = 12'(Q);

  function automatic logic [2:0] ones(input logic [2:0] bits);
    ones = {1'b0, bits[0] & bits[1] | bits[2] & (bits[0] | bits[1]), ^bits};
  endfunction

  logic [11:0] value_q1, sign_q1, above_q1;
  logic [2:0] noise;
  logic lifts, is_residue, subtracts_q1, below_q1;

  assign lifts = convert_i == kem_pkg::Lift;
  assign is_residue = convert_i == kem_pkg::Residue || convert_i == kem_pkg::Checked ||
                      convert_i == kem_pkg::Uniform;
  assign noise = width_i[1] ? ones(field_i[2:0]) - ones(field_i[5:3]) :
                              ones(3'(field_i[1:0])) - ones(3'(field_i[3:2]));

  always_ff @(posedge clk_i) begin
    value_q1 <= field_i;
    if (lifts) value_q1 <= kem_pkg::times_q_less_one(Modulus, field_i[4:0]) + field_i;
    if (convert_i == kem_pkg::Noise) value_q1 <= 12'($signed(noise));
    sign_q1      <= lifts ? 12'(13'b1 << width_i >> 1) : '0;
    above_q1     <= lifts ? 12'hFFF << width_i : '0;
    subtracts_q1 <= is_residue && field_i[11];

    field_o <= subtracts_q1 ? value_q1 - Modulus :
               |(value_q1 & sign_q1) ? value_q1 | above_q1 : value_q1 & ~above_q1;
    {below_q_o, below_q1} <= {below_q1, field_i < Modulus};
  end
endmodule
