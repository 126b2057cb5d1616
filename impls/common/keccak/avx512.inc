/* The rounds of Keccak-f[1600] with AVX-512VL, on the lanes in vector registers 0 to 24, in order.
 * They change the other vector registers, %rax and %rdx. The file that includes this defines V(n),
 * a register of its width, and BROADCAST, which spreads a word over one.
 *
 * all_rounds is the one place that chooses by the processor. Intel's cores are limited by their
 * ports, so they get the round with the fewest instructions, which is below. It has the column
 * parities in registers 25 to 29. AMD's get the round of avx512_zen.inc. */
#include "x86.inc"

#define XOR3 0x96 /* a ^ b ^ c */
#define CHI 0xD2  /* a ^ (~b & c) */

/* The compiler's run-time library reads this when the program starts, for __builtin_cpu_is(). */
#define VENDOR __cpu_model(%rip)
#define INTEL 1

/* These take the numbers of registers, with the result first. */
.macro copy result, a
  .if \result != \a
    vmovdqa64 V(\a), V(\result)
  .endif
.endm

.macro rotate result, a, bits
  vprolq $(\bits), V(\a), V(\result)
.endm

.macro xor2 result, a, b
  vpxorq V(\b), V(\a), V(\result)
.endm

.macro ternary table, result, a, b, c
  copy \result, \a
  vpternlogq $(\table), V(\c), V(\b), V(\result)
.endm

.macro xor3 operands:vararg
  ternary XOR3, \operands
.endm

.macro iota result, a
  vpxorq (%rax){BROADCAST}, V(\a), V(\result)
.endm

.macro parity c, a0, a1, a2, a3, a4
  xor3 \c, \a0, \a1, \a2
  xor3 \c, \c, \a3, \a4
.endm

.macro all_parities
  parity 25, 0, 5, 10, 15, 20
  parity 27, 2, 7, 12, 17, 22
  parity 29, 4, 9, 14, 19, 24
  parity 26, 1, 6, 11, 16, 21
  parity 28, 3, 8, 13, 18, 23
.endm

.macro theta left, right, column:vararg
  rotate 30, \right, 1
  .irp lane, \column
    xor3 \lane, \lane, \left, 30
  .endr
.endm

/* Walk the cycle of pi backwards: each rotation writes the register that the last one read.
 * Three steps at a time, because clang nests macros only 20 deep. */
.macro rho_pi to, bits1, first, bits2, second, bits3, third, rest:vararg
  rotate \to, \first, \bits1
  rotate \first, \second, \bits2
  rotate \second, \third, \bits3
  .ifnb \rest
    rho_pi \third, \rest
  .endif
.endm

/* One copy is enough. ~b & c ignores b where c is 0, and chi changes b only where c is 0, so a
 * lane may use its first neighbour after that has been updated. */
.macro chi a0, a1, a2, a3, a4
  copy 30, \a0
  ternary CHI, \a0, \a0, \a1, \a2
  ternary CHI, \a2, \a2, \a3, \a4
  ternary CHI, \a4, \a4, 30, \a1
  ternary CHI, \a1, \a1, \a2, \a3
  ternary CHI, \a3, \a3, \a4, 30
.endm

.macro shortest_round
  all_parities
  theta 25, 27, 1, 6, 11, 16, 21
  theta 27, 29, 3, 8, 13, 18, 23
  theta 29, 26, 0, 5, 10, 15, 20
  theta 26, 28, 2, 7, 12, 17, 22
  theta 28, 25, 4, 9, 14, 19, 24
  rho_pi 30, KECCAK_PI_CYCLE
  copy 10, 30 /* the cycle starts at lane 1, which moves to lane 10 */
  chi 0, 1, 2, 3, 4
  iota 0, 0
  chi 5, 6, 7, 8, 9
  chi 10, 11, 12, 13, 14
  chi 15, 16, 17, 18, 19
  chi 20, 21, 22, 23, 24
.endm

#include "avx512_zen.inc"

.macro all_rounds
  cmpl $(INTEL), VENDOR
  jne 2f
  begin_rounds
  shortest_round
  end_rounds 1
  jmp 3f
2:
  all_parities
  begin_rounds
  zen_round
  end_rounds 1
3:
.endm
