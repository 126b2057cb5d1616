// Joins beats of 1 to 16 nibbles into 64-bit words, and XORs those into the memory.
module kem_packer (
  input  logic           clk_i,
  input  logic           clear_i,
  input  kem_pkg::wipe_t wipe_i,
  output logic           occupied_o,
  input  logic [12:0]    target_i,    // the first byte. It is taken with clear_i.
  input  logic [ 4:0]    width_i,
  input  logic           compares_i,  // write zeros instead
  input  logic           valid_i,
  input  logic           last_i,
  input  logic [63:0]    bits_i,      // zero above the width, and unless valid
  output logic [ 9:0]    read_address_o,
  input  logic [63:0]    memory_i,    // one cycle later
  output logic           write_o,
  output logic [ 9:0]    write_address_o,
  output logic [63:0]    word_o,
  output logic           stores_o,    // the write is not the eraser's
  output logic           differs_o,   // and the memory held another word
  output logic           done_o       // the last word is being written
);
  logic [3:0] fill_q;  // the nibbles of the current word that are taken
  logic [1:0] fill_q1;
  logic [4:0] filled;
  logic ending_q, completes;
  logic [2:1] completes_q, ends_q;
  logic [15:0] wrapped_q1, wrapped_q2;  // nibbles that belong to the next word
  logic [63:0] coarse_q1, rotated_q2, gathered_q, old_q2, current, next, sum, sum_q3;
  logic [9:0] address_q1, address_q2;

  // After the last beat, one more cycle writes what is left.
  assign filled    = {1'b0, fill_q} + width_i;
  assign completes = valid_i && filled[4] || ending_q && fill_q != 0;

  function automatic logic [63:0] rotated(input logic [63:0] word, input logic [5:0] bits);
    rotated = 64'({word, word} << bits >> 64);
  endfunction

  for (genvar nibble = 0; nibble < 16; nibble++) begin : g_nibble
    assign current[4*nibble+:4] = wrapped_q2[nibble] ? '0 : rotated_q2[4*nibble+:4];
    assign next[4*nibble+:4]    = wrapped_q2[nibble] ? rotated_q2[4*nibble+:4] : '0;
  end

  assign sum        = old_q2 ^ (gathered_q | current);
  assign occupied_o = completes_q[2];
  assign differs_o  = stores_o && sum_q3 != 0;

  always_ff @(posedge clk_i) begin
    if (valid_i) fill_q <= filled[3:0];
    read_address_o <= read_address_o + 10'(completes);
    ending_q       <= valid_i && last_i;
    completes_q    <= {completes_q[1], completes};
    ends_q         <= {ends_q[1], ending_q};
    fill_q1        <= fill_q[1:0];
    {address_q2, address_q1} <= {address_q1, read_address_o};
    {wrapped_q2, wrapped_q1} <= {wrapped_q1, ~(16'hFFFF << fill_q)};
    coarse_q1       <= rotated(bits_i, {fill_q[3:2], 4'b0});
    rotated_q2      <= rotated(coarse_q1, {2'b0, fill_q1, 2'b0});
    old_q2          <= memory_i;
    gathered_q      <= completes_q[2] ? next : gathered_q | current;
    sum_q3          <= sum;
    word_o          <= completes_q[2] && !compares_i ? sum : '0;
    stores_o        <= completes_q[2];
    write_o         <= wipe_i.active || completes_q[2];
    write_address_o <= completes_q[2] ? address_q2 : wipe_i.address;
    done_o          <= ends_q[2];
    if (clear_i) begin
      {read_address_o, fill_q} <= {target_i, 1'b0};
      {ending_q, completes_q, ends_q, gathered_q} <= '0;
    end
  end
endmodule
