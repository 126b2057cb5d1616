// Cuts 64-bit words into beats of 1 to 12 nibbles. Latency: four cycles from step_i.
// The width may change only where a word ends.
module kem_unpacker (
  input  logic        clk_i,
  input  logic        clear_i,
  input  logic [ 4:0] width_i,       // or 16, for whole words
  output logic        needs_word_o,  // the next step must fetch one
  input  logic        step_i,
  input  logic [63:0] word_i,        // one cycle after that step
  output logic [63:0] word_o,        // one cycle after that
  output logic [47:0] bits_o         // those above the width are arbitrary
);
  logic [3:0] left_q, left_q1, left_q2;  // nibbles of the last word that no beat has taken
  logic [3:0] left;
  logic [1:0] left_q3;
  logic fetches_q1, fetches_q2;
  logic [63:4] previous_q;
  logic [59:0] coarse_q3;

  assign left = left_q - width_i[3:0];

  always_ff @(posedge clk_i) begin
    if (step_i) {left_q, needs_word_o} <= {left, {1'b0, left} < width_i};
    {left_q3, left_q2, left_q1} <= {left_q2[1:0], left_q1, left_q};
    {fetches_q2, fetches_q1} <= {fetches_q1, step_i && needs_word_o};
    word_o <= word_i;
    if (fetches_q2) previous_q <= word_o[63:4];
    coarse_q3 <= 60'({word_o, previous_q} >> {~left_q2[3:2], 4'b0});
    bits_o    <= 48'(coarse_q3 >> {~left_q3, 2'b0});
    if (clear_i) {left_q, previous_q, needs_word_o} <= {64'b0, 1'b1};
  end
endmodule
