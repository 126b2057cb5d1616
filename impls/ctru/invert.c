/* Inversion by norms. Each lane holds one block, a polynomial modulo x^D - gamma.
 *
 * a(x) a(-x) has only even powers, so it lies in a ring of half the degree, with the same gamma.
 * Repeating that ends in one number for each block, and one power inverts all of those.
 * Values count as being in Montgomery form. tools/bounds.py shows that no sum overflows. */
#include "invert.h"

#include "ct.h"
#include "field.h"
#include "layout.h"

#define E (D / 2)

/* norm(x^2) = a(x) a(-x), where a has `degree` coefficients. Odd terms cancel, so coefficient k
 * sums (-1)^i a_i a_j over i + j = 2k, and gamma times that over i + j = 2k + degree. */
ALWAYS_INLINE void norm_of(vec *norm, const vec *a, int degree, factor gamma, modulus q)
{
  vec sums[D];
  UNROLL
  for (int k = 0; k < degree; k++) {
    vec pairs = vec_set(0);
    UNROLL
    for (int i = 0; i < k; i++) {
      if (2 * k - i < degree) {
        const vec term = mul(a[i], a[2 * k - i], q);
        pairs = i % 2 ? pairs - term : pairs + term;
      }
    }
    const vec square = mul(a[k], a[k], q);
    sums[k] = k % 2 ? pairs + pairs - square : pairs + pairs + square;
  }
  UNROLL
  for (int k = 0; k < degree / 2; k++) {
    norm[k] = sums[k] + mul_by(sums[k + degree / 2], gamma, q);
  }
}

/* out(x) = a(-x) b(x^2), where a has `degree` coefficients. `out` may be `a`. */
ALWAYS_INLINE void lift(vec *out, const vec *a, const vec *b, int degree, factor gamma, modulus q)
{
  vec wrapped[E], sums[D];
  UNROLL
  for (int j = 1; j < degree / 2; j++) {
    wrapped[j] = mul_by(b[j], gamma, q);
  }
  UNROLL
  for (int k = 0; k < degree; k++) {
    sums[k] = mul(a[k], b[0], q);
    UNROLL
    for (int j = 1; j < degree / 2; j++) {
      sums[k] +=
          2 * j <= k ? mul(a[k - 2 * j], b[j], q) : mul(a[k - 2 * j + degree], wrapped[j], q);
    }
  }
  UNROLL
  for (int k = 0; k < degree; k++) {
    out[k] = k % 2 ? -sums[k] : sums[k];
  }
}

/* For a with E coefficients, find the polynomial whose product with a is a number, and return that
 * number. It is 0 exactly when a has no inverse. */
ALWAYS_INLINE vec adjugate_of(vec adjugate[E], const vec a[E], factor gamma, modulus q)
{
#if E == 3
  const vec wrapped[3] = {a[0], mul_by(a[1], gamma, q), mul_by(a[2], gamma, q)};
  adjugate[0] = mul(a[0], a[0], q) - mul(a[1], wrapped[2], q);
  adjugate[1] = mul(a[2], wrapped[2], q) - mul(a[1], a[0], q);
  adjugate[2] = mul(a[1], a[1], q) - mul(a[2], a[0], q);
  return mul(adjugate[0], a[0], q) + mul(adjugate[1], wrapped[2], q) +
         mul(adjugate[2], wrapped[1], q);
#else
  vec norm[E / 2];
  norm_of(norm, a, E, gamma, q);
#if E == 2
  adjugate[0] = a[0];
  adjugate[1] = -a[1];
  return norm[0];
#else
  const vec conjugate[2] = {norm[0], -norm[1]};
  lift(adjugate, a, conjugate, E, gamma, q);
  vec number;
  norm_of(&number, norm, 2, gamma, q);
  return number;
#endif
#endif
}

uint32_t poly_invert(poly *a)
{
  ASSERT_BOUND(a, 1, BOUND_NTT);
  const modulus q = modulus_of(&prime_q);
  struct {
    vec adjugate[E];
    vec number;
    vec earlier; /* the product of the numbers of all earlier groups */
  } groups[GROUPS];

  vec running = vec_set(1);
  for (int g = 0; g < GROUPS; g++) {
    vec block[D], norm[E];
    blocks_from_residues(block, &a->v[D * g]);
    UNROLL
    for (int i = 0; i < D; i++) {
      a->v[D * g + i] = block[i] = reduce(block[i], q);
    }
    const factor gamma = factor_of(group_gamma(&prime_q, g), q);
    norm_of(norm, block, D, gamma, q);
    groups[g].number = adjugate_of(groups[g].adjugate, norm, gamma, q);
    groups[g].earlier = running;
    running = mul(running, groups[g].number, q);
  }

  const uint32_t singular = vec_any_zero(to_unsigned(running, q));
  running = fermat_inverse(running, q);

  for (int g = GROUPS - 1; g >= 0; g--) {
    const factor reciprocal = factor_of(mul(running, groups[g].earlier, q), q);
    running = mul(running, groups[g].number, q);
    vec inverse_norm[E], block[D];
    UNROLL
    for (int i = 0; i < E; i++) {
      inverse_norm[i] = mul_by(groups[g].adjugate[i], reciprocal, q);
    }
    lift(block, &a->v[D * g], inverse_norm, D, factor_of(group_gamma(&prime_q, g), q), q);
    UNROLL
    for (int i = 0; i < D; i++) {
      block[i] = reduce(block[i], q);
    }
    residues_from_blocks(&a->v[D * g], block);
  }
  ct_wipe(groups, sizeof groups);
  return singular ^ 1;
}
