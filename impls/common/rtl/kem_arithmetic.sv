// The unit that feeds the scheme's butterflies, with a row of 16 coefficients in each cycle.
//
// It has 32 vector registers in two banks. A row's bank is the parity of its number and of the
// lowest bit of its register, so the two rows of a butterfly never share one. A third RAM holds
// the constants, and a copy of every product, for the operand w. The assembler's pauses keep each
// read 5 + ButterflyCycles behind the instruction that it depends on.
//
// The numbers in the names count cycles from the issue of a row.
module kem_arithmetic #(
  parameter  int ButterflyCycles = 6,
  parameter      Constants       = "",
  localparam int Lanes           = kem_pkg::Lanes
) (
  input  logic                             clk_i,
  input  logic                             run_i,
  input  kem_pkg::wipe_t                   registers_wipe_i,  // and their copies among the factors
  input  kem_pkg::wipe_t                   outbox_wipe_i,
  output logic                             occupied_o,        // a row lands, so both must wait
  input  logic                             valid_i,
  output logic                             ready_o,
  input  kem_pkg::arithmetic_t             instruction_i,
  output logic [kem_pkg::ProgressBits-1:0] progress_o,
  output logic                             busy_o,
  // The rows that the reader brings and the writer takes away
  output logic [         8:0]              inbox_address_o,
  input  logic [12*Lanes-1:0]              inbox_row_i,  // one cycle later
  output logic                             outbox_write_o,
  output logic [         8:0]              outbox_address_o,
  output logic [12*Lanes-1:0]              outbox_row_o,
  // The butterflies
  output kem_pkg::mode_t                   mode_o,
  output kem_pkg::coeff_t                  u_o[Lanes],
  output kem_pkg::coeff_t                  v_o[Lanes],
  output kem_pkg::coeff_t                  w_o[Lanes],
  input  kem_pkg::coeff_t                  sums_i[Lanes],
  input  kem_pkg::coeff_t                  differences_i[Lanes]
);
  typedef struct packed {
    logic              unzip;
    kem_pkg::operand_e v_source;
    kem_pkg::mode_t    mode;
  } fetch_t;

  typedef struct packed {
    logic       idle;
    logic       zip;
    logic [1:0] takes_second;  // for each bank: the differences, or the second row of a zip
    logic [1:0] banks;
    logic       factor;
    logic       outbox;
    logic [5:0] d;
    logic [2:0] row;           // the first, if there are two
    logic [1:0] second_row;    // without bit 0, which its bank settles
    logic       last;
  } landing_t;

  kem_pkg::arithmetic_t now_q;
  logic [2:0] step_q, row_u, row_v;
  logic last, multiplies, u_bank, d_bank;
  fetch_t read, read_q3;
  landing_t write, landing;

  assign ready_o    = now_q.pause == 0;
  assign multiplies = now_q.kind == kem_pkg::Multiply;
  assign last       = step_q == {multiplies && !now_q.lower_half, 2'b11};

  always_ff @(posedge clk_i) begin
    step_q <= step_q + 1'b1;
    if (last) busy_o <= 1'b0;
    if (!ready_o) now_q.pause <= now_q.pause - 1'b1;
    if (valid_i && ready_o) {now_q, step_q, busy_o} <= {instruction_i, 3'b0, 1'b1};
    if (!run_i) {now_q, step_q, busy_o} <= '0;
  end

  always_comb begin
    {row_u, row_v} = {1'b0, step_q[1:0], 1'b1, step_q[1:0]};
    {write.row, write.second_row} = {1'b0, step_q[1:0], 1'b1, step_q[1]};
    case (now_q.kind)
      kem_pkg::Multiply: {row_u, row_v, write.row, write.second_row} = {{3{step_q}}, step_q[2:1]};
      kem_pkg::Forward:  {write.row, write.second_row} = {step_q[1:0], 1'b0, step_q[1:0]};
      kem_pkg::Inverse:  {row_u, row_v} = {step_q[1:0], 1'b0, step_q[1:0], 1'b1};
      default:           ;
    endcase
    u_bank = ^{now_q.u[0], row_u};
    d_bank = ^{now_q.d[0], write.row};

    read.unzip    = busy_o && now_q.kind == kem_pkg::Inverse;
    read.v_source = now_q.v_source;
    read.mode     = '{inverse: read.unzip, drop_u: now_q.drop_u, modulus: now_q.modulus};
    if (busy_o && now_q.of_difference) read.mode.inverse = 1'b1;

    write.idle         = !busy_o;
    write.zip          = now_q.kind == kem_pkg::Forward;
    write.takes_second = multiplies ? {2{now_q.subtract}} : {!d_bank, d_bank};
    write.banks        = write.zip || read.unzip ? 2'b11 : {d_bank, !d_bank};
    write.banks        = write.banks & {2{busy_o && !now_q.to_outbox}};
    write.factor       = busy_o && multiplies && !now_q.to_outbox;
    write.outbox       = busy_o && now_q.to_outbox;
    write.d            = now_q.d;
    write.last         = busy_o && last;
  end

  delay #(
    .Width ($bits(fetch_t)),
    .Cycles(3)
  ) u_read_delay (
    .clk_i,
    .data_i(read),
    .data_o(read_q3)
  );

  delay #(
    .Width ($bits(landing_t)),
    .Cycles(4 + ButterflyCycles)
  ) u_write_delay (
    .clk_i,
    .data_i(write),
    .data_o(landing)
  );

  assign occupied_o = !landing.idle;

  logic [8:0] w_address_q1, w_address_q2;
  logic [7:0] factor_address_q;
  logic u_bank_q1, u_bank_q2, factor_write_q, landed_q;
  logic [12*Lanes-1:0] factors_q3;

  always_ff @(posedge clk_i) begin
    inbox_address_o  <= {now_q.v, row_v};
    w_address_q1     <= now_q.w + (now_q.w_steps ? 9'(step_q) : 9'b0);
    w_address_q2     <= w_address_q1;
    {u_bank_q2, u_bank_q1} <= {u_bank_q1, u_bank};
    mode_o           <= read_q3.mode;
    factor_write_q   <= landing.idle ? registers_wipe_i.active : landing.factor;
    factor_address_q <= landing.idle ? registers_wipe_i.address[7:0] :
                                       {landing.d[4:0], landing.row};
    outbox_write_o   <= landing.idle ? outbox_wipe_i.active : landing.outbox;
    outbox_address_o <= landing.idle ? outbox_wipe_i.address[8:0] : {landing.d, landing.row};
    landed_q         <= landing.last;
    progress_o       <= run_i ? progress_o + kem_pkg::ProgressBits'(landed_q) : '0;
  end

  // Each of these is two rows: u and v, or the sums and the differences.
  kem_pkg::coeff_t [2*Lanes-1:0] operands_q3;
  kem_pkg::coeff_t results[2*Lanes], arranged[2*Lanes];

  for (genvar word = 0; word < 2 * Lanes; word++) begin : g_word
    assign results[word]  = word < Lanes ? sums_i[word%Lanes] : differences_i[word%Lanes];
    assign arranged[word] = landing.zip ? results[word%2*Lanes+word/2] : results[word];

    always_ff @(posedge clk_i) begin
      operands_q3[word] <= u_bank_q2 == 1'(word / Lanes) ? g_bank[0].row_q2[12*(word%Lanes)+:12] :
                                                           g_bank[1].row_q2[12*(word%Lanes)+:12];
    end
  end

  for (genvar bank = 0; bank < 2; bank++) begin : g_bank
    logic [6:0] read_address_q1, write_address_q;
    logic [12*Lanes-1:0] row_q2, written_q;
    logic write_q;

    always_ff @(posedge clk_i) begin
      read_address_q1 <= u_bank == 1'(bank) ? {now_q.u, row_u[2:1]} : {now_q.v[4:0], row_v[2:1]};
      write_q <= landing.idle ? registers_wipe_i.active : landing.banks[bank];
      write_address_q <= landing.idle ? registers_wipe_i.address[7:1] : {
        landing.d[4:0], landing.takes_second[bank] ? landing.second_row : landing.row[2:1]
      };
      for (int lane = 0; lane < Lanes; lane++) begin
        written_q[12*lane+:12] <=
            landing.takes_second[bank] ? arranged[Lanes+lane] : arranged[lane];
      end
      if (landing.idle) written_q <= '0;
    end

    block_ram #(
      .Width      (12 * Lanes),
      .AddressBits(7)
    ) u_ram (
      .clk_i,
      .write_i        (write_q),
      .write_address_i(write_address_q),
      .write_data_i   (written_q),
      .read_address_i (read_address_q1),
      .read_data_o    (row_q2)
    );
  end

  // A product is on its way to both banks, and only one of them takes it.
  assign outbox_row_o = g_bank[1].written_q;

  block_ram #(
    .Width   (12 * Lanes),
    .Contents(Constants)
  ) u_factors (
    .clk_i,
    .write_i        (factor_write_q),
    .write_address_i({1'b1, factor_address_q}),
    .write_data_i   (g_bank[0].written_q),
    .read_address_i (w_address_q2),
    .read_data_o    (factors_q3)
  );

  for (genvar lane = 0; lane < Lanes; lane++) begin : g_lane
    kem_pkg::coeff_t inbox_q3;

    always_ff @(posedge clk_i) begin
      inbox_q3  <= inbox_row_i[12*lane+:12];
      w_o[lane] <= factors_q3[12*lane+:12];
      u_o[lane] <= read_q3.unzip ? operands_q3[2*lane] : operands_q3[lane];
      case (read_q3.v_source)
        kem_pkg::Inbox: v_o[lane] <= inbox_q3;
        kem_pkg::One: v_o[lane] <= 12'd1;
        default: v_o[lane] <= read_q3.unzip ? operands_q3[2*lane+1] : operands_q3[Lanes+lane];
      endcase
    end
  end

  logic unused;
  assign unused = ^{now_q.after, registers_wipe_i.address, outbox_wipe_i.address};

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (run_i && busy_o && now_q.v_source == kem_pkg::Register) begin
      assert (^{now_q.v[0], row_v} != u_bank);
    end
  end
`endif
endmodule
