// Tells the sponge when its output holds a uniform polynomial, so that it can start on the next
// hash long before the reader has sampled this one. Latency: three cycles.
//
// Three words hold 16 candidates. It stops after such a group, and judges a candidate by its top
// nibble alone. So it never counts one that the sampler rejects, and the sampler drops any excess.
module kem_tally #(
  parameter int Q = 3329
) (
  input  logic        clk_i,
  input  logic        clear_i,    // also drops the words that are under way
  input  logic        valid_i,
  input  logic        uniform_i,  // or else the word only passes
  input  logic [63:0] word_i,
  output logic        valid_o,
  output logic        enough_o,   // with the last word
  output logic [63:0] word_o
);
  logic [2:0] phase_q, count_q2;  // phase_q has one bit set, for the word's place in its group
  logic [5:0] accepted, accepted_q1;
  logic [8:0] total_q3;
  logic [3:1] valid_q, group_ends_q;
  logic counts;

  assign counts   = valid_i && uniform_i;
  assign valid_o  = valid_q[3];
  assign enough_o = group_ends_q[3] && total_q3[8];

  always_comb begin
    accepted = '0;
    for (int nibble = 0; nibble < 16; nibble++) begin
      accepted[nibble/3] |= phase_q[2-nibble%3] && word_i[4*nibble+:4] < 4'(Q >> 8);
    end
  end

  always_ff @(posedge clk_i) begin
    if (counts) phase_q <= {phase_q[1:0], phase_q[2]};
    accepted_q1  <= counts ? accepted : '0;
    count_q2     <= 3'($countones(accepted_q1));
    total_q3     <= total_q3 + 9'(count_q2);
    valid_q      <= {valid_q[2:1], valid_i};
    group_ends_q <= {group_ends_q[2:1], counts && phase_q[2]};
    if (clear_i) {accepted_q1, count_q2, total_q3, valid_q, group_ends_q, phase_q} <= 27'b1;
  end

  delay #(
    .Width (64),
    .Cycles(3)
  ) u_delay (
    .clk_i,
    .data_i(word_i),
    .data_o(word_o)
  );
endmodule
