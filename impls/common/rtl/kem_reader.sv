// The unit that reads the memory or the sponge, at one beat a cycle. Fields go on to the inbox, and
// whole words to the writer or the output.
//
// A beat carries its instruction's width and conversion along, so the next instruction need not
// wait for the pipeline to empty. The numbers in the names count cycles from the start of a beat.
module kem_reader #(
  parameter int          Q      = 3329,
  parameter logic [12:0] Widths = '1     // bit d is set if fields of d bits occur
) (
  input  logic           clk_i,
  input  logic           run_i,
  input  kem_pkg::wipe_t wipe_i,
  input  logic           valid_i,
  output logic           ready_o,
  input  kem_pkg::read_t instruction_i,
  output logic [ 9:0]    progress_o,  // in words of the memory
  // The sources answer one cycle later.
  output logic [ 9:0]    address_o,
  input  logic [63:0]    memory_i,
  input  logic           available_i,
  output logic           pop_o,
  input  logic [63:0]    squeezed_i,
  input  logic           uniform_ends_i,
  // The writer
  input  logic           wants_copy_i,
  output logic           copies_o,
  output logic [63:0]    word_o,  // two cycles later
  // The scheme's stage
  output kem_pkg::load_e load_o,
  output kem_pkg::beat_t expanded_o,
  output logic [ 3:0]    below_q_o,
  output logic           refuses_o,
  // The output
  input  logic           refused_i,
  output logic           out_tvalid_o,
  input  logic           out_tready_i,
  output logic [63:0]    out_tdata_o,
  output logic           out_tlast_o
);
  kem_pkg::read_t read_q;  // its origin and beats count as it goes on
  logic loading_q, copying_q, sending_q, rests_q, last_q;
  logic needs_word, has_word, has_room, loads, sends, steps, last;

  assign ready_o   = !(loading_q || copying_q || sending_q);
  assign address_o = read_q.origin;
  assign has_word  = !read_q.from_sponge || !needs_word || available_i;
  assign loads     = has_word && loading_q && !rests_q;
  assign copies_o  = has_word && copying_q && wants_copy_i;
  assign sends     = has_word && sending_q && has_room;
  assign steps     = loads || copies_o || sends;
  assign pop_o     = steps && needs_word && read_q.from_sponge;

  // A marked word ends a group of candidates. That leaves one beat, which follows without a gap.
  assign last = read_q.convert == kem_pkg::Uniform ? !needs_word && uniform_ends_i : last_q;

  always_ff @(posedge clk_i) begin
    rests_q <= loads && read_q.convert == kem_pkg::Encode;
    if (steps) {read_q.beats, last_q} <= {read_q.beats - 1'b1, read_q.beats == 2};
    if (steps && needs_word) read_q.origin <= read_q.origin + 1'b1;
    if (steps && last) {loading_q, copying_q, sending_q} <= '0;
    if (ready_o) begin
      read_q    <= instruction_i;
      last_q    <= instruction_i.beats == 1;
      loading_q <= valid_i && instruction_i.sink == kem_pkg::ToInbox;
      copying_q <= valid_i && instruction_i.sink == kem_pkg::ToWriter;
      sending_q <= valid_i && instruction_i.sink >= kem_pkg::ToOutput;
    end
    if (!run_i) {loading_q, copying_q, sending_q} <= '0;
  end

  logic [7:1] loads_q, ends_q;
  logic [2:1] sends_q, finishes_q;
  logic [7:1][2:0] converts_q;
  logic [5:1][3:0] widths_q;
  logic from_sponge_q1, fetches_q1;
  logic [12:1] splits_q4;  // one bit for each width
  logic [47:0] bits_q4;
  logic [3:0][11:0] split, fields_q5;

  kem_unpacker u_unpacker (
    .clk_i,
    .clear_i     (!run_i),
    .width_i     (read_q.width),
    .needs_word_o(needs_word),
    .step_i      (steps),
    .word_i      (from_sponge_q1 ? squeezed_i : memory_i),
    .word_o,
    .bits_o      (bits_q4)
  );

  always_comb begin
    split = '0;
    for (int width = 1; width <= 12; width++) begin
      for (int field = 0; field < 4; field++) begin
        if (Widths[width]) begin
          split[field] |= 12'(bits_q4 >> width * field) & {12{splits_q4[width]}} >> 12 - width;
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    from_sponge_q1 <= read_q.from_sponge;
    fetches_q1     <= steps && needs_word && !read_q.from_sponge;
    progress_o     <= run_i ? progress_o + 10'(fetches_q1) : '0;
    loads_q        <= {loads_q[6:1], loads};
    ends_q         <= {ends_q[6:1], last};
    sends_q        <= {sends_q[1], sends};
    finishes_q     <= {finishes_q[1], last_q && read_q.sink == kem_pkg::ToLastOutput};
    converts_q     <= {converts_q[6:1], read_q.convert};
    widths_q       <= {widths_q[4:1], read_q.width[3:0]};
    splits_q4      <= 12'(13'b1 << widths_q[3] >> 1);
    fields_q5      <= split;
  end

  for (genvar field = 0; field < 4; field++) begin : g_field
    kem_expand #(
      .Q(Q)
    ) u_expand (
      .clk_i,
      .convert_i(kem_pkg::load_e'(converts_q[5])),
      .width_i  (widths_q[5]),
      .field_i  (fields_q5[field]),
      .field_o  (expanded_o.fields[field]),
      .below_q_o(below_q_o[field])
    );
  end

  assign expanded_o.valid = loads_q[7];
  assign expanded_o.last  = ends_q[7];
  assign load_o           = kem_pkg::load_e'(converts_q[7]);
  assign refuses_o        = loads_q[7] && load_o == kem_pkg::Checked && below_q_o != '1;

  kem_output u_output (
    .clk_i,
    .run_i,
    .wipe_i,
    .has_room_o(has_room),
    .reserve_i (sends),
    .valid_i   (sends_q[2]),
    .last_i    (finishes_q[2]),
    .data_i    (refused_i ? '0 : word_o),  // a refused key gives only zeros
    .tvalid_o  (out_tvalid_o),
    .tready_i  (out_tready_i),
    .tdata_o   (out_tdata_o),
    .last_o    (out_tlast_o)
  );

  logic unused;
  assign unused = ^read_q.after;
endmodule
