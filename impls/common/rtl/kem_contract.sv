// Makes a field of one coefficient, which may be secret. Latency: three cycles.
//
//   Reduce     its residue in [0, Q)
//   Compress   a coefficient that is 2^d y modulo Q becomes Compress(y), in its low d bits
//
// Compress needs no division, for the same reason as Lift in kem_expand.sv.
module kem_contract #(
  parameter int Q = 3329  // 1 modulo 128, and between 2049 and 4095
) (
  input  logic            clk_i,
  input  kem_pkg::store_e convert_i,  // holds while coefficients are under way
  input  kem_pkg::coeff_t coefficient_i,
  output logic [11:0]     field_o
);
  localparam logic [11:0] Modulus = 12'(Q);
  localparam kem_pkg::coeff_t Half = 12'(Q / 2);

  logic [11:0] value_q1, value_q2;
  logic compresses, adds_q1, subtracts_q1;

  assign compresses = convert_i == kem_pkg::Compress;

  always_ff @(posedge clk_i) begin
    value_q1 <= coefficient_i;
    adds_q1 <= convert_i == kem_pkg::Reduce && coefficient_i[11] ||
               compresses && coefficient_i < -Half;
    subtracts_q1 <= compresses && coefficient_i > Half;

    value_q2 <= value_q1 + ({12{adds_q1}} & Modulus | {12{subtracts_q1}} & -Modulus);

    // Modulo 4096, -1 / Q is Q - 2.
    field_o <= compresses ? kem_pkg::times_q_less_one(Modulus, value_q2[4:0]) - value_q2 : value_q2;
  end
endmodule
