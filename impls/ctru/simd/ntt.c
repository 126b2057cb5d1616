/* The NTT in two passes over memory. One takes a vector from each group through the layers above
 * the groups. The other takes each group through its own layers; see layout.h. */
#include "butterfly.h"
#include "layout.h"
#include "poly.h"

#define TOP_LAYERS (LAYERS - LANE_LAYERS)

ALWAYS_INLINE void top_twiddles(factor twiddles[GROUPS], const int16_t table[GROUPS], modulus m)
{
  UNROLL
  for (int node = 2; node < GROUPS; node++) {
    twiddles[node] = factor_of(vec_set(table[node]), m);
  }
}

ALWAYS_INLINE void split_top(poly *out, const poly *in, bool small, const prime *restrict field)
{
  const modulus m = modulus_of(field);
  factor twiddles[GROUPS];
  top_twiddles(twiddles, field->forward, m);
  for (int column = 0; column < D; column++) {
    vec v[GROUPS];
    UNROLL
    for (int g = 0; g < GROUPS; g++) {
      v[g] = in->v[D * g + column];
    }
    UNROLL
    for (int g = 0; g < GROUPS / 2; g++) {
      split_ring(&v[g], &v[g + GROUPS / 2], small, field, m);
    }
    UNROLL
    for (int layer = 2; layer <= TOP_LAYERS; layer++) {
      const int half = GROUPS >> layer;
      UNROLL
      for (int g = 0; g < GROUPS; g++) {
        if (!(g & half)) {
          split(&v[g], &v[g + half], twiddles[(GROUPS + g) >> (TOP_LAYERS + 1 - layer)], m);
        }
      }
    }
    UNROLL
    for (int g = 0; g < GROUPS; g++) {
      out->v[D * g + column] = v[g];
    }
  }
}

ALWAYS_INLINE void split_groups(poly *a, bool reduced, const prime *restrict field)
{
  const modulus m = modulus_of(field);
  for (int g = 0; g < GROUPS; g++) {
    vec v[D];
    copy_group(v, &a->v[D * g]);
    UNROLL
    for (int step = 0; step < LANE_LAYERS; step++) {
      if (step > 0) {
        zip_group(v, step - 1);
      }
      UNROLL
      for (int i = 0; i < D / 2; i++) {
        split(&v[i], &v[i + D / 2], field->lanes_forward[g][step], m);
      }
    }
    ASSERT_BOUND(v, D, BOUND_NTT);
    UNROLL
    for (int i = 0; i < D; i++) {
      a->v[D * g + i] = reduced ? reduce(v[i], m) : v[i];
    }
  }
}

void poly_ntt_small(poly *residues, const poly *a, const prime *field)
{
  ASSERT_BOUND(a, 1, BOUND_SMALL);
  split_top(residues, a, true, field);
  split_groups(residues, false, field);
}

void poly_ntt_wide(poly *residues, const poly *a, const prime *field)
{
  ASSERT_BOUND(a, 1, BOUND_WIDE);
  split_top(residues, a, false, field);
  split_groups(residues, true, field);
}

ALWAYS_INLINE void join_groups(poly *a, const prime *restrict field)
{
  const modulus m = modulus_of(field);
  for (int g = 0; g < GROUPS; g++) {
    vec v[D];
    copy_group(v, &a->v[D * g]);
    UNROLL
    for (int step = LANE_LAYERS - 1; step >= 0; step--) {
      UNROLL
      for (int i = 0; i < D / 2; i++) {
        join(&v[i], &v[i + D / 2], field->lanes_inverse[g][step], TOP_LAYERS + 1 + step, m);
      }
      if (step > 0) {
        unzip_group(v, step - 1);
      }
    }
    copy_group(&a->v[D * g], v);
  }
}

ALWAYS_INLINE void join_top(poly *a, int16_t scale, const prime *restrict field)
{
  const modulus m = modulus_of(field);
  const join_factors factors = join_factors_of(scale, field, m);
  factor twiddles[GROUPS];
  top_twiddles(twiddles, field->inverse, m);
  for (int column = 0; column < D; column++) {
    vec v[GROUPS];
    UNROLL
    for (int g = 0; g < GROUPS; g++) {
      v[g] = a->v[D * g + column];
    }
    UNROLL
    for (int layer = TOP_LAYERS; layer >= 2; layer--) {
      const int half = GROUPS >> layer;
      UNROLL
      for (int g = 0; g < GROUPS; g++) {
        if (!(g & half)) {
          join(&v[g], &v[g + half], twiddles[(GROUPS + g) >> (TOP_LAYERS + 1 - layer)], layer, m);
        }
      }
    }
    UNROLL
    for (int g = 0; g < GROUPS / 2; g++) {
      join_ring(&v[g], &v[g + GROUPS / 2], factors, m);
      a->v[D * g + column] = v[g];
      a->v[D * (g + GROUPS / 2) + column] = v[g + GROUPS / 2];
    }
  }
}

void poly_intt(poly *a, int16_t scale, const prime *field)
{
  ASSERT_BOUND(a, 1, BOUND_PRODUCT);
  join_groups(a, field);
  join_top(a, scale, field);
  ASSERT_BOUND(a, 1, BOUND_INTT);
}
