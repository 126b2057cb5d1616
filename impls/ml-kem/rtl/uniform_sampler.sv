// Closes the gaps that rejected candidates leave, and drops those after a polynomial's 256th.
// Other polynomials pass with all their fields accepted. Only the matrix has rejections, so the
// timing depends on nothing but its public seed.
module uniform_sampler (
  input  logic           clk_i,
  input  logic           clear_i,
  input  kem_pkg::beat_t beat_i,
  input  logic [3:0]     accepted_i,
  output kem_pkg::beat_t beat_o
);
  // Coefficient n goes to slot n modulo 4.
  logic [8:0] count_q;
  logic [2:0] places[5];
  logic [3:0][3:0] sources_q1;  // for each slot, a bit for each candidate
  logic [3:0][11:0] fields_q1, arriving, held_q;
  logic [3:0] is_held_q1;
  logic completes_q1;

  always_comb begin
    places[0] = {1'b0, count_q[1:0]};
    for (int at = 0; at < 4; at++) places[at+1] = places[at] + 3'(accepted_i[at]);
  end

  always_comb begin
    arriving = '0;
    for (int slot = 0; slot < 4; slot++) begin
      for (int at = 0; at < 4; at++) arriving[slot] |= {12{sources_q1[slot][at]}} & fields_q1[at];
    end
  end

  always_ff @(posedge clk_i) begin
    if (beat_i.valid && !count_q[8]) count_q <= {count_q[8:2] + 7'(places[4][2]), places[4][1:0]};
    if (beat_i.valid && beat_i.last) count_q <= '0;
    completes_q1 <= beat_i.valid && !count_q[8] && places[4][2];
    fields_q1    <= beat_i.fields;
    is_held_q1   <= ~(4'hF << count_q[1:0]);
    beat_o.valid <= completes_q1;
    beat_o.last  <= 1'b0;
    for (int slot = 0; slot < 4; slot++) begin
      for (int at = 0; at < 4; at++) begin
        sources_q1[slot][at] <= beat_i.valid && accepted_i[at] && places[at][1:0] == 2'(slot);
      end
      if (sources_q1[slot] != 0) held_q[slot] <= arriving[slot];
      beat_o.fields[slot] <= is_held_q1[slot] ? held_q[slot] : arriving[slot];
    end
    if (clear_i) {count_q, completes_q1, held_q, beat_o.valid} <= '0;
  end
endmodule
