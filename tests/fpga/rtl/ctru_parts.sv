// Puts CTRU's reducer and its E8 decoder behind plain ports, for ctru_bench.cpp.
module ctru_parts (
  input  logic        clk_i,
  input  logic        is_prime_i,
  input  logic        is_q_i,
  input  logic [23:0] product_i,
  output logic [15:0] result_o,
  input  logic        clear_i,
  input  logic        valid_i,
  input  logic [47:0] fields_i,
  output logic        valid_o,
  output logic [ 3:0] nibble_o
);
  logic signed [12:0] result;
  kem_pkg::beat_t decoded;
  logic unused;

  ctru_reducer u_reducer (
    .*,
    .is_q_2_i(is_q_i),
    .result_o(result)
  );

  e8_decoder u_decoder (
    .*,
    .decodes_i(1'b1),
    .beat_i   ({valid_i, 1'b0, fields_i}),
    .beat_o   (decoded)
  );

  assign result_o = 16'(result);
  assign valid_o  = decoded.valid;
  assign nibble_o = {decoded[36], decoded[24], decoded[12], decoded[0]};
  assign unused   = ^decoded;
endmodule
