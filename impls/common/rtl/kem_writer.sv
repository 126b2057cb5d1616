// The unit that writes the memory, at one beat a cycle: whole words from a stream or the reader,
// or fields from the outbox. Each instruction waits for the pipeline to empty.
//
// Nothing can hold up a polynomial once it is leaving the outbox. The assembler relies on that, and
// lets other units start on its first words before its last are written.
module kem_writer #(
  parameter int          Q      = 3329,
  parameter logic [12:0] Widths = '1     // bit d is set if fields of d bits occur
) (
  input  logic                             clk_i,
  input  logic                             run_i,
  input  kem_pkg::wipe_t                   wipe_i,
  output logic                             occupied_o,
  input  logic                             valid_i,
  output logic                             ready_o,
  input  kem_pkg::write_t                  instruction_i,
  output logic [kem_pkg::ProgressBits-1:0] progress_o,  // in words
  output logic                             refuses_o,
  output logic                             retry_o,
  output logic                             last_o,      // the next beat ends the instruction
  // The streams
  input  logic                             in_tvalid_i,
  output logic                             in_tready_o,
  input  logic [63:0]                      in_tdata_i,
  output logic                             draw_tvalid_o,
  input  logic                             draw_tready_i,
  output logic [15:0]                      draw_tdata_o,
  input  logic                             random_tvalid_i,
  output logic                             random_tready_o,
  input  logic [63:0]                      random_tdata_i,
  // The reader
  output logic                             wants_copy_o,
  input  logic                             copies_i,
  input  logic [63:0]                      copied_i,    // two cycles later
  // The outbox, and the scheme's stage
  output logic                             take_o,
  input  kem_pkg::beat_t                   taken_i,
  output kem_pkg::store_e                  store_o,
  output kem_pkg::beat_t                   contracted_o,
  input  kem_pkg::beat_t                   contracted_i,
  // The memory
  output logic [ 9:0]                      read_address_o,
  input  logic [63:0]                      memory_i,    // one cycle later
  output logic                             write_o,
  output logic [ 9:0]                      write_address_o,
  output logic [63:0]                      word_o
);
  kem_pkg::write_t write_q;  // its beats count as it goes on
  logic active_q, clear_q, mismatch_q, rejected_q, receives, draws, steps, stored, ends;
  logic compares_q, stores, differs;

  assign ready_o      = !active_q;
  assign draw_tdata_o = {3'b0, write_q.beats, 3'b0};
  assign store_o      = write_q.convert;
  assign receives     = in_tvalid_i && in_tready_o;
  assign draws        = random_tvalid_i && random_tready_o;
  assign steps        = receives || draws || copies_i || take_o;
  assign ends         = active_q && (stored || write_q.source == kem_pkg::FromNowhere);
  assign refuses_o    = mismatch_q && write_q.flag == kem_pkg::RaiseRefused;

  always_ff @(posedge clk_i) begin
    clear_q <= !active_q || ends;
    if (clear_q && active_q) begin  // the packer has taken the target
      take_o        <= write_q.source == kem_pkg::FromOutbox;
      wants_copy_o  <= write_q.source == kem_pkg::FromReader;
      in_tready_o   <= write_q.source == kem_pkg::FromInput;
      draw_tvalid_o <= write_q.source == kem_pkg::FromRandom;
      last_o        <= write_q.beats == 1;
    end
    if (draw_tvalid_o && draw_tready_i) {draw_tvalid_o, random_tready_o} <= 2'b01;
    if (steps) {write_q.beats, last_o} <= {write_q.beats - 1'b1, write_q.beats == 2};
    if (steps && last_o) {take_o, wants_copy_o, in_tready_o, random_tready_o} <= '0;

    // An instruction's flag outlasts it by the cycle that its last mismatch needs.
    compares_q <= write_q.flag == kem_pkg::RaiseRejected || write_q.flag == kem_pkg::RaiseRefused;
    mismatch_q <= active_q && differs;
    if (mismatch_q && write_q.flag == kem_pkg::RaiseRejected) rejected_q <= 1'b1;

    retry_o    <= ends && write_q.source == kem_pkg::FromNowhere && rejected_q;
    progress_o <= progress_o + kem_pkg::ProgressBits'(active_q && stores);
    if (ends) active_q <= 1'b0;
    if (valid_i && ready_o) {write_q, active_q} <= {instruction_i, 1'b1};

    if (!run_i) begin
      {write_q, active_q, progress_o, last_o, rejected_q, retry_o} <= '0;
      {take_o, wants_copy_o, in_tready_o, random_tready_o, draw_tvalid_o} <= '0;
    end
  end

  logic [3:1] taken_q, taken_last_q;
  logic [12:1] joins_q;  // one bit for each width
  logic [47:0] joined;

  for (genvar field = 0; field < 4; field++) begin : g_field
    kem_contract #(
      .Q(Q)
    ) u_contract (
      .clk_i,
      .convert_i    (write_q.convert),
      .coefficient_i(taken_i.fields[field]),
      .field_o      (contracted_o.fields[field])
    );
  end

  assign contracted_o.valid = taken_q[3];
  assign contracted_o.last  = taken_last_q[3];

  always_comb begin
    joined = '0;
    for (int width = 1; width <= 12; width++) begin
      for (int field = 0; field < 4; field++) begin
        if (Widths[width]) begin
          joined |= {36'b0, contracted_i.fields[field] & {12{joins_q[width]}} >> 12 - width} <<
                    width * field;
        end
      end
    end
  end

  // A copy's word counts for its first byte and for the rest, each unless it is masked.
  logic [2:1] copies_q, copy_ends_q;
  logic masks, first_byte_q2, other_bytes_q2, arrives_q, arrives_last_q;
  logic [47:0] joined_q;
  logic [63:0] arrived_q;

  assign masks = write_q.flag == kem_pkg::OnlyIfRejected && !rejected_q;

  always_ff @(posedge clk_i) begin
    taken_q        <= {taken_q[2:1], taken_i.valid};
    taken_last_q   <= {taken_last_q[2:1], taken_i.last};
    joins_q        <= 12'(13'b1 << write_q.width >> 1);
    copies_q       <= {copies_q[1], copies_i};
    copy_ends_q    <= {copy_ends_q[1], last_o};
    first_byte_q2  <= copies_q[1] && !masks;
    other_bytes_q2 <= copies_q[1] && !masks && !(write_q.partial && copy_ends_q[1]);
    arrives_q      <= receives || draws || copies_q[2] || contracted_i.valid;
    arrives_last_q <= copies_q[2] ? copy_ends_q[2] :
                      contracted_i.valid ? contracted_i.last : last_o;
    joined_q       <= contracted_i.valid ? joined : '0;
    arrived_q      <= {64{receives}} & in_tdata_i | {64{draws}} & random_tdata_i |
                      {{56{other_bytes_q2}}, {8{first_byte_q2}}} & copied_i;
  end

  kem_packer u_packer (
    .*,
    .clear_i   (clear_q),
    .target_i  (write_q.target),
    .width_i   (write_q.width),
    .compares_i(compares_q),
    .valid_i   (arrives_q),
    .last_i    (arrives_last_q),
    .bits_i    (64'(joined_q) | arrived_q),
    .stores_o  (stores),
    .differs_o (differs),
    .done_o    (stored)
  );

  logic unused;
  assign unused = ^write_q.after;
endmodule
