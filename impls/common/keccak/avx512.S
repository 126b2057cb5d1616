/* Keccak-f[1600] with AVX-512VL. */
#include "avx512_rounds.inc"

begin_function keccak_f1600
  .irp index, KECCAK_LANES
    vmovq 8 * \index(%rdi), %xmm\index
  .endr
  all_rounds
  .irp index, KECCAK_LANES
    vmovq %xmm\index, 8 * \index(%rdi)
  .endr
end_function keccak_f1600
