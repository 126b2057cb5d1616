// The queue between the sponge and the reader, which lets the sponge run some blocks ahead.
module kem_queue (
  input  logic           clk_i,
  input  logic           run_i,
  input  kem_pkg::wipe_t wipe_i,
  output logic           has_room_o,  // for 32 words: a block, and those that are under way
  input  logic           push_i,
  input  logic           ends_i,
  input  logic [63:0]    word_i,
  output logic           available_o,
  input  logic           pop_i,
  output logic           ends_o,      // this and word_o: one cycle after pop_i
  output logic [63:0]    word_o
);
  localparam int Bits = 7;

  // The reader acts on a mark at once, for which a block RAM is too slow.
  (* ram_style = "distributed" *) logic marks[1<<Bits];
  logic [Bits-1:0] head_q, tail_q, length_q, slot;
  logic writes;

  assign has_room_o = length_q[Bits-1:5] != '1;
  assign writes     = push_i || wipe_i.active;
  assign slot       = wipe_i.active ? wipe_i.address[Bits-1:0] : tail_q;

  always_ff @(posedge clk_i) begin
    if (writes) marks[slot] <= ends_i;
    ends_o <= marks[head_q];
    if (push_i) tail_q <= tail_q + 1'b1;
    if (pop_i) head_q <= head_q + 1'b1;
    if (push_i != pop_i) length_q <= length_q + {{(Bits - 1) {!push_i}}, 1'b1};
    available_o <= push_i || length_q[Bits-1:1] != 0 || length_q[0] && !pop_i;
    if (!run_i) {head_q, tail_q, length_q, available_o} <= '0;
  end

  block_ram #(
    .AddressBits(Bits)
  ) u_ram (
    .clk_i,
    .write_i        (writes),
    .write_address_i(slot),
    .write_data_i   (word_i),
    .read_address_i (head_q),
    .read_data_o    (word_o)
  );

  logic unused;
  assign unused = ^wipe_i.address;

`ifndef SYNTHESIS
  always @(posedge clk_i) if (run_i) assert ((available_o || !pop_i) && length_q != '1);
`endif
endmodule
