/* Bernstein and Yang, "Fast constant-time gcd computation and modular inversion" (2019).
 * f and g are the modulus and the block with their coefficients reversed. v and r follow them. */
#include "alternatives.h"
#include "field.h"
#include "layout.h"

ALWAYS_INLINE void swap_if(vec *a, vec *b, vec mask)
{
  const vec difference = mask & (*a ^ *b);
  *a ^= difference;
  *b ^= difference;
}

/* Returns 1 if a lane has no inverse.
 * In:  any a
 * Out: |a| <= BOUND_REDUCED */
ALWAYS_INLINE uint32_t invert_block(vec a[D], vec gamma, modulus q)
{
  vec f[D + 1], g[D + 1], v[D + 1], r[D + 1], delta = vec_set(1);
  for (int i = 0; i <= D; i++) {
    f[i] = v[i] = r[i] = vec_set(0);
    g[i] = i < D ? reduce(a[D - 1 - i], q) : vec_set(0);
  }
  f[0] = r[0] = vec_set(MONTGOMERY_FORM(1));
  f[D] = -gamma;

  for (int step = 0; step < 2 * D - 1; step++) {
    const vec swap = vec_sign(-delta) & vec_sign(-vec_abs(reduce(g[0], q)));
    delta = (delta ^ swap) - swap + vec_set(1);
    UNROLL
    for (int i = D; i >= 0; i--) {
      v[i] = i > 0 ? v[i - 1] : vec_set(0);
      swap_if(&f[i], &g[i], swap);
      swap_if(&v[i], &r[i], swap);
    }
    const factor f0 = factor_of(f[0], q), g0 = factor_of(g[0], q);
    UNROLL
    for (int i = 0; i <= D; i++) {
      g[i] = i < D ? mul_by(g[i + 1], f0, q) - mul_by(f[i + 1], g0, q) : vec_set(0);
      r[i] = mul_by(r[i], f0, q) - mul_by(v[i], g0, q);
    }
    ASSERT_BOUND(g, D + 1, BOUND_FIELD);
    ASSERT_BOUND(r, D + 1, BOUND_FIELD);
  }

  const vec reciprocal = fermat_inverse(reduce(f[0], q), q);
  for (int i = 0; i < D; i++) {
    a[i] = mul(v[D - 1 - i], reciprocal, q);
  }
  return vec_any_zero(vec_sign(vec_abs(delta) - vec_set(1))); /* the gcd has degree delta / 2 */
}

uint32_t poly_invert_divsteps(poly *a)
{
  const modulus q = modulus_of(&prime_q);
  uint32_t singular = 0;
  for (int g = 0; g < GROUPS; g++) {
    vec block[D];
    blocks_from_residues(block, &a->v[D * g]);
    singular |= invert_block(block, group_gamma(&prime_q, g), q);
    residues_from_blocks(&a->v[D * g], block);
  }
  ASSERT_BOUND(a, 1, BOUND_REDUCED);
  return singular ^ 1;
}
