// CTRU-768 and CNTR-768: the KEM core, with butterflies for three moduli and the E8 code.
// ../tools/ctru_program_tables.py has the algorithms.
module ctru #(
  parameter int IsCntr = 0
) (
  `include "kem_ports.svh"
);
  localparam int Lanes = kem_pkg::Lanes;
  localparam Programs = IsCntr != 0 ? "ctru/rtl/programs/cntr" : "ctru/rtl/programs/ctru";

  // Messages, the secret key, the ciphertext and residues. Noise is only loaded.
  localparam int Eta = IsCntr != 0 ? 3 : 2;
  localparam logic [12:0] StoreWidths = 1 << 1 | 1 << 4 | 1 << 10 | 1 << 12;
  localparam logic [12:0] LoadWidths = StoreWidths | 1 << 2 * Eta;

  kem_pkg::mode_t modes[8];  // by their age in cycles
  kem_pkg::coeff_t u[Lanes], v[Lanes], w[Lanes], sums[Lanes], differences[Lanes];
  kem_pkg::load_e load;
  kem_pkg::store_e store;
  kem_pkg::beat_t expanded, encoded, contracted, decoded;
  logic [3:0] unused_below_q;
  logic clear;

  kem_core #(
    .Q              (ctru_pkg::Q),
    .Vectors        (6),
    .HasUniform     (0),
    .LoadWidths     (LoadWidths),
    .StoreWidths    (StoreWidths),
    .ButterflyCycles(8),
    .Programs       (Programs)
  ) u_core (
    .*,
    .mode_o       (modes[0]),
    .u_o          (u),
    .v_o          (v),
    .w_o          (w),
    .sums_i       (sums),
    .differences_i(differences),
    .clear_o      (clear),
    .load_o       (load),
    .expanded_o   (expanded),
    .below_q_o    (unused_below_q),
    .expanded_i   (encoded),
    .store_o      (store),
    .contracted_o (contracted),
    .contracted_i (decoded)
  );

  ctru_expand #(
    .Eta(Eta)
  ) u_expand (
    .clk_i,
    .convert_i(load),
    .beat_i   (expanded),
    .beat_o   (encoded)
  );

  e8_decoder u_decoder (
    .clk_i,
    .clear_i  (clear),
    .decodes_i(store == kem_pkg::Decode),
    .beat_i   (contracted),
    .beat_o   (decoded)
  );

  for (genvar age = 1; age < 8; age++) begin : g_age
    kem_pkg::mode_t mode_q;

    always_ff @(posedge clk_i) mode_q <= modes[age-1];

    assign modes[age] = mode_q;
  end

  for (genvar lane = 0; lane < Lanes; lane++) begin : g_lane
    ctru_butterfly u_butterfly (
      .clk_i,
      .modes_i     (modes),
      .u_i         (u[lane]),
      .v_i         (v[lane]),
      .w_i         (w[lane]),
      .sum_o       (sums[lane]),
      .difference_o(differences[lane])
    );
  end
endmodule
