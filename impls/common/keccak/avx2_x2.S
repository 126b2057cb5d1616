/* Two Keccak-f[1600] permutations at once, with AVX2.
 *
 * 128 bits hold one lane of both states. So that the upper halves of the registers work too,
 * planes 0 and 1 are made together, and so are planes 2 and 3. Lane x of plane y comes from column
 * x + 3y, so the two halves always need the theta effects of columns three apart.
 *
 *   ymm0-4    B: the planes that enter chi
 *   ymm5-9    D: the theta effects of columns c (low half) and c + 3 (high half)
 *   ymm10-14  P: the parity of column c is the XOR of the two halves
 *   ymm15     scratch */
#include "x86.inc"

/* The states move between two buffers on the stack. Planes that are made together interleave. */
#define SLOT(index) (160 * ((index) / 10) + 32 * ((index) % 5) + 16 * ((index) / 5 % 2))
#define BUFFER_BYTES 480
#define EVEN %rcx
#define ODD %r8

/* Fold the parities of columns c and c + 3 into the halves of b. */
.macro fold_parities b, p, p3
  vperm2i128 $0x21, %ymm\p3, %ymm\p, %ymm15
  vpblendd $0xF0, %ymm\p3, %ymm\p, %ymm\b
  vpxor %ymm15, %ymm\b, %ymm\b
.endm

.macro theta_effect d, left, right
  vpsrlq $63, %ymm\right, %ymm15
  vpaddq %ymm\right, %ymm\right, %ymm\d
  vpxor %ymm\left, %ymm15, %ymm15
  vpxor %ymm15, %ymm\d, %ymm\d
.endm

.macro theta_rho b, d, in, source, bits
  vpxor SLOT(\source)(\in), %xmm\d, %xmm\b
  vpsrlq $(64 - \bits), %xmm\b, %xmm15
  vpsllq $(\bits), %xmm\b, %xmm\b
  vpor %xmm15, %xmm\b, %xmm\b
.endm

.macro chi p, b0, b1, b2, out, index
  vpandn %xmm\b2, %xmm\b1, %xmm\p
  vpxor %xmm\b0, %xmm\p, %xmm\p
  vmovdqa %xmm\p, SLOT(\index)(\out)
.endm

/* Plane 4 has no partner. It comes first, and starts the parities. */
.macro single_plane out, in, s0, s1, s2, s3, s4, r0, r1, r2, r3, r4
  theta_rho 0, 7, \in, \s0, \r0
  theta_rho 1, 8, \in, \s1, \r1
  theta_rho 2, 9, \in, \s2, \r2
  theta_rho 3, 5, \in, \s3, \r3
  theta_rho 4, 6, \in, \s4, \r4
  chi 10, 0, 1, 2, \out, 20
  chi 11, 1, 2, 3, \out, 21
  chi 12, 2, 3, 4, \out, 22
  chi 13, 3, 4, 0, \out, 23
  chi 14, 4, 0, 1, \out, 24
.endm

.macro theta_rho_pair b, d, in, low, high, low_bits, high_bits
  .ifndef .Lshifts_\low
    .pushsection .rodata.keccak_f1600_x2, "a", @progbits
    .balign 32
.Lshifts_\low:
    .quad \low_bits, \low_bits, \high_bits, \high_bits
    .quad 64 - \low_bits, 64 - \low_bits, 64 - \high_bits, 64 - \high_bits
    .popsection
  .endif
  vmovdqa SLOT(\low)(\in), %xmm\b
  vinserti128 $1, SLOT(\high)(\in), %ymm\b, %ymm\b
  vpxor %ymm\d, %ymm\b, %ymm\b
  vpsrlvq .Lshifts_\low + 32(%rip), %ymm\b, %ymm15
  vpsllvq .Lshifts_\low(%rip), %ymm\b, %ymm\b
  vpor %ymm15, %ymm\b, %ymm\b
.endm

