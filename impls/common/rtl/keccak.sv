// The state of Keccak-f[1600], at one round a cycle. Reading a lane takes one cycle.
//
// Words are collected in a block, which the next round XORs into its result and empties. So a block
// is absorbed by the last round of the permutation before it, or by a round on the cleared state.
// That takes registers, but spares each bit a multiplexer, and so eases the routing.
// Lanes are read from a copy of the state, so that the next permutation need not wait for them.
module keccak #(
  localparam int Rate = 21  // the lanes that words can reach
) (
  input  logic            clk_i,
  input  logic            clear_i,
  input  logic            permute_i,
  input  logic            empty_i,     // high with either of the two
  input  logic [     6:0] constant_i,  // bit j is bit 2^j - 1 of the round's constant
  input  logic [Rate-1:0] absorb_i,    // one bit for each lane
  input  logic [    63:0] word_i,
  input  logic            copy_i,
  input  logic [     4:0] squeeze_i,
  output logic [    63:0] word_o
);
  // The offset of lane x + 5 y in the step rho, by algorithm 2 of FIPS 202.
  function automatic int offset_of(input int lane);
    int x = 1, y = 0, next_y;
    offset_of = 0;
    for (int t = 0; t < 24; t++) begin
      if (x + 5 * y == lane) offset_of = (t + 1) * (t + 2) / 2 % 64;
      next_y = (2 * x + 3 * y) % 5;
      x = y;
      y = next_y;
    end
  endfunction

  logic [63:0] parities[5], moved[25], readable[32], iota;

  always_comb begin
    iota = '0;
    for (int j = 0; j < 7; j++) iota[(1<<j)-1] = constant_i[j];
  end

  for (genvar x = 0; x < 5; x++) begin : g_column
    assign parities[x] = g_lane[x].lane_q ^ g_lane[x+5].lane_q ^ g_lane[x+10].lane_q ^
                         g_lane[x+15].lane_q ^ g_lane[x+20].lane_q;
  end

  for (genvar lane = 0; lane < 25; lane++) begin : g_lane
    localparam int X = lane % 5, Y = lane / 5, Offset = offset_of(lane);

    logic [63:0] lane_q, block_q, right, theta, chi;

    assign right = parities[(X+1)%5];
    assign theta = lane_q ^ parities[(X+4)%5] ^ {right[62:0], right[63]};
    assign moved[Y+5*((2*X+3*Y)%5)] = theta << Offset | theta >> (64 - Offset) % 64;
    assign chi = moved[lane] ^ ~moved[(X+1)%5+5*Y] & moved[(X+2)%5+5*Y];

    always_ff @(posedge clk_i) begin
      if (clear_i) lane_q <= '0;
      else if (permute_i) lane_q <= chi ^ block_q ^ (lane == 0 ? iota : '0);
      if (empty_i || lane >= Rate) block_q <= '0;
      else if (absorb_i[lane%Rate]) block_q <= word_i;
    end
  end

  for (genvar lane = 0; lane < Rate; lane++) begin : g_copy
    logic [63:0] lane_q;

    always_ff @(posedge clk_i) if (copy_i) lane_q <= g_lane[lane].lane_q;
  end

  // The numbers from Rate on repeat lanes 16 to 20, which makes the smallest multiplexer.
  for (genvar lane = 0; lane < 32; lane++) begin : g_readable
    assign readable[lane] = g_copy[lane < 16 ? lane : lane % 8 < 4 ? 16 + lane % 4 : 20].lane_q;
  end

  always_ff @(posedge clk_i) word_o <= readable[squeeze_i];
endmodule
