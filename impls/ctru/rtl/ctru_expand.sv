// CTRU's stage of the reader. Latency: one cycle.
//
//   Encode     four bits of the message become two beats with their codeword of the E8 code. The
//              reader leaves a gap after each such beat.
//   Unoffset   a field F of the secret key becomes the coefficient 2 Eta + 1 - F of f
module ctru_expand #(
  parameter int Eta = 2
) (
  input  logic           clk_i,
  input  kem_pkg::load_e convert_i,
  input  kem_pkg::beat_t beat_i,
  output kem_pkg::beat_t beat_o
);
  logic [3:0] m, rest_q;
  logic [7:0] codeword;
  logic encodes, has_rest_q;

  always_comb for (int at = 0; at < 4; at++) m[at] = beat_i.fields[at][0];

  assign encodes  = beat_i.valid && convert_i == kem_pkg::Encode;
  assign codeword = {8{m[0]}} & 8'h55 ^ {8{m[1]}} & 8'h0F ^ {8{m[2]}} & 8'h3C ^ {8{m[3]}} & 8'hF0;

  always_ff @(posedge clk_i) begin
    {has_rest_q, rest_q} <= {encodes, codeword[7:4]};
    beat_o       <= beat_i;
    beat_o.valid <= beat_i.valid || has_rest_q;
    for (int at = 0; at < 4; at++) begin
      if (convert_i == kem_pkg::Unoffset) begin
        beat_o.fields[at] <= 12'($signed(5'(2 * Eta + 1) - 5'(beat_i.fields[at][3:0])));
      end
      if (encodes) beat_o.fields[at] <= 12'(codeword[at]);
      if (has_rest_q) beat_o.fields[at] <= 12'(rest_q[at]);
    end
  end
endmodule
