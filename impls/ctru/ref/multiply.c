#include "field.h"
#include "layout.h"
#include "poly.h"

/* sum / R modulo p.
 * Out: |r| <= |sum| / R + p/2 */
ALWAYS_INLINE vec reduce_wide(int32_t sum, modulus m)
{
  return (vec)(sum >> 16) - vec_mulhi(vec_mullo((vec)sum, m.p_inverse), m.p);
}

/* Schoolbook multiplication, with one reduction for each coefficient. */
void poly_multiply(poly *product, const poly *a, const poly *b, const prime *field)
{
  ASSERT_BOUND(a, 1, BOUND_FIELD);
  ASSERT_BOUND(b, 1, BOUND_NTT);
  const modulus m = modulus_of(field);
  for (int block = 0; block < BLOCKS; block++) {
    const factor gamma = factor_of(group_gamma(field, block), m);
    vec left[D], right[2 * D]; /* right[D + j] is b_j, and x^D = gamma gives meaning to j < 0 */
    UNROLL
    for (int i = 0; i < D; i++) {
      left[i] = a->v[D * block + i];
      right[D + i] = b->v[D * block + i];
      right[i] = mul_by(right[D + i], gamma, m);
    }
    UNROLL
    for (int k = 0; k < D; k++) {
      int32_t sum = 0;
      UNROLL
      for (int i = 0; i < D; i++) {
        sum += (int32_t)left[i] * right[D + k - i];
      }
      product->v[D * block + k] = reduce_wide(sum, m);
    }
  }
  ASSERT_BOUND(product, 1, BOUND_PRODUCT);
}
