// The instructions of the KEM core's four units and of its erasers. README.md explains the design.
// common/tools/microcode.py reads the types below, so the assembler and the RTL cannot disagree.
//
// Every instruction ends with `after`, and waits until another unit's progress has reached it. The
// sponge and the reader wait for the writer's words, the arithmetic unit for the reader's
// polynomials, and the writer for the arithmetic unit's instructions.
package kem_pkg;
  localparam int Lanes = 16;
  localparam int ProgressBits = 10;

  // Any representative in [-2048, 2047].
  typedef logic signed [11:0] coeff_t;

  // Absorbs words of the memory. With `finish`, it then pads, squeezes and clears the state.
  typedef struct packed {
    logic [4:0]  rate;     // in 64-bit words
    logic [9:0]  address;
    logic [7:0]  words;
    logic        finish;
    logic        partial;  // the next word of the memory is XORed into the suffix
    logic [23:0] suffix;   // the last bytes of the message, and the first of the padding
    logic [7:0]  squeeze;  // in words, or 0 for as many as a uniform polynomial needs
    logic [9:0]  after;
  } hash_t;

  typedef enum logic [1:0] {
    ToInbox,
    ToWriter,
    ToOutput,
    ToLastOutput
  } sink_e;

  // What happens to each field on its way to the inbox. kem_expand.sv defines the first six, and
  // the scheme's stage the rest.
  typedef enum logic [2:0] {
    Plain,
    Noise,
    Lift,
    Residue,
    Checked,
    Uniform,
    Encode,
    Unoffset
  } load_e;

  // Reads whole words, in beats of four fields. A field's width in bits is also a beat's width in
  // nibbles. It is 16 for every sink but the inbox, so that a beat is a word.
  typedef struct packed {
    logic       from_sponge;
    sink_e      sink;
    load_e      convert;
    logic [4:0] width;
    logic [9:0] origin;  // a word of the memory
    logic [8:0] beats;   // with Uniform, the sponge marks the end instead
    logic [9:0] after;
  } read_t;

  typedef enum logic [2:0] {
    FromOutbox,
    FromReader,
    FromInput,
    FromRandom,
    FromNowhere  // writes nothing, and starts the operation again if `rejected` is set
  } source_e;

  // What happens to each field on its way from the outbox. kem_contract.sv defines the first two.
  typedef enum logic [1:0] {
    Reduce,
    Compress,
    Decode
  } store_e;

  // Two flags last for an operation. A write that can raise one only compares: it does so if a word
  // differs from the memory's, and leaves zeros either way.
  typedef enum logic [1:0] {
    NoFlag,
    RaiseRejected,
    RaiseRefused,
    OnlyIfRejected  // takes zeros from the reader, unless `rejected` is set
  } flag_e;

  // Writes by XOR, so that the same instruction fills fresh memory and compares.
  typedef struct packed {
    source_e     source;
    store_e      convert;
    flag_e       flag;
    logic        partial;  // of the reader's last word, only the first byte counts
    logic [4:0]  width;    // as for the reader: 16 for every source but the outbox
    logic [12:0] target;   // a byte of the memory
    logic [9:0]  beats;
    logic [9:0]  after;
  } write_t;

  typedef struct packed {
    logic             valid;
    logic             last;
    logic [3:0][11:0] fields;
  } beat_t;

  // A vector has 128 coefficients, in eight rows. The last three kinds work on u in place,
  // and can take its upper half from the inbox instead.
  typedef enum logic [1:0] {
    Multiply,  // d[i] = u[i] + w[i] v[i]
    Forward,   // u[2i], u[2i + 1] = u[i] + w[i] u[i + 64], u[i] - w[i] u[i + 64]
    Inverse,   // u[i], u[i + 64] = u[2i] + u[2i + 1], w[i] (u[2i] - u[2i + 1])
    AddUpper   // u[i] = u[i] + w[i] u[i + 64], for i below 64
  } kind_e;

  typedef enum logic [1:0] {
    Register,  // of the other parity than u
    Inbox,
    One
  } operand_e;

  typedef struct packed {
    kind_e      kind;
    logic [1:0] modulus;        // the scheme's butterflies give it a meaning
    operand_e   v_source;
    logic       drop_u;
    logic       subtract;
    logic       of_difference;  // with `subtract`, a product is d[i] = w[i] (u[i] - v[i]) instead
    logic       lower_half;     // a product stops at i = 64
    logic       to_outbox;      // or else d is a register
    logic [4:0] u;
    logic [5:0] v;
    logic [5:0] d;
    logic [8:0] w;              // a row of the constants, or from 256 on of the registers
    logic       w_steps;        // or else that one row serves for the whole vector
    logic [4:0] pause;          // the cycles between this instruction's first and the next one's
    logic [9:0] after;
  } arithmetic_t;

  // What the butterflies do with the operands of the same cycle.
  typedef struct packed {
    logic       inverse;
    logic       drop_u;
    logic [1:0] modulus;
  } mode_t;

  // The units' counts of progress
  typedef enum logic [1:0] {
    Absorbed,  // the words of the memory that the sponge has read
    Fetched,   // and those that the reader has
    Written,
    Computed
  } count_e;

  // Overwrites rows of a RAM with zeros, once the operation has no more use for them.
  typedef struct packed {
    logic       only_waits;
    logic [9:0] first;
    logic [9:0] last;
    logic       trails;  // each row waits for one more than the row before
    count_e     count;   // which `after` refers to
    logic [9:0] after;
  } erase_t;

  // Asks for zeros at this address. A RAM's own unit goes first, and the request then stays.
  typedef struct packed {
    logic       active;
    logic [9:0] address;
  } wipe_t;

  // (q - 1) x modulo 4096 for q = 1 modulo 128, as sums, so that synthesis spends no multiplier
  function automatic logic [11:0] times_q_less_one(input logic [11:0] q, input logic [4:0] x);
    logic [4:0] top = '0;
    for (int at = 0; at < 5; at++) if (q[7+at]) top += x << at;
    times_q_less_one = {top, 7'b0};
  endfunction
endpackage
