// Overwrites what an operation has left in one RAM, in the cycles in which nothing else writes it.
// Its program names each row only after its last use, so no unit ever waits for an eraser.
module kem_eraser #(
  parameter Contents = ""
) (
  input  logic                                  clk_i,
  input  logic                                  erasing_i,
  input  logic                                  run_i,       // without it, no row is in use
  input  logic [1:0]                            op_i,        // or 3, for the whole RAM
  input  logic [3:0][kem_pkg::ProgressBits-1:0] progress_i,  // by count_e
  input  logic                                  occupied_i,  // the RAM's unit writes in this cycle
  output kem_pkg::wipe_t                        wipe_o,
  output logic                                  done_o
);
  kem_pkg::erase_t next, now_q;  // its `first` and `after` count as it goes on
  logic [kem_pkg::ProgressBits-1:0] reached_q;
  kem_pkg::count_e count;
  logic valid, ends, busy_q, is_due;

  kem_program #(
    .Width      ($bits(next)),
    .AddressBits(6),
    .Contents   (Contents)
  ) u_program (
    .clk_i,
    .run_i        (erasing_i),
    .op_i,
    .progress_i   ({kem_pkg::ProgressBits{1'b1}}),  // an instruction waits here, row by row
    .valid_o      (valid),
    .ready_i      (!busy_q && !ends),
    .instruction_o(next)
  );

  assign ends   = next.after == '1;
  assign count  = busy_q ? now_q.count : next.count;
  assign is_due = busy_q && reached_q >= now_q.after;
  assign wipe_o = '{active: is_due && !now_q.only_waits, address: now_q.first};
  assign done_o = valid && ends && !busy_q;

  always_ff @(posedge clk_i) begin
    reached_q <= run_i ? progress_i[count] : '1;
    if (!busy_q) begin
      now_q  <= next;
      busy_q <= valid && !ends;
    end else if (is_due && !occupied_i) begin
      now_q.first <= now_q.first + 1'b1;
      now_q.after <= now_q.after + kem_pkg::ProgressBits'(now_q.trails);
      busy_q      <= now_q.first != now_q.last;
    end
    if (!erasing_i) busy_q <= 1'b0;
  end
endmodule