.macro chi_pair p, b0, b1, b2, out, index
  vpandn %ymm\b2, %ymm\b1, %ymm15
  vpxor %ymm\b0, %ymm15, %ymm15
  .if (\index) == 0 /* iota; lane 0 comes last, when B3 is free */
    vmovddup ROUND_OFFSET(%rax), %xmm3
    vpxor %ymm3, %ymm15, %ymm15
  .endif
  vmovdqa %ymm15, SLOT(\index)(\out)
  vpxor %ymm15, %ymm\p, %ymm\p
.endm

/* Make planes y and y + 1, from sources s and t with rotations q and r. */
.macro plane_pair out, in, y, d0, d1, d2, d3, d4, s0, s1, s2, s3, s4, t0, t1, t2, t3, t4, \
                  q0, q1, q2, q3, q4, r0, r1, r2, r3, r4
  theta_rho_pair 1, \d1, \in, \s1, \t1, \q1, \r1
  theta_rho_pair 2, \d2, \in, \s2, \t2, \q2, \r2
  theta_rho_pair 3, \d3, \in, \s3, \t3, \q3, \r3
  theta_rho_pair 4, \d4, \in, \s4, \t4, \q4, \r4
  theta_rho_pair 0, \d0, \in, \s0, \t0, \q0, \r0
  chi_pair 11, 1, 2, 3, \out, (5*\y+1)
  chi_pair 12, 2, 3, 4, \out, (5*\y+2)
  chi_pair 13, 3, 4, 0, \out, (5*\y+3)
  chi_pair 14, 4, 0, 1, \out, (5*\y+4)
  chi_pair 10, 0, 1, 2, \out, (5*\y)
.endm

.macro round out, in, offset
  .set ROUND_OFFSET, \offset
  fold_parities 1, 11, 14
  fold_parities 3, 13, 11
  fold_parities 2, 12, 10
  fold_parities 4, 14, 12
  fold_parities 0, 10, 13
  theta_effect 7, 1, 3
  theta_effect 8, 2, 4
  theta_effect 9, 3, 0
  theta_effect 5, 4, 1
  theta_effect 6, 0, 2
  single_plane \out, \in, KECCAK_SOURCES_4, KECCAK_ROTATIONS_4
  plane_pair \out, \in, 0, 5, 6, 7, 8, 9, KECCAK_SOURCES_0, KECCAK_SOURCES_1, \
             KECCAK_ROTATIONS_0, KECCAK_ROTATIONS_1
  plane_pair \out, \in, 2, 6, 7, 8, 9, 5, KECCAK_SOURCES_2, KECCAK_SOURCES_3, \
             KECCAK_ROTATIONS_2, KECCAK_ROTATIONS_3
.endm

.macro load_column p, x
  vpxor %xmm\p, %xmm\p, %xmm\p
  .irp y, 0, 5, 10, 15, 20
    vmovq 8 * (\x + \y)(%rdi), %xmm0
    vmovhps 8 * (\x + \y)(%rsi), %xmm0, %xmm0
    vmovdqa %xmm0, SLOT(\x + \y)(EVEN)
    vpxor %xmm0, %xmm\p, %xmm\p
  .endr
.endm

begin_function keccak_f1600_x2
  push %rbp
  mov %rsp, %rbp
  sub $(2 * BUFFER_BYTES), %rsp
  and $-32, %rsp
  mov %rsp, EVEN
  lea BUFFER_BYTES(%rsp), ODD
  load_column 10, 0
  load_column 11, 1
  load_column 12, 2
  load_column 13, 3
  load_column 14, 4

  begin_rounds
  round ODD, EVEN, 0
  round EVEN, ODD, 8
  end_rounds 2

  .irp index, KECCAK_LANES
    vmovdqa SLOT(\index)(EVEN), %xmm0
    vmovq %xmm0, 8 * \index(%rdi)
    vmovhps %xmm0, 8 * \index(%rsi)
  .endr
  vzeroupper
  leave
end_function keccak_f1600_x2
