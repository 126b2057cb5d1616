// The RAM from the arithmetic unit to the writer. It does the reverse of kem_inbox.
module kem_outbox #(
  parameter int Vectors = 2
) (
  input  logic                         clk_i,
  input  logic                         clear_i,
  input  logic                         write_i,
  input  logic [8:0]                   address_i,
  input  logic [12*kem_pkg::Lanes-1:0] row_i,
  input  logic                         take_i,
  output kem_pkg::beat_t               beat_o
);
  kem_pkg::beat_t taken_q4;
  logic [8:0] row, address_q1;
  logic [1:0] quarter;
  logic [3:1][1:0] quarters_q;
  logic [3:1] take_q, last_q;
  logic [3:0][47:0] row_q2, row_q3;
  logic last;

  kem_cursor #(
    .Vectors(Vectors)
  ) u_cursor (
    .clk_i,
    .clear_i,
    .step_i   (take_i),
    .row_o    (row),
    .quarter_o(quarter),
    .last_o   (last)
  );

  block_ram #(
    .Width(12 * kem_pkg::Lanes)
  ) u_ram (
    .clk_i,
    .write_i,
    .write_address_i(address_i),
    .write_data_i   (row_i),
    .read_address_i (address_q1),
    .read_data_o    (row_q2)
  );

  always_ff @(posedge clk_i) begin
    address_q1 <= row;
    row_q3     <= row_q2;  // a block RAM leaves no time for the multiplexer
    quarters_q <= {quarters_q[2:1], quarter};
    take_q     <= {take_q[2:1], take_i};
    last_q     <= {last_q[2:1], last};
    taken_q4   <= '{valid: take_q[3], last: last_q[3], fields: row_q3[quarters_q[3]]};
  end

  kem_transposer #(
    .Vectors  (Vectors),
    .ToNatural(1)
  ) u_to_natural (
    .*,
    .beat_i(taken_q4)
  );
endmodule
