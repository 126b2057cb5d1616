/* The NTT in two passes over memory. One takes a vector from each group through the layers above
 * the groups. The other takes each group through its own layers; see layout.h. */
#include "butterfly.h"
#include "layout.h"
#include "poly.h"

#define TOP_LAYERS (LAYERS - LANE_LAYERS)

/* One group has too few independent butterflies to fill the pipeline, so groups go in pairs. */
#define TOGETHER 2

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
  for (int first = 0; first < GROUPS; first += TOGETHER) {
    vec v[TOGETHER][D];
    UNROLL
    for (int step = 0; step < LANE_LAYERS; step++) {
      UNROLL
      for (int g = 0; g < TOGETHER; g++) {
        if (step == 0) {
          copy_group(v[g], &a->v[D * (first + g)]);
        } else {
          zip_group(v[g], step - 1);
        }
        UNROLL
        for (int i = 0; i < D / 2; i++) {
          split(&v[g][i], &v[g][i + D / 2], field->lanes_forward[first + g][step], m);
        }
      }
    }
    ASSERT_BOUND(v, TOGETHER, BOUND_NTT);
    UNROLL
    for (int i = 0; i < TOGETHER * D; i++) {
      a->v[D * first + i] = reduced ? reduce(v[i / D][i % D], m) : v[i / D][i % D];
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
  for (int first = 0; first < GROUPS; first += TOGETHER) {
    vec v[TOGETHER][D];
    UNROLL
    for (int step = LANE_LAYERS - 1; step >= 0; step--) {
      UNROLL
      for (int g = 0; g < TOGETHER; g++) {
        if (step == LANE_LAYERS - 1) {
          copy_group(v[g], &a->v[D * (first + g)]);
        }
        UNROLL
        for (int i = 0; i < D / 2; i++) {
          join(&v[g][i], &v[g][i + D / 2], field->lanes_inverse[first + g][step],
               TOP_LAYERS + 1 + step, m);
        }
        if (step > 0) {
          unzip_group(v[g], step - 1);
        } else {
          copy_group(&a->v[D * (first + g)], v[g]);
        }
      }
    }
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
