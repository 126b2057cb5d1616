// The queue between the sponge and the reader, which lets the sponge run some blocks ahead.
//
// In each cycle without a push, it erases the oldest word that has been popped. At first all its
// slots count as such, so it needs no other way to be wiped after a reset.
module kem_queue (
  input  logic        clk_i,
  input  logic        erasing_i,   // rises with an operation, and outlasts it
  output logic        erased_o,
  output logic        has_room_o,  // for 32 words: a block, and those that are under way
  input  logic        push_i,
  input  logic        ends_i,      // only with push_i
  input  logic [63:0] word_i,
  output logic        available_o,
  input  logic        pop_i,
  output logic        ends_o,      // this and word_o: one cycle after pop_i
  output logic [63:0] word_o
);
  localparam int Bits = 7;

  // The reader acts on a mark at once, for which a block RAM is too slow.
  (* ram_style = "distributed" *) logic marks[1<<Bits];
  logic [Bits-1:0] head_q, tail_q, length_q, oldest_q, slot;
  logic [Bits:0] stale_q;  // the slots from oldest_q up to head_q
  logic popped_q, erases, writes;

  assign has_room_o = length_q[Bits-1:5] != '1;
  assign erased_o   = stale_q == 0 && !popped_q;
  assign erases     = erasing_i && stale_q != 0 && (!push_i || tail_q == oldest_q);
  assign writes     = push_i || erasing_i && stale_q != 0;
  assign slot       = push_i ? tail_q : oldest_q;

  always_ff @(posedge clk_i) begin
    if (writes) marks[slot] <= ends_i;
    ends_o   <= marks[head_q];
    popped_q <= pop_i;
    if (push_i) tail_q <= tail_q + 1'b1;
    if (pop_i) head_q <= head_q + 1'b1;
    if (erases) oldest_q <= oldest_q + 1'b1;
    if (push_i != pop_i) length_q <= length_q + {{(Bits - 1) {!push_i}}, 1'b1};
    if (popped_q != erases) stale_q <= stale_q + {{Bits{!popped_q}}, 1'b1};
    available_o <= push_i || length_q[Bits-1:1] != 0 || length_q[0] && !pop_i;
    if (!erasing_i) begin
      {head_q, tail_q, length_q, oldest_q, available_o, popped_q} <= '0;
      stale_q <= 1 << Bits;
    end
  end

  block_ram #(
    .AddressBits(Bits)
  ) u_ram (
    .clk_i,
    .write_i        (writes),
    .write_address_i(slot),
    .write_data_i   (push_i ? word_i : '0),
    .read_address_i (head_q),
    .read_data_o    (word_o)
  );

`ifndef SYNTHESIS
  always @(posedge clk_i) if (erasing_i) assert ((available_o || !pop_i) && length_q != '1);
`endif
endmodule
