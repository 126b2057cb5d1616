// The queue of the output stream. The reader's pipeline cannot pause, so it reserves a place for
// each word that it starts on.
module kem_output (
  input  logic           clk_i,
  input  logic           run_i,
  input  kem_pkg::wipe_t wipe_i,
  output logic           has_room_o,
  input  logic           reserve_i,
  input  logic           valid_i,
  input  logic           last_i,
  input  logic [63:0]    data_i,
  output logic           tvalid_o,
  input  logic           tready_i,
  output logic [63:0]    tdata_o,
  output logic           last_o
);
  (* ram_style = "distributed" *) logic [64:0] queue[8];
  logic [3:0] head_q, tail_q, reserved_q;
  logic leaves;

  assign has_room_o        = !reserved_q[3];
  assign tvalid_o          = head_q != tail_q;
  assign leaves            = tvalid_o && tready_i;
  assign {last_o, tdata_o} = queue[head_q[2:0]];

  always_ff @(posedge clk_i) begin
    if (valid_i || wipe_i.active) begin
      queue[wipe_i.active ? wipe_i.address[2:0] : tail_q[2:0]] <= {last_i, data_i};
    end
    tail_q     <= run_i ? tail_q + 4'(valid_i) : '0;
    head_q     <= run_i ? head_q + 4'(leaves) : '0;
    reserved_q <= run_i ? reserved_q + 4'(reserve_i) - 4'(leaves) : '0;
  end

  logic unused;
  assign unused = ^wipe_i.address;
endmodule
