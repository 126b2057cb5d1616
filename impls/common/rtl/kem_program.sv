// The ROM of one unit. It offers each instruction once the unit that it waits for has come far
// enough, and at most one in four cycles. Its first words hold the operations' addresses.
module kem_program #(
  parameter int Width       = 64,
  parameter int AddressBits = 8,
  parameter     Contents    = ""
) (
  input  logic                             clk_i,
  input  logic                             run_i,
  input  logic [                      1:0] op_i,  // from the cycle before run_i rises
  input  logic [kem_pkg::ProgressBits-1:0] progress_i,
  output logic                             valid_o,
  input  logic                             ready_i,
  output logic [                Width-1:0] instruction_o
);
  logic [Width-1:0] fetched_q;
  logic [AddressBits-1:0] address_q;
  logic [1:0] settled_q;  // bit 1: instruction_o is the word at address_q
  logic entering_q;

  // A short program takes few LUTs, and a placer would leave its block RAM far from its unit.
  if (AddressBits > 7) begin : g_block
    (* rom_style = "block" *) logic [Width-1:0] words[1<<AddressBits];

    initial $readmemh(Contents, words);

    always_ff @(posedge clk_i) fetched_q <= words[address_q];
  end else begin : g_logic
    (* rom_style = "logic" *) logic [Width-1:0] words[1<<AddressBits];

    initial $readmemh(Contents, words);

    always_ff @(posedge clk_i) fetched_q <= words[address_q];
  end

  always_ff @(posedge clk_i) begin
    instruction_o <= fetched_q;
    settled_q     <= {settled_q[0], 1'b1};
    valid_o       <= settled_q[1] && progress_i >= instruction_o[kem_pkg::ProgressBits-1:0];

    if (valid_o && ready_i) begin
      address_q <= address_q + 1'b1;
      {settled_q, valid_o} <= '0;
    end
    if (entering_q && settled_q[1]) begin
      address_q <= instruction_o[AddressBits-1:0];
      {entering_q, settled_q, valid_o} <= '0;
    end
    if (!run_i) begin
      address_q  <= AddressBits'(op_i);
      entering_q <= 1'b1;
      {settled_q, valid_o} <= '0;
    end
  end

  handshake_check #(
    .Width(Width)
  ) u_check (
    .clk_i,
    .rst_ni (run_i),
    .valid_i(valid_o),
    .ready_i,
    .data_i (instruction_o)
  );
endmodule
