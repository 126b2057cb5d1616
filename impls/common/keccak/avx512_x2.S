/* Two Keccak-f[1600] permutations at once, with AVX-512VL. */
#include "avx512_rounds.inc"

begin_function keccak_f1600_x2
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
