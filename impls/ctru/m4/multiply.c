/* Schoolbook multiplication of blocks, with one reduction for each coefficient. */
#include "block.h"

void blocks_multiply(pair *a, const pair *b, int first, int count, const prime *field)
{
  const modulus m = field->m;
  const uint32_t *gamma = &field->gammas[first];
  for (const pair *const end = a + count * E; a != end; a += E, b += E) {
    ASSERT_BOUND(a, E, BOUND_NTT);
    ASSERT_BOUND(b, E, BOUND_NTT);
    const extended_block right = extend(b, *gamma++, m);
    pair left[E];
    UNROLL
    for (int s = 0; s < E; s++) {
      left[s] = a[s];
    }
    UNROLL
    for (int t = 0; t < E; t++) {
      uint32_t even = smuad(left[0], right.falling[E + t]);
      uint32_t odd = smuadx(left[0], right.rising[E + t]);
      UNROLL
      for (int s = 1; s < E; s++) {
        even = smlad(left[s], right.falling[E + t - s], even);
        odd = smladx(left[s], right.rising[E + t - s], odd);
      }
      a[t] = tops(reduce(even, m), reduce(odd, m));
    }
    ASSERT_BOUND(a, E, BOUND_REDUCED);
  }
}
