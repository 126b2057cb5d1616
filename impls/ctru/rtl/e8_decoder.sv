// Decodes CTRU's E8 code, or passes beats on. No timing depends on the data. Two beats of
// coefficients modulo 1024 become one with the four bits of a nibble.
module e8_decoder (
  input  logic           clk_i,
  input  logic           clear_i,
  input  logic           decodes_i,
  input  kem_pkg::beat_t beat_i,
  output kem_pkg::beat_t beat_o
);
  // With t = 256 less the distance of a coefficient from 0, a 1 costs 1024 t more than a 0.
  logic signed [7:0][9:0] costs_q1;  // |t| <= 256
  logic second_q;
  logic [8:1] valid_q, last_q;

  always_ff @(posedge clk_i) begin
    if (beat_i.valid) begin
      second_q      <= !second_q;
      costs_q1[3:0] <= costs_q1[7:4];
      for (int at = 0; at < 4; at++) begin
        costs_q1[4+at] <= beat_i.fields[at][9] ? beat_i.fields[at][9:0] + 10'd256 :
                                                 10'd256 - beat_i.fields[at][9:0];
      end
    end
    valid_q <= {valid_q[7:1], beat_i.valid && second_q && decodes_i};
    last_q  <= {last_q[7:1], beat_i.last};
    if (clear_i) {costs_q1, second_q, valid_q} <= '0;
  end

  // For each of the two cosets, a pair's margin is what its 1 costs more than its 0. The better
  // coset has the larger sum of margins, after the flip that makes the parity even.
  for (genvar coset = 0; coset < 2; coset++) begin : g_coset
    logic [3:0][10:0] margins_q2;
    logic [3:0][9:0] sizes_q3;  // at most 512
    logic [3:0] bits_q3, bits_q4, bits_q5, bits_q6, bits_q7;
    logic [1:0][9:0] least_q4;
    logic [1:0][10:0] sums_q4;
    logic [1:0] second_q4, weakest_q5;
    logic [9:0] least_q5;
    logic [11:0] sum_q5, score_q6;

    always_ff @(posedge clk_i) begin
      for (int pair = 0; pair < 4; pair++) begin
        margins_q2[pair] <= coset == 0 ?
            11'($signed(costs_q1[2*pair+1])) + 11'($signed(costs_q1[2*pair])) :
            11'($signed(costs_q1[2*pair+1])) - 11'($signed(costs_q1[2*pair]));
        bits_q3[pair]  <= margins_q2[pair][10];
        sizes_q3[pair] <= margins_q2[pair][10] ? -margins_q2[pair][9:0] : margins_q2[pair][9:0];
      end
      for (int half = 0; half < 2; half++) begin  // a tie takes the lower pair
        second_q4[half] <= sizes_q3[2*half+1] < sizes_q3[2*half];
        least_q4[half] <= sizes_q3[2*half+1] < sizes_q3[2*half] ? sizes_q3[2*half+1] :
                                                                  sizes_q3[2*half];
        sums_q4[half] <= 11'(sizes_q3[2*half]) + 11'(sizes_q3[2*half+1]);
      end
      weakest_q5 <= least_q4[1] < least_q4[0] ? {1'b1, second_q4[1]} : {1'b0, second_q4[0]};
      least_q5   <= least_q4[1] < least_q4[0] ? least_q4[1] : least_q4[0];
      sum_q5     <= 12'(sums_q4[0]) + 12'(sums_q4[1]);
      score_q6   <= sum_q5 - (^bits_q5 ? {1'b0, least_q5, 1'b0} : '0);
      {bits_q5, bits_q4} <= {bits_q4, bits_q3};
      bits_q6 <= bits_q5 ^ 4'(^bits_q5) << weakest_q5;
      bits_q7 <= bits_q6;
    end
  end

  logic coset_q7;
  logic [3:0] chosen, nibble_q8;

  assign chosen = coset_q7 ? g_coset[1].bits_q7 : g_coset[0].bits_q7;

  always_ff @(posedge clk_i) begin
    coset_q7  <= g_coset[1].score_q6 > g_coset[0].score_q6;
    nibble_q8 <= {chosen[3], chosen[0] ^ chosen[1], chosen[0], coset_q7};
  end

  always_comb begin
    beat_o = beat_i;
    if (decodes_i) begin
      {beat_o.valid, beat_o.last} = {valid_q[8], last_q[8]};
      for (int at = 0; at < 4; at++) beat_o.fields[at][0] = nibble_q8[at];
    end
  end

  logic unused;
  assign unused = chosen[2];
endmodule
