/* Two block products that differ only in how they find a_i b_j + a_j b_i. */
#include <stdbool.h>

#include "alternatives.h"
#include "field.h"
#include "layout.h"

ALWAYS_INLINE void multiply(poly *product, const poly *left, const poly *right, bool karatsuba)
{
  ASSERT_BOUND(left, 1, BOUND_FIELD);
  const modulus q = modulus_of(&prime_q);
  for (int g = 0; g < GROUPS; g++) {
    vec a[D], b[D], diagonal[D], sums[2 * D];
    blocks_from_residues(a, &left->v[D * g]);
    blocks_from_residues(b, &right->v[D * g]);
    UNROLL
    for (int i = 0; i < D; i++) {
      b[i] = reduce(b[i], q);
      sums[2 * i] = diagonal[i] = mul(a[i], b[i], q);
      sums[2 * i + 1] = vec_set(0);
    }
    UNROLL
    for (int i = 0; i < D; i++) {
      UNROLL
      for (int j = i + 1; j < D; j++) {
        sums[i + j] += karatsuba ? mul(a[i] + a[j], b[i] + b[j], q) - diagonal[i] - diagonal[j]
                                 : mul(a[i], b[j], q) + mul(a[j], b[i], q);
      }
    }
    const factor gamma = factor_of(group_gamma(&prime_q, g), q);
    UNROLL
    for (int k = 0; k < D; k++) {
      sums[k] = reduce(k < D - 1 ? sums[k] + mul_by(sums[k + D], gamma, q) : sums[k], q);
    }
    residues_from_blocks(&product->v[D * g], sums);
  }
}

void poly_multiply_karatsuba(poly *product, const poly *a, const poly *b)
{
  multiply(product, a, b, true);
}

void poly_multiply_schoolbook(poly *product, const poly *a, const poly *b)
{
  multiply(product, a, b, false);
}
