/* One or two Keccak-f[1600] permutations, with AVX-512VL. Even one is faster than in general
 * registers, on Intel's cores and on Zen 5. */
#define V(n) %xmm##n
#define BROADCAST 1to2
#include "avx512.inc"

begin_function keccak_f1600
  .irp index, KECCAK_LANES
    vmovq 8 * \index(%rdi), %xmm\index
  .endr
  all_rounds
  .irp index, KECCAK_LANES
    vmovq %xmm\index, 8 * \index(%rdi)
  .endr
end_function keccak_f1600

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
