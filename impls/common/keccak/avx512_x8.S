/* Eight Keccak-f[1600] permutations at once, on states that are in zmm0 to zmm24. */
#define V(n) %zmm##n
#define BROADCAST 1to8
#include "avx512.inc"

begin_function keccak_rounds_x8
.hidden keccak_rounds_x8
  all_rounds
end_function keccak_rounds_x8
