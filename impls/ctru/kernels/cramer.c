/* The inverse of a solves M x = (1, 0, ..., 0), where M is the matrix that multiplies by a.
 * So x is the first row of cofactors, over the determinant. */
#include "alternatives.h"
#include "field.h"
#include "layout.h"

#if N != 1024
#define DEGREE (N == 512 ? 4 : 2)
#define ALL_COLUMNS ((1 << DEGREE) - 1)

/* Returns 1 if a lane has no inverse.
 * In:  any a
 * Out: |a| <= BOUND_REDUCED */
ALWAYS_INLINE uint32_t solve(vec a[DEGREE], vec gamma, modulus q)
{
  vec diagonals[2 * DEGREE]; /* M[i][j] is diagonals[DEGREE + i - j] */
  UNROLL
  for (int i = 0; i < DEGREE; i++) {
    diagonals[DEGREE + i] = reduce(a[i], q);
    diagonals[i] = mul(diagonals[DEGREE + i], gamma, q);
  }
  /* minors[s] is the determinant of the columns in set s and as many rows from the bottom. */
  vec minors[ALL_COLUMNS + 1];
  UNROLL
  for (int set = 1; set <= ALL_COLUMNS; set++) {
    const int row = DEGREE - __builtin_popcount(set);
    minors[set] = vec_set(0);
    UNROLL
    for (int j = 0; j < DEGREE; j++) {
      const int rest = set & ~(1 << j);
      if (rest != set) {
        const vec entry = diagonals[DEGREE + row - j];
        const vec term = rest ? mul(minors[rest], entry, q) : entry;
        minors[set] += __builtin_parity(set & ((1 << j) - 1)) ? -term : term;
      }
    }
  }
  const vec determinant = reduce(minors[ALL_COLUMNS], q);
  const vec reciprocal = fermat_inverse(determinant, q);
  UNROLL
  for (int j = 0; j < DEGREE; j++) {
    a[j] = mul(minors[ALL_COLUMNS ^ 1 << j], j & 1 ? -reciprocal : reciprocal, q);
  }
  ASSERT_BOUND(a, DEGREE, BOUND_REDUCED);
  return vec_any_zero(determinant);
}
#endif

#if N == 512
uint32_t poly_invert_cramer(poly *a)
{
  const modulus q = modulus_of(&prime_q);
  uint32_t singular = 0;
  for (int g = 0; g < GROUPS; g++) {
    vec block[D];
    blocks_from_residues(block, &a->v[D * g]);
    singular |= solve(block, group_gamma(&prime_q, g), q);
    residues_from_blocks(&a->v[D * g], block);
  }
  return singular ^ 1;
}
#elif N == 768
uint32_t quadratics_invert_cramer(poly *a)
{
  const modulus q = modulus_of(&prime_q);
  uint32_t singular = 0;
  for (int g = 0; g < GROUPS; g++) {
    UNROLL
    for (int k = 0; k < 3; k++) {
      singular |= solve(&a->v[D * g + 2 * k], quadratic_root(g, k), q);
    }
  }
  return singular ^ 1;
}
#endif
