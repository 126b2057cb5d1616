/* Schoolbook multiplication of blocks, two products to an instruction, with one reduction for each
 * coefficient. Each pair of lanes works on one block; see layout.h. */
#include "field.h"
#include "layout.h"
#include "poly.h"

#define PAIRS (D / 2)

/* Interleave two vectors of 32-bit sums, each divided by R modulo p.
 * Out: |r| <= |sum| / R + p/2 */
ALWAYS_INLINE vec reduce_wide(vec even, vec odd, modulus m)
{
  vec low, high;
  transpose_pairs(&low, &high, even, odd);
  return high - vec_mulhi(vec_mullo(low, m.p_inverse), m.p);
}

ALWAYS_INLINE void multiply_blocks(vec *product, const vec *a, const vec *b, factor gamma,
                                   modulus m)
{
  static const uint8_t swap[16] = {2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14, 15, 12, 13};
  /* right[PAIRS + u] is (b_2u, b_2u+1), and x^D = gamma gives meaning to u < 0. */
  vec left[PAIRS], right[2 * PAIRS];
  UNROLL
  for (int s = 0; s < PAIRS; s++) {
    left[s] = a[s];
    right[PAIRS + s] = b[s];
    right[s] = mul_by(b[s], gamma, m);
  }
  UNROLL
  for (int t = 0; t < PAIRS; t++) {
    vec even = vec_set(0), odd = vec_set(0);
    UNROLL
    for (int s = 0; s < PAIRS; s++) {
      const vec *const u = &right[PAIRS + t - s];
      const vec swapped = vec_shuffle_bytes(left[s], vec_repeat_chunk(swap));
      even = VEC_BINARY(add_epi32, even, vec_dot_pairs(left[s], vec_blend_pairs(u[0], u[-1])));
      odd = VEC_BINARY(add_epi32, odd, vec_dot_pairs(swapped, u[0]));
    }
    product[t] = reduce_wide(even, odd, m);
  }
}

void poly_multiply(poly *product, const poly *a, const poly *b, const prime *field)
{
  ASSERT_BOUND(a, 1, BOUND_FIELD);
  ASSERT_BOUND(b, 1, BOUND_NTT);
  const modulus m = modulus_of(field);
  for (int g = 0; g < GROUPS; g++) {
    const factor gamma = field->lanes_forward[g][LANE_LAYERS - 1];
    const int even = D * g, odd = even + PAIRS;
    multiply_blocks(&product->v[even], &a->v[even], &b->v[even], gamma, m);
    multiply_blocks(&product->v[odd], &a->v[odd], &b->v[odd], factor_of(-gamma.value, m), m);
  }
  ASSERT_BOUND(product, 1, BOUND_PRODUCT);
}
