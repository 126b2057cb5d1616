/* Four Keccak-f[1600] permutations at once, on states that are in ymm0 to ymm24. */
#define V(n) %ymm##n
#define BROADCAST 1to4
#include "avx512.inc"

begin_function keccak_rounds_x4
.hidden keccak_rounds_x4
  all_rounds
end_function keccak_rounds_x4
