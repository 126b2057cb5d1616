/* With beta^3 = gamma, x^6 - gamma is the product of x^2 - beta omega^k for k = 0, 1, 2. */
#include "alternatives.h"
#include "field.h"
#include "layout.h"

#if N == 768
#include "cube_roots.h"

ALWAYS_INLINE vec for_group(const int16_t table[BLOCKS], int group)
{
  vec lanes;
  memcpy(&lanes, &table[LANES * group], sizeof lanes);
  return lanes;
}

vec quadratic_root(int group, int k)
{
  return for_group(quadratic_roots[k], group);
}

void quadratics_from_residues(poly *a)
{
  ASSERT_BOUND(a, 1, BOUND_NTT);
  const modulus q = modulus_of(&prime_q);
  for (int g = 0; g < GROUPS; g++) {
    vec *const out = &a->v[D * g], block[D];
    blocks_from_residues(block, out);
    UNROLL
    for (int i = 0; i < 2; i++) {
      const vec t1 = mul(block[2 + i], quadratic_root(g, 0), q);
      const vec t2 = mul(block[4 + i], for_group(beta_squared, g), q);
      const vec u = mul(t1 - t2, vec_set(MONTGOMERY_FORM(OMEGA)), q);
      out[i] = block[i] + t1 + t2;
      out[2 + i] = block[i] - t2 + u;
      out[4 + i] = block[i] - t1 - u;
    }
  }
}

void residues_from_quadratics(poly *a)
{
  ASSERT_BOUND(a, 1, BOUND_QUADRATIC_PRODUCT);
  const modulus q = modulus_of(&prime_q);
  for (int g = 0; g < GROUPS; g++) {
    vec *const in = &a->v[D * g], block[D];
    UNROLL
    for (int i = 0; i < 2; i++) {
      const vec u = mul(in[2 + i] - in[4 + i], vec_set(MONTGOMERY_FORM(OMEGA)), q);
      block[i] = mul(reduce(in[i], q) + in[2 + i] + in[4 + i], for_group(thirds[0], g), q);
      block[2 + i] = mul(in[i] - in[2 + i] - u, for_group(thirds[1], g), q);
      block[4 + i] = mul(in[i] - in[4 + i] + u, for_group(thirds[2], g), q);
    }
    residues_from_blocks(in, block);
  }
  ASSERT_BOUND(a, 1, BOUND_REDUCED);
}

void quadratics_multiply(poly *product, const poly *a, const poly *b)
{
  ASSERT_BOUND(a, 1, BOUND_FIELD + 2 * BOUND_REDUCED);
  ASSERT_BOUND(b, 1, BOUND_NTT + 2 * BOUND_REDUCED);
  const modulus q = modulus_of(&prime_q);
  for (int g = 0; g < GROUPS; g++) {
    UNROLL
    for (int k = 0; k < 3; k++) {
      const int at = D * g + 2 * k;
      const vec a0 = a->v[at], a1 = a->v[at + 1], b0 = b->v[at], b1 = b->v[at + 1];
      product->v[at] = mul(a0, b0, q) + mul(mul(a1, b1, q), quadratic_root(g, k), q);
      product->v[at + 1] = mul(a0, b1, q) + mul(a1, b0, q);
    }
  }
  ASSERT_BOUND(product, 1, BOUND_QUADRATIC_PRODUCT);
}
#endif
