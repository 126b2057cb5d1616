// ML-KEM (FIPS 203): the KEM core, with the K2-RED butterflies of the multiplier and a sampler for
// the matrix. ../tools/rtl_program_tables.py has the algorithms.
module ml_kem #(
  parameter int K = 3  // 2, 3 or 4, for ML-KEM-512, -768 and -1024
) (
  `include "kem_ports.svh"
);
  localparam int Lanes = kem_pkg::Lanes;
  localparam Programs = K == 2 ? "ml-kem/rtl/programs/k2" :
                        K == 3 ? "ml-kem/rtl/programs/k3" : "ml-kem/rtl/programs/k4";

  // Messages and residues, and the level's ciphertext. Noise is only loaded.
  localparam logic [12:0] StoreWidths = 1 << 1 | 1 << 12 |
                                        (K == 4 ? 1 << 11 | 1 << 5 : 1 << 10 | 1 << 4);
  localparam logic [12:0] LoadWidths = StoreWidths | 1 << 4 | (K == 2 ? 1 << 6 : 0);

  kem_pkg::mode_t mode;
  kem_pkg::coeff_t u[Lanes], v[Lanes], w[Lanes], sums[Lanes], differences[Lanes];
  kem_pkg::load_e load;
  kem_pkg::store_e store;
  kem_pkg::beat_t expanded, sampled, contracted;
  logic [3:0] below_q;
  logic clear, inverse_q4;

  kem_core #(
    .Q          (polymul_pkg::Q),
    .Vectors    (2),
    .LoadWidths (LoadWidths),
    .StoreWidths(StoreWidths),
    .MemoryBits (K == 4 ? 10 : 9),
    .Programs   (Programs)
  ) u_core (
    .*,
    .mode_o       (mode),
    .u_o          (u),
    .v_o          (v),
    .w_o          (w),
    .sums_i       (sums),
    .differences_i(differences),
    .clear_o      (clear),
    .load_o       (load),
    .expanded_o   (expanded),
    .below_q_o    (below_q),
    .expanded_i   (sampled),
    .store_o      (store),
    .contracted_o (contracted),
    .contracted_i (contracted)
  );

  uniform_sampler u_sampler (
    .clk_i,
    .clear_i   (clear),
    .beat_i    (expanded),
    .accepted_i(load == kem_pkg::Uniform ? below_q : '1),
    .beat_o    (sampled)
  );

  delay #(
    .Cycles(4)
  ) u_inverse_delay (
    .clk_i,
    .data_i(mode.inverse),
    .data_o(inverse_q4)
  );

  for (genvar lane = 0; lane < Lanes; lane++) begin : g_lane
    butterfly u_butterfly (
      .clk_i,
      .u_i           (u[lane]),
      .v_i           (v[lane]),
      .w_i           (w[lane]),
      .inverse_i     (mode.inverse),
      .times_u_i     (1'b0),
      .drop_u_i      (mode.drop_u),
      .accumulate_3_i(1'b0),
      .inverse_4_i   (inverse_q4),
      .sum_o         (sums[lane]),
      .difference_o  (differences[lane])
    );
  end

  logic unused;
  assign unused = ^{mode.modulus, store};
endmodule
