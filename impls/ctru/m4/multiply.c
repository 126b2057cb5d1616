/* Schoolbook multiplication of blocks, with one reduction for each coefficient. */
#include "ring.h"

void blocks_multiply(pair *a, const pair *b, int first, int count, const prime *field)
{
  const modulus m = field->m;
  const parked end = park((uintptr_t)(a + count * E)), to_b = park((uintptr_t)b - (uintptr_t)a);
  parked gammas = park((uintptr_t)&field->gammas[first]);
  do {
    b = (const pair *)((uintptr_t)a + fetch(to_b));
    const uint32_t *next = (const uint32_t *)fetch(gammas), gamma = *next++;
    ASSERT_BOUND(a, E, BOUND_NTT);
    ASSERT_BOUND(b, E, BOUND_NTT);
    pair left[E], right[E];
    UNROLL
    for (int s = 0; s < E; s++) {
      left[s] = a[s];
      right[s] = b[s];
    }
    gammas = park((uintptr_t)next);
    /* From the top down, each pair of b is used for the last time and then wraps round, since
     * x^D = gamma. That takes few enough registers. */
    UNROLL
    for (int t = E - 1; t >= 0; t--) {
      uint32_t even = smulbb(left[0], right[t]), odd = smuadx(left[0], right[t]);
      right[t] = t > 0 ? pair_times(right[t], gamma, m) : top_times(right[t], gamma, m);
      even = smlatt(left[E - 1], right[t], even);
      UNROLL
      for (int s = 1; s < E; s++) {
        const pair factor = right[s <= t ? t - s : t - s + E];
        even = smlatt(left[s - 1], factor, smlabb(left[s], factor, even));
        odd = smladx(left[s], factor, odd);
      }
      a[t] = tops(reduce(even, m), reduce(odd, m));
    }
    ASSERT_BOUND(a, E, BOUND_REDUCED);
    a += E;
    __asm__("" : "+r"(a)); /* or gcc keeps two copies of it */
  } while ((uintptr_t)a != fetch(end));
}
