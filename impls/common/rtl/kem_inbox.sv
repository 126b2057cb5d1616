// The RAM from the reader to the arithmetic unit. The reader brings polynomials in their natural
// order, four coefficients at a time. The arithmetic unit sees rows of vectors: vector t of a
// polynomial has the coefficients whose index is t modulo Vectors.
module kem_inbox #(
  parameter int Vectors = 2
) (
  input  logic                             clk_i,
  input  logic                             clear_i,
  input  kem_pkg::wipe_t                   wipe_i,
  output logic                             occupied_o,
  input  kem_pkg::beat_t                   beat_i,
  output logic [kem_pkg::ProgressBits-1:0] progress_o,  // in polynomials
  input  logic [8:0]                       address_i,
  output logic [12*kem_pkg::Lanes-1:0]     row_o        // one cycle later
);
  kem_pkg::beat_t arriving;
  logic [8:0] row, address_q1;
  logic [1:0] quarter;
  logic [3:0] write_q1;
  logic [47:0] written_q1;
  logic last;

  kem_transposer #(
    .Vectors(Vectors)
  ) u_to_vectors (
    .*,
    .beat_o(arriving)
  );

  kem_cursor #(
    .Vectors(Vectors)
  ) u_cursor (
    .clk_i,
    .clear_i,
    .step_i   (arriving.valid),
    .row_o    (row),
    .quarter_o(quarter),
    .last_o   (last)
  );

  assign occupied_o = arriving.valid;

  always_ff @(posedge clk_i) begin
    address_q1 <= arriving.valid ? row : wipe_i.address[8:0];
    write_q1   <= arriving.valid ? 4'b1 << quarter : {4{wipe_i.active}};
    written_q1 <= arriving.valid ? arriving.fields : '0;
    if (arriving.valid && last) progress_o <= progress_o + 1'b1;
    if (clear_i) progress_o <= '0;
  end

  for (genvar at = 0; at < 4; at++) begin : g_quarter
    block_ram #(
      .Width(48)
    ) u_ram (
      .clk_i,
      .write_i        (write_q1[at]),
      .write_address_i(address_q1),
      .write_data_i   (written_q1),
      .read_address_i (address_i),
      .read_data_o    (row_o[48*at+:48])
    );
  end

  logic unused;
  assign unused = ^{wipe_i.address[9], arriving.last};
endmodule
