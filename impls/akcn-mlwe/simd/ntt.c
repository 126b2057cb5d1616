/* Transforms and products in vectors. poly.h states their bounds. */
#include "ntt.h"

#include "seven_layers.h"

/* From Q, the bound after layers 0 to 4 is 11973, 16516, 21325, 26416 and 31806. Layer 5 reduces
 * what it does not multiply, and then come 9546, 13947 and 18606. */
ALWAYS_INLINE int forward_reduces(int layer)
{
  return layer == 5;
}

/* From Q / 2, three layers fit in 16 bits. From 3 Q / 4 only two do. So the sums of layers 5 and 3
 * are reduced, and the sums of sums of layer 1. */
ALWAYS_INLINE int inverse_reduces(int layer, int first)
{
  return layer == 5 || layer == 3 ? !(first & 16) : layer == 1 && first < 32;
}

void poly_ntt(poly *a)
{
  forward(a, 8);
}

void poly_ntt_seven(poly *a)
{
  forward(a, 7);
}

void poly_inverse_ntt(poly *a)
{
  inverse(a, 8, INVERSE_FACTOR_8);
}

void poly_inverse_ntt_seven(poly *a)
{
  inverse(a, 7, INVERSE_FACTOR_7);
}

void poly_shrink(poly *a)
{
  for (int i = 0; i < VECTORS; i++) {
    vec_store(a, i, centre(vec_load(a->c, i)));
  }
}

/* Each product is at most 6591. */
void poly_inner_product(poly *sum, const poly *a, const poly *b, int count)
{
  ASSERT_BOUND(a, (size_t)count, 8191);
  ASSERT_BOUND(b, (size_t)count, BOUND_NTT);
  for (int i = 0; i < VECTORS; i++) {
    vec total = times(vec_load(a[0].c, i), factor_of(vec_load(b[0].c, i)));
    for (int k = 1; k < count; k++) {
      total = vec_add(total, times(vec_load(a[k].c, i), factor_of(vec_load(b[k].c, i))));
    }
    vec_store(sum, i, centre(total));
  }
}

/* After seven layers, one vector has the constants of some residues, and the next their X terms. */
ALWAYS_INLINE void multiply_residues(poly *product, const poly *a, const poly *b, int karatsuba)
{
  ASSERT_BOUND(a->c, N, Q);
  ASSERT_BOUND(b->c, N, Q);
  for (int i = 0; i < PAIRS; i++) {
    const vec a0 = vec_load(a->c, 2 * i), a1 = vec_load(a->c, 2 * i + 1);
    const factor b0 = factor_of(vec_load(b->c, 2 * i)), b1 = factor_of(vec_load(b->c, 2 * i + 1));
    const vec low = times(a0, b0), high = times(a1, b1);
    const factor b_sum = {vec_add(b0.value, b1.value), vec_add(b0.twisted, b1.twisted)};
    const vec middle = karatsuba ? vec_sub(times(vec_add(a0, a1), b_sum), vec_add(low, high))
                                 : vec_add(times(a0, b1), times(a1, b0));
    vec_store(product, 2 * i, centre(vec_add(low, times(high, twiddle(akcn_moduli, i)))));
    vec_store(product, 2 * i + 1, centre(middle));
  }
}

void poly_multiply_schoolbook(poly *product, const poly *a, const poly *b)
{
  multiply_residues(product, a, b, 0);
}

void poly_multiply_karatsuba(poly *product, const poly *a, const poly *b)
{
  multiply_residues(product, a, b, 1);
}

int residue_position(int residue, int degree)
{
  return residue + (residue & -VEC_LANES) + VEC_LANES * degree;
}
