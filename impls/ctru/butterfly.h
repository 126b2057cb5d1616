/* The steps of the NTT. Every back end uses them in the same order, so one proof covers all.
 * The callers assert the bounds, which grow from layer to layer. */
#ifndef CTRU_BUTTERFLY_H
#define CTRU_BUTTERFLY_H

#include <stdbool.h>

#include "field.h"

#define LAYERS 7

/* Layer 1 splits node 1. With `small`, |b| <= BOUND_SMALL and z b needs no reduction. */
ALWAYS_INLINE void split_ring(vec *a, vec *b, bool small, const prime *field, modulus m)
{
  const vec t =
      small ? vec_mullo(*b, vec_set(field->root)) : mul(*b, vec_set(field->forward[1]), m);
  *b = *a + *b - t;
  *a = *a + t;
}

/* Layers 2 to 7. Each adds at most |b| p / 2R + p/2 to the bound. */
ALWAYS_INLINE void split(vec *a, vec *b, factor twiddle, modulus m)
{
  const vec t = mul_by(*b, twiddle, m);
  *b = *a - t;
  *a = *a + t;
}

/* Undo split() but for a factor 2. The sum doubles the bound, so layers 7 and 4 reduce it. */
ALWAYS_INLINE void join(vec *a, vec *b, factor inverse_twiddle, int layer, modulus m)
{
  const vec sum = *a + *b;
  *b = mul_by(*a - *b, inverse_twiddle, m);
  *a = layer == 7 || layer == 4 ? reduce(sum, m) : sum;
}

typedef struct {
  factor sum, difference;
} join_factors;

/* `scale` is in Montgomery form, with |scale| <= p/2. */
ALWAYS_INLINE join_factors join_factors_of(int16_t scale, const prime *field, modulus m)
{
  return (join_factors){factor_of(mul(vec_set(field->join[0]), vec_set(scale), m), m),
                        factor_of(mul(vec_set(field->join[1]), vec_set(scale), m), m)};
}

/* Undo split_ring(), remove the factor 64 that join() left, and multiply by the scale.
 * The sum is 2a + b and the difference is (2z - 1) b, so both results share the term b/2. */
ALWAYS_INLINE void join_ring(vec *a, vec *b, join_factors factors, modulus m)
{
  const vec half_b = mul_by(*a - *b, factors.difference, m);
  *a = mul_by(*a + *b, factors.sum, m) - half_b;
  *b = half_b + half_b;
}

#endif
