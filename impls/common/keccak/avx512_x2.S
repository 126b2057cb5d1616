/* Two Keccak-f[1600] permutations at once, with AVX-512VL.
 *
 *   xmm0-24   the lanes, in order
 *   xmm25-29  the column parities
 *   xmm30     scratch
 *
 * 128-bit instructions have more execution ports than 512-bit ones, and keep the clock up. */
#include "x86.inc"

#define XOR3 0x96 /* a ^ b ^ c */
#define CHI 0xD2  /* a ^ (~b & c) */

.macro parity c, a0, a1, a2, a3, a4
  vmovdqa64 %xmm\a0, %xmm\c
  vpternlogq $(XOR3), %xmm\a2, %xmm\a1, %xmm\c
  vpternlogq $(XOR3), %xmm\a4, %xmm\a3, %xmm\c
.endm

.macro theta left, right, column:vararg
  vprolq $1, %xmm\right, %xmm30
  .irp a, \column
    vpternlogq $(XOR3), %xmm30, %xmm\left, %xmm\a
  .endr
.endm

/* Walk the cycle of pi backwards: each rotation writes the register that the last one read.
 * Two steps at a time, because clang nests macros only 20 deep. */
.macro rho_pi to, bits, via, more_bits, from, rest:vararg
  vprolq $(\bits), %xmm\via, %xmm\to
  vprolq $(\more_bits), %xmm\from, %xmm\via
  .ifnb \rest
    rho_pi \from, \rest
  .endif
.endm

/* One copy is enough. ~b & c ignores b where c is 0, and chi changes b only where c is 0, so a
 * lane may use its first neighbour after that has been updated. */
.macro chi a0, a1, a2, a3, a4
  vmovdqa64 %xmm\a0, %xmm30
  vpternlogq $(CHI), %xmm\a2, %xmm\a1, %xmm\a0
  vpternlogq $(CHI), %xmm\a4, %xmm\a3, %xmm\a2
  vpternlogq $(CHI), %xmm\a1, %xmm30, %xmm\a4
  vpternlogq $(CHI), %xmm\a3, %xmm\a2, %xmm\a1
  vpternlogq $(CHI), %xmm30, %xmm\a4, %xmm\a3
.endm

.macro all_rounds
  begin_rounds
  parity 25, 0, 5, 10, 15, 20
  parity 27, 2, 7, 12, 17, 22
  parity 29, 4, 9, 14, 19, 24
  parity 26, 1, 6, 11, 16, 21
  parity 28, 3, 8, 13, 18, 23
  theta 25, 27, 1, 6, 11, 16, 21
  theta 27, 29, 3, 8, 13, 18, 23
  theta 29, 26, 0, 5, 10, 15, 20
  theta 26, 28, 2, 7, 12, 17, 22
  theta 28, 25, 4, 9, 14, 19, 24
  rho_pi 30, KECCAK_PI_CYCLE
  vmovdqa64 %xmm30, %xmm10 /* the cycle starts at lane 1, which moves to lane 10 */
  chi 0, 1, 2, 3, 4
  vpxorq (%rax){1to2}, %xmm0, %xmm0
  chi 5, 6, 7, 8, 9
  chi 10, 11, 12, 13, 14
  chi 15, 16, 17, 18, 19
  chi 20, 21, 22, 23, 24
  end_rounds 1
.endm

begin_function keccak_f1600_x2
  nop /* by_vendor.S enters after this, so that its calls are not also counted as two-way ones */
.globl keccak_f1600_lanes
keccak_f1600_lanes:
  .irp index, KECCAK_LANES
    vmovq 8 * \index(%rdi), %xmm\index
    vmovhps 8 * \index(%rsi), %xmm\index, %xmm\index
  .endr
  all_rounds
  .irp index, KECCAK_LANES
    vmovq %xmm\index, 8 * \index(%rdi)
    vmovhps %xmm\index, 8 * \index(%rsi)
  .endr
end_function keccak_f1600_x2
