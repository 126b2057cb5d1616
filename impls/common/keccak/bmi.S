/* Keccak-f[1600] in general registers, with andn (BMI1) and rorx (BMI2).
 *
 * The state moves between the caller's array and the stack, one way in each round. The last plane
 * of a round also stays in registers, where it starts the next round's column parities. */
#include "x86.inc"

/* Both pointers aim at the middle of a state, so that every displacement fits in one byte. */
#define BIAS 96
#define LANE(index, state) (8 * (index) - BIAS)(state)
#define STATE %rdi
#define OTHER %rsi
#define STATE_BYTES 200

#define B0 %r8 /* B: the plane that enters chi, or the column parities */
#define B1 %r9
#define B2 %r10
#define B3 %r11
#define B4 %r12
#define D0 %rbx /* D: what theta adds to each column */
#define D1 %rbp
#define D2 %r13
#define D3 %r14
#define D4 %r15
#define T %rcx

.macro add_column parity, x, in
  .irp y, 0, 1, 2, 3
    xor LANE(\x + 5 * \y, \in), \parity
  .endr
.endm

.macro theta_effect d, left, right
  rorx $63, \right, \d
  xor \left, \d
.endm

.macro rotate b, bits
  .if \bits
    rorx $(64 - \bits), \b, \b
  .endif
.endm

.macro theta_rho b, d, in, source, bits
  mov LANE(\source, \in), \b
  xor \d, \b
  rotate \b, \bits
.endm

.macro chi result, b0, b1, b2, out, index
  andn \b2, \b1, \result
  xor \b0, \result
  .if (\index) == 0
    xor ROUND_OFFSET(%rax), \result
  .endif
  mov \result, LANE(\index, \out)
.endm

/* Make plane y. Its lanes come from the columns of d0 to d4. */
.macro plane out, in, y, d0, d1, d2, d3, d4, s0, s1, s2, s3, s4, r0, r1, r2, r3, r4
  theta_rho B0, \d0, \in, \s0, \r0
  theta_rho B1, \d1, \in, \s1, \r1
  theta_rho B2, \d2, \in, \s2, \r2
  theta_rho B3, \d3, \in, \s3, \r3
  theta_rho B4, \d4, \in, \s4, \r4
  chi T, B0, B1, B2, \out, (5*\y)
  chi T, B1, B2, B3, \out, (5*\y+1)
  chi T, B2, B3, B4, \out, (5*\y+2)
  chi T, B3, B4, B0, \out, (5*\y+3)
  chi T, B4, B0, B1, \out, (5*\y+4)
.endm

.macro theta_rho_in_place d, in, source, bits
  xor LANE(\source, \in), \d
  rotate \d, \bits
.endm

/* Nothing needs D after plane 4, so its lanes are built there and chi leaves them in B. */
.macro last_plane out, in, s0, s1, s2, s3, s4, r0, r1, r2, r3, r4
  theta_rho_in_place D2, \in, \s0, \r0
  theta_rho_in_place D3, \in, \s1, \r1
  theta_rho_in_place D4, \in, \s2, \r2
  theta_rho_in_place D0, \in, \s3, \r3
  theta_rho_in_place D1, \in, \s4, \r4
  chi B0, D2, D3, D4, \out, 20
  chi B1, D3, D4, D0, \out, 21
  chi B2, D4, D0, D1, \out, 22
  chi B3, D0, D1, D2, \out, 23
  chi B4, D1, D2, D3, \out, 24
.endm

.macro round out, in, offset
  .set ROUND_OFFSET, \offset
  add_column B0, 0, \in
  add_column B1, 1, \in
  add_column B2, 2, \in
  add_column B3, 3, \in
  add_column B4, 4, \in
  theta_effect D0, B4, B1
  theta_effect D1, B0, B2
  theta_effect D2, B1, B3
  theta_effect D3, B2, B4
  theta_effect D4, B3, B0
  plane \out, \in, 0, D0, D1, D2, D3, D4, KECCAK_SOURCES_0, KECCAK_ROTATIONS_0
  plane \out, \in, 1, D3, D4, D0, D1, D2, KECCAK_SOURCES_1, KECCAK_ROTATIONS_1
  plane \out, \in, 2, D1, D2, D3, D4, D0, KECCAK_SOURCES_2, KECCAK_ROTATIONS_2
  plane \out, \in, 3, D4, D0, D1, D2, D3, KECCAK_SOURCES_3, KECCAK_ROTATIONS_3
  last_plane \out, \in, KECCAK_SOURCES_4, KECCAK_ROTATIONS_4
.endm

begin_function keccak_f1600
  .irp saved, %rbx, %rbp, %r12, %r13, %r14, %r15
    push \saved
  .endr
  sub $(STATE_BYTES), %rsp
  add $(BIAS), STATE
  lea BIAS(%rsp), OTHER
  mov LANE(20, STATE), B0
  mov LANE(21, STATE), B1
  mov LANE(22, STATE), B2
  mov LANE(23, STATE), B3
  mov LANE(24, STATE), B4

  begin_rounds
  round OTHER, STATE, 0
  round STATE, OTHER, 8
  end_rounds 2

  add $(STATE_BYTES), %rsp
  .irp saved, %r15, %r14, %r13, %r12, %rbp, %rbx
    pop \saved
  .endr
end_function keccak_f1600
