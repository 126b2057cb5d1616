// A KEM without its scheme: four units that run side by side, each from a program of its own.
// The module around it supplies the programs, the butterflies, and a stage of the reader and
// of the writer.
//
// Erasers overwrite the RAMs behind the units. The core takes the next operation once they are done
// and their zeros have run through every pipeline.
module kem_core #(
  parameter  int          Q               = 3329,
  parameter  int          Vectors         = 2,     // of 128 coefficients, in a polynomial
  parameter  bit          HasUniform      = 1,     // it samples a matrix by rejection
  parameter  logic [12:0] LoadWidths      = '1,    // bit d is set if fields of d bits occur
  parameter  logic [12:0] StoreWidths     = '1,
  parameter  int          MemoryBits      = 9,     // of a word's address: 9 or 10
  parameter  int          ButterflyCycles = 6,
  parameter               Programs        = "",    // the start of the files' names
  localparam int          Lanes           = kem_pkg::Lanes
) (
  `include "kem_ports.svh"
  ,
  output kem_pkg::mode_t  mode_o,
  output kem_pkg::coeff_t u_o[Lanes],
  output kem_pkg::coeff_t v_o[Lanes],
  output kem_pkg::coeff_t w_o[Lanes],
  input  kem_pkg::coeff_t sums_i[Lanes],
  input  kem_pkg::coeff_t differences_i[Lanes],
  // The scheme's stages have no fixed latency, and keep nothing once clear_o is high.
  output logic            clear_o,
  output kem_pkg::load_e  load_o,  // belongs to expanded_o
  output kem_pkg::beat_t  expanded_o,
  output logic [3:0]      below_q_o,
  input  kem_pkg::beat_t  expanded_i,
  output kem_pkg::store_e store_o,  // holds for a whole polynomial
  output kem_pkg::beat_t  contracted_o,
  input  kem_pkg::beat_t  contracted_i
);
  // The longest pipeline goes from the vector registers through the butterflies.
  localparam logic [3:0] FlushCycles = 4'(ButterflyCycles + 4);

  logic [3:0] flushed_q;
  logic [1:0] op_q, erasure;
  logic [4:0] erased;
  logic starting_q, run_q, erasing_q, flushing_q, finished_q, retry;
  logic aborted_q;  // by a reset or a retry, so any row may be in use

  assign erasure = aborted_q ? 2'd3 : op_q;

  // An abort flushes first, so that no write is under way when the erasers start on the whole RAMs.
  always_ff @(posedge clk_i) begin
    flushed_q  <= flushing_q ? flushed_q + 1'b1 : '0;
    clear_o    <= !run_q;
    finished_q <= run_q && out_tvalid_o && out_tready_i && out_tlast_o;
    if (op_tvalid_i && op_tready_o) {op_q, op_tready_o, starting_q} <= {op_tdata_i[1:0], 2'b01};
    if (starting_q && !aborted_q && !flushing_q) {starting_q, run_q, erasing_q} <= 3'b011;
    if (finished_q) run_q <= 1'b0;
    if (erasing_q && !run_q && erased == '1) {erasing_q, aborted_q, flushing_q} <= 3'b001;
    if (flushing_q && flushed_q == FlushCycles) begin
      {flushing_q, erasing_q, op_tready_o} <= {1'b0, aborted_q, !aborted_q && !starting_q};
    end
    if (retry || !rst_ni) {run_q, erasing_q, aborted_q, flushing_q, starting_q} <= 5'b00111;
    if (!rst_ni) {flushed_q, op_q, op_tready_o, starting_q} <= '0;
  end

  kem_pkg::hash_t hash;
  kem_pkg::read_t read;
  kem_pkg::write_t write;
  kem_pkg::arithmetic_t arithmetic;
  logic hash_valid, hash_ready, read_valid, read_ready, write_valid, write_ready;
  logic arithmetic_valid, arithmetic_ready;
  logic [kem_pkg::ProgressBits-1:0] absorbed, fetched, written, loaded, computed;

  kem_program #(
    .Width      ($bits(hash)),
    .AddressBits(7),
    .Contents   ({Programs, "-sponge.hex"})
  ) u_sponge_program (
    .clk_i,
    .run_i        (run_q),
    .op_i         (op_q),
    .progress_i   (written),
    .valid_o      (hash_valid),
    .ready_i      (hash_ready),
    .instruction_o(hash)
  );

  kem_program #(
    .Width      ($bits(read)),
    .AddressBits(7),
    .Contents   ({Programs, "-reader.hex"})
  ) u_reader_program (
    .clk_i,
    .run_i        (run_q),
    .op_i         (op_q),
    .progress_i   (written),
    .valid_o      (read_valid),
    .ready_i      (read_ready),
    .instruction_o(read)
  );

  kem_program #(
    .Width      ($bits(write)),
    .AddressBits(7),
    .Contents   ({Programs, "-writer.hex"})
  ) u_writer_program (
    .clk_i,
    .run_i        (run_q),
    .op_i         (op_q),
    .progress_i   (computed),
    .valid_o      (write_valid),
    .ready_i      (write_ready),
    .instruction_o(write)
  );

  kem_program #(
    .Width      ($bits(arithmetic)),
    .AddressBits(10),
    .Contents   ({Programs, "-arithmetic.hex"})
  ) u_arithmetic_program (
    .clk_i,
    .run_i        (run_q),
    .op_i         (op_q),
    .progress_i   (loaded),
    .valid_o      (arithmetic_valid),
    .ready_i      (arithmetic_ready),
    .instruction_o(arithmetic)
  );

  kem_pkg::wipe_t memory_wipe, inbox_wipe, registers_wipe, outbox_wipe, output_wipe;
  logic [3:0][kem_pkg::ProgressBits-1:0] progress;
  logic stores, arrives, lands;

  assign progress    = {computed, written, fetched, absorbed};
  assign output_wipe = '{active: flushing_q, address: 10'(flushed_q)};

  kem_eraser #(
    .Contents({Programs, "-erase-memory.hex"})
  ) u_memory_eraser (
    .clk_i,
    .erasing_i (erasing_q),
    .run_i     (run_q),
    .op_i      (erasure),
    .progress_i(progress),
    .occupied_i(stores),
    .wipe_o    (memory_wipe),
    .done_o    (erased[0])
  );

  kem_eraser #(
    .Contents({Programs, "-erase-inbox.hex"})
  ) u_inbox_eraser (
    .clk_i,
    .erasing_i (erasing_q),
    .run_i     (run_q),
    .op_i      (erasure),
    .progress_i(progress),
    .occupied_i(arrives),
    .wipe_o    (inbox_wipe),
    .done_o    (erased[1])
  );

  kem_eraser #(
    .Contents({Programs, "-erase-registers.hex"})
  ) u_registers_eraser (
    .clk_i,
    .erasing_i (erasing_q),
    .run_i     (run_q),
    .op_i      (erasure),
    .progress_i(progress),
    .occupied_i(lands),
    .wipe_o    (registers_wipe),
    .done_o    (erased[2])
  );

  kem_eraser #(
    .Contents({Programs, "-erase-outbox.hex"})
  ) u_outbox_eraser (
    .clk_i,
    .erasing_i (erasing_q),
    .run_i     (run_q),
    .op_i      (erasure),
    .progress_i(progress),
    .occupied_i(lands),
    .wipe_o    (outbox_wipe),
    .done_o    (erased[3])
  );

  // The sponge, the reader and the writer each read a copy of their own.
  logic [9:0] read_addresses[3], write_address;
  logic [63:0] words[3], written_word;
  logic writes;

  for (genvar copy = 0; copy < 3; copy++) begin : g_memory
    block_ram #(
      .AddressBits(MemoryBits)
    ) u_ram (
      .clk_i,
      .write_i        (writes),
      .write_address_i(write_address[MemoryBits-1:0]),
      .write_data_i   (written_word),
      .read_address_i (read_addresses[copy][MemoryBits-1:0]),
      .read_data_o    (words[copy])
    );
  end

  logic [63:0] squeezed, copied;
  logic available, pop, uniform_ends, wants_copy, copies, take, take_last, outbox_write;
  logic bad_key, bad_hash;
  kem_pkg::beat_t taken;
  logic [8:0] inbox_address, outbox_address;
  logic [12*Lanes-1:0] inbox_row, outbox_row;

  always_ff @(posedge clk_i) out_tuser_o <= run_q && (out_tuser_o || bad_key || bad_hash);

  assign activity_o[3:1] = {3{run_q}} & ~{write_ready, read_ready, hash_ready};

  kem_sponge #(
    .UniformBelow(HasUniform ? Q : 0)
  ) u_sponge (
    .clk_i,
    .run_i        (run_q),
    .erasing_i    (erasing_q),
    .erased_o     (erased[4]),
    .valid_i      (hash_valid),
    .ready_o      (hash_ready),
    .instruction_i(hash),
    .progress_o   (absorbed),
    .address_o    (read_addresses[0]),
    .memory_i     (words[0]),
    .available_o  (available),
    .pop_i        (pop),
    .word_o       (squeezed),
    .ends_o       (uniform_ends),
    .permuting_o  (activity_o[0])
  );

  kem_reader #(
    .Q     (Q),
    .Widths(LoadWidths)
  ) u_reader (
    .*,
    .run_i         (run_q),
    .wipe_i        (output_wipe),
    .valid_i       (read_valid),
    .ready_o       (read_ready),
    .instruction_i (read),
    .progress_o    (fetched),
    .address_o     (read_addresses[1]),
    .memory_i      (words[1]),
    .available_i   (available),
    .pop_o         (pop),
    .squeezed_i    (squeezed),
    .uniform_ends_i(uniform_ends),
    .wants_copy_i  (wants_copy),
    .copies_o      (copies),
    .word_o        (copied),
    .refuses_o     (bad_key),
    .refused_i     (out_tuser_o)
  );

  kem_inbox #(
    .Vectors(Vectors)
  ) u_inbox (
    .clk_i,
    .clear_i   (clear_o),
    .wipe_i    (inbox_wipe),
    .occupied_o(arrives),
    .beat_i    (expanded_i),
    .progress_o(loaded),
    .address_i (inbox_address),
    .row_o     (inbox_row)
  );

  kem_outbox #(
    .Vectors(Vectors)
  ) u_outbox (
    .clk_i,
    .clear_i  (clear_o),
    .write_i  (outbox_write),
    .address_i(outbox_address),
    .row_i    (outbox_row),
    .take_i   (take),
    .beat_o   (taken)
  );

  kem_writer #(
    .Q     (Q),
    .Widths(StoreWidths)
  ) u_writer (
    .*,
    .run_i          (run_q),
    .wipe_i         (memory_wipe),
    .occupied_o     (stores),
    .valid_i        (write_valid),
    .ready_o        (write_ready),
    .instruction_i  (write),
    .progress_o     (written),
    .refuses_o      (bad_hash),
    .retry_o        (retry),
    .last_o         (take_last),
    .wants_copy_o   (wants_copy),
    .copies_i       (copies),
    .copied_i       (copied),
    .take_o         (take),
    .taken_i        (taken),
    .read_address_o (read_addresses[2]),
    .memory_i       (words[2]),
    .write_o        (writes),
    .write_address_o(write_address),
    .word_o         (written_word)
  );

  kem_arithmetic #(
    .ButterflyCycles(ButterflyCycles),
    .Constants      ({Programs, "-constants.hex"})
  ) u_arithmetic (
    .*,
    .run_i           (run_q),
    .registers_wipe_i(registers_wipe),
    .outbox_wipe_i   (outbox_wipe),
    .occupied_o      (lands),
    .valid_i         (arithmetic_valid),
    .ready_o         (arithmetic_ready),
    .instruction_i   (arithmetic),
    .progress_o      (computed),
    .busy_o          (activity_o[4]),
    .inbox_address_o (inbox_address),
    .inbox_row_i     (inbox_row),
    .outbox_write_o  (outbox_write),
    .outbox_address_o(outbox_address),
    .outbox_row_o    (outbox_row)
  );

  // Every key, seed and ciphertext is a whole number of words.
  assign out_tkeep_o = '1;

  logic unused;
  assign unused = ^{in_tkeep_i, random_tkeep_i, write_address, take_last};

  handshake_check #(8) u_op_check (clk_i, rst_ni, op_tvalid_i, op_tready_o, op_tdata_i);
  handshake_check #(16) u_draw_check (clk_i, rst_ni, draw_tvalid_o, draw_tready_i, draw_tdata_o);
  handshake_check #(65) u_in_check (
    clk_i, rst_ni, in_tvalid_i, in_tready_o, {in_tlast_i, in_tdata_i}
  );
  handshake_check #(65) u_random_check (
    clk_i, rst_ni, random_tvalid_i, random_tready_o, {random_tlast_i, random_tdata_i}
  );
  handshake_check #(66) u_out_check (
    clk_i, rst_ni, out_tvalid_o, out_tready_i, {out_tuser_o, out_tlast_o, out_tdata_o}
  );

`ifndef SYNTHESIS
  // The programs know the lengths, so a packet must end where a write does.
  always @(posedge clk_i) begin
    if (rst_ni && in_tvalid_i && in_tready_o) assert (!in_tlast_i || take_last);
    if (rst_ni && random_tvalid_i && random_tready_o) assert (random_tlast_i == take_last);
  end
`endif
endmodule
