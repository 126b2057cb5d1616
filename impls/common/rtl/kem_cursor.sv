// Walks through a mailbox of 64 vectors, one polynomial after another, and then starts again.
// Each step is a quarter of a row, and a polynomial's vectors take turns.
module kem_cursor #(
  parameter int Vectors = 2
) (
  input  logic       clk_i,
  input  logic       clear_i,
  input  logic       step_i,
  output logic [8:0] row_o,
  output logic [1:0] quarter_o,
  output logic       last_o  // this step ends a polynomial
);
  localparam logic [5:0] LastFirst = 6'((64 / Vectors - 1) * Vectors);

  logic [5:0] first_q;
  logic [2:0] vector_q;
  logic [4:0] quarter_q;  // {row, quarter of that row}
  logic wraps;

  assign wraps     = vector_q == 3'(Vectors - 1);
  assign last_o    = wraps && quarter_q == '1;
  assign row_o     = {first_q + 6'(vector_q), quarter_q[4:2]};
  assign quarter_o = quarter_q[1:0];

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      vector_q  <= wraps ? '0 : vector_q + 1'b1;
      quarter_q <= quarter_q + 5'(wraps);
      if (last_o) first_q <= first_q == LastFirst ? '0 : first_q + 6'(Vectors);
    end
    if (clear_i) {first_q, vector_q, quarter_q} <= '0;
  end
endmodule
