// The unit that hashes the memory with SHA-3 or SHAKE, and queues the output for the reader.
// It takes a cycle for each word that it absorbs, and 24 for each permutation. A block of output
// leaves a word in a cycle, while the unit goes on.
//
// The numbers in the names count cycles from the state machine. A word needs three to arrive from
// the memory, so every command to the Keccak state waits as long.
module kem_sponge #(
  parameter int UniformBelow = 0  // the modulus of a scheme that samples by rejection
) (
  input  logic           clk_i,
  input  logic           run_i,
  input  logic           erasing_i,
  output logic           erased_o,
  input  logic           valid_i,
  output logic           ready_o,
  input  kem_pkg::hash_t instruction_i,
  output logic [ 9:0]    progress_o,   // in words of the memory
  output logic [ 9:0]    address_o,
  input  logic [63:0]    memory_i,     // one cycle after address_o
  output logic           available_o,
  input  logic           pop_i,
  output logic [63:0]    word_o,       // one cycle after pop_i
  output logic           ends_o,       // with that word: it is the last of a uniform polynomial
  output logic           permuting_o
);
  typedef enum logic [2:0] {
    Clear,
    Idle,
    Absorb,
    Suffix,
    Pad,
    Permute,
    Squeeze
  } state_e;

  // Seven bits for each round, from the shift register of algorithm 5 of FIPS 202. Round 31 stands
  // for the last one, when that has waited for the next block.
  function automatic logic [31:0][6:0] round_constants();
    logic [7:0] register = 8'h01;
    round_constants = '0;
    for (int t = 0; t < 24 * 7; t++) begin
      round_constants[t/7][t%7] = register[0];
      register = register << 1 ^ (register[7] ? 8'h71 : 8'h00);
    end
    round_constants[31] = round_constants[23];
  endfunction

  localparam logic [31:0][6:0] RoundConstants = round_constants();

  state_e state_q, resume_q;
  kem_pkg::hash_t hash_q;  // its address, words and squeeze count as the work goes on
  logic [4:0] lane_q, last_lane_q, round_q;
  logic [4:0] out_lane_q, out_left_q;  // of the block that is leaving
  logic leaving_q, uniform_q;
  logic goes_on_q;  // the output needs a block after the next one
  logic fresh_q, has_room, squeezes, enough, abandons;
  state_e after_word;

  assign ready_o    = state_q == Idle;
  assign address_o  = hash_q.address;
  assign squeezes   = state_q == Squeeze && !leaving_q && has_room;
  assign abandons   = enough || !run_i;
  assign after_word = hash_q.words != 1 ? Absorb : hash_q.finish ? Suffix : Idle;

  always_ff @(posedge clk_i) begin
    round_q   <= state_q == Permute ? round_q + 1'b1 : {5{state_q != Squeeze}};
    fresh_q   <= state_q == Clear || fresh_q && state_q != Permute;
    goes_on_q <= hash_q.squeeze == 0 || hash_q.squeeze > 8'(hash_q.rate);

    out_lane_q <= leaving_q ? out_lane_q + 1'b1 : '0;
    out_left_q <= leaving_q ? out_left_q - 1'b1 : goes_on_q ? hash_q.rate : hash_q.squeeze[4:0];
    leaving_q  <= !abandons && (squeezes || leaving_q && out_left_q != 1);
    if (squeezes) uniform_q <= hash_q.squeeze == 0;

    case (state_q)
      Idle: begin
        hash_q      <= instruction_i;
        last_lane_q <= instruction_i.rate - 1'b1;
        if (valid_i) state_q <= Absorb;
      end
      Absorb: begin
        hash_q.address <= hash_q.address + 1'b1;
        hash_q.words   <= hash_q.words - 1'b1;
        lane_q         <= lane_q + 1'b1;
        state_q        <= lane_q == last_lane_q ? Permute : after_word;
        resume_q       <= after_word;
      end
      Suffix: begin
        lane_q   <= last_lane_q;
        state_q  <= lane_q == last_lane_q ? Permute : Pad;
        resume_q <= Squeeze;
      end
      Pad: state_q <= Permute;
      Permute: begin
        lane_q <= '0;
        if (round_q == (resume_q == Squeeze ? 23 : 22)) state_q <= resume_q;
      end
      Squeeze: begin
        if (squeezes) begin
          if (hash_q.squeeze != 0) hash_q.squeeze <= hash_q.squeeze - 8'(hash_q.rate);
          state_q <= goes_on_q ? Permute : Clear;
        end
      end
      default: begin
        lane_q  <= '0;
        state_q <= Idle;
      end
    endcase
    if (abandons) state_q <= Clear;
    if (!run_i) uniform_q <= 1'b0;
  end

  logic [4:0] lane_q1, lane_q2, out_lane_q1, out_lane_q2, out_lane_q3, round_q1, round_q2;
  logic [3:1] clear_q, permute_q, copy_q;
  logic [2:1] absorb_q, pad_q;
  logic [4:1] leaves_q, tallies_q;
  logic reads_q1, empty_q3;
  logic [23:0] suffix_q1, suffix_q2;
  logic [63:0] memory_q2, word_q3, word_q4;
  logic [20:0] absorb_q3;
  logic [6:0] constant_q3;

  always_ff @(posedge clk_i) begin
    {lane_q2, lane_q1} <= {lane_q1, lane_q};
    {out_lane_q3, out_lane_q2, out_lane_q1} <= {out_lane_q2, out_lane_q1, out_lane_q};
    {round_q2, round_q1} <= {round_q1, fresh_q ? 5'd30 : round_q};  // which has no constant
    {suffix_q2, suffix_q1} <= {suffix_q1, state_q == Suffix ? hash_q.suffix : 24'b0};
    clear_q     <= {clear_q[2:1], state_q == Clear};
    permute_q   <= {permute_q[2:1], state_q == Permute};
    absorb_q    <= {absorb_q[1], state_q == Absorb || state_q == Suffix || state_q == Pad};
    pad_q       <= {pad_q[1], state_q == Pad || state_q == Suffix && lane_q == last_lane_q};
    copy_q      <= {copy_q[2:1], squeezes || !run_i};
    leaves_q    <= abandons ? '0 : {leaves_q[3:1], leaving_q};
    tallies_q   <= {tallies_q[3:1], uniform_q};
    reads_q1    <= state_q == Absorb || state_q == Suffix && hash_q.partial;
    progress_o  <= run_i ? progress_o + 10'(reads_q1) : '0;
    memory_q2   <= reads_q1 ? memory_i : '0;
    word_q3     <= memory_q2 ^ {pad_q[2], 39'b0, suffix_q2};
    absorb_q3   <= 21'(absorb_q[2]) << lane_q2;
    empty_q3    <= clear_q[2] || permute_q[2];
    constant_q3 <= RoundConstants[round_q2];
  end

  assign permuting_o = permute_q[2];

  keccak u_keccak (
    .clk_i,
    .clear_i   (clear_q[3]),
    .permute_i (permute_q[3]),
    .empty_i   (empty_q3),
    .constant_i(constant_q3),
    .absorb_i  (absorb_q3),
    .word_i    (word_q3),
    .copy_i    (copy_q[3]),
    .squeeze_i (out_lane_q3),
    .word_o    (word_q4)
  );

  logic pushes;
  logic [63:0] pushed;

  if (UniformBelow != 0) begin : g_tally
    kem_tally #(
      .Q(UniformBelow)
    ) u_tally (
      .clk_i,
      .clear_i  (abandons),
      .valid_i  (leaves_q[4]),
      .uniform_i(tallies_q[4]),
      .word_i   (word_q4),
      .valid_o  (pushes),
      .enough_o (enough),
      .word_o   (pushed)
    );
  end else begin : g_no_tally
    assign {pushes, enough, pushed} = {leaves_q[4], 1'b0, word_q4};
  end

  kem_queue u_queue (
    .*,
    .has_room_o(has_room),
    .push_i    (pushes),
    .ends_i    (enough),
    .word_i    (pushed)
  );

  logic unused;
  assign unused = ^{hash_q.after, tallies_q[4]};
endmodule
