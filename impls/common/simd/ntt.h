/* The negacyclic NTT of 256 coefficients, in vectors. Every value may be secret.
 *
 * The outer layers pair whole vectors. The inner ones work within two neighbours, x and y, and
 * shuffle them so that partners share a lane. tools/twiddles.py orders the twiddles to match.
 *
 * The scheme's tables.h has the twiddles and NTT_LAYERS, 7 or 8, which sets the width of the
 * shuffles. The scheme also defines the two functions below, and states the bounds that follow. */
#ifndef KEMBENCH_NTT_H
#define KEMBENCH_NTT_H

#include "field_lanes.h"
#include "tables.h"

#define PAIRS (VECTORS / 2)
#define GROUP 8 /* the vectors that go through layers 1 and on together, in registers */
#define FIRST_INNER_LAYER (VEC_LANES == 32 ? 3 : 4)

/* Does a forward layer, from 4 on, first reduce the operands that it does not multiply? */
ALWAYS_INLINE int forward_reduces(int layer);

/* Is a vector reduced after an inverse layer? After an outer one, it starts at this coefficient of
 * its half. After an inner one, only the sums can be reduced, and `first` is 0. */
ALWAYS_INLINE int inverse_reduces(int layer, int first);

ALWAYS_INLINE factor twiddle(const int16_t (*table)[2][VEC_LANES], int index)
{
  return (factor){vec_load(table[index][0], 0), vec_load(table[index][1], 0)};
}

/* A bound b on both grows to at most b + b Q / 2^17 + Q / 2 + 1. */
ALWAYS_INLINE void forward_butterfly(vec *x, vec *y, factor zeta)
{
  const vec t = times(*y, zeta);
  *y = vec_sub(*x, t);
  *x = vec_add(*x, t);
}

/* In:  |x|, |y| < 2^14
 * Out: the bound of x doubles, and |y| <= 3 Q / 4 */
ALWAYS_INLINE void inverse_butterfly(vec *x, vec *y, factor zeta)
{
  const vec difference = vec_sub(*y, *x);
  *x = vec_add(*x, *y);
  *y = times(difference, zeta);
}

ALWAYS_INLINE void zip(vec *x, vec *y)
{
  const vec low = NTT_LAYERS == 8 ? VEC(unpacklo_epi16)(*x, *y) : VEC(unpacklo_epi32)(*x, *y);
  *y = NTT_LAYERS == 8 ? VEC(unpackhi_epi16)(*x, *y) : VEC(unpackhi_epi32)(*x, *y);
  *x = low;
}

ALWAYS_INLINE void unzip(vec *x, vec *y)
{
  if (NTT_LAYERS == 7) {
    const vec_of_floats a = (vec_of_floats)*x, b = (vec_of_floats)*y;
    *x = (vec)VEC(shuffle_ps)(a, b, 0x88);
    *y = (vec)VEC(shuffle_ps)(a, b, 0xDD);
    return;
  }
  const vec evens_first =
      vec_repeat_chunk(_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
  const vec a = VEC(shuffle_epi8)(*x, evens_first), b = VEC(shuffle_epi8)(*y, evens_first);
  *x = VEC(unpacklo_epi64)(a, b);
  *y = VEC(unpackhi_epi64)(a, b);
}

/* An outer layer after the first, on the group that starts at vector `first`. */
ALWAYS_INLINE void outer_layer(vec v[GROUP], int first, int layer, int inverse)
{
  const int distance = PAIRS >> layer;
  UNROLL
  for (int i = 0; i < GROUP; i++) {
    if (!(i & distance)) {
      const int block = (first + i) >> (FIRST_INNER_LAYER - layer);
      if (inverse) {
        inverse_butterfly(&v[i], &v[i + distance], twiddle(ntt_outer, (2 << layer) - 1 - block));
      } else {
        forward_butterfly(&v[i], &v[i + distance], twiddle(ntt_outer, (1 << layer) + block));
      }
    }
  }
}

ALWAYS_INLINE int inner_index(int layer, int vector)
{
  return (layer - FIRST_INNER_LAYER) * PAIRS + (vector >> 1);
}

/* With all NTT_LAYERS, the result is in the specification's order.
 * In:  |a| <= Q
 * Out: |a| <= BOUND_NTT */
ALWAYS_INLINE void forward(poly *a, int layers)
{
  ASSERT_BOUND(a->c, N, Q);
  UNROLL
  for (int i = 0; i < PAIRS; i++) {
    vec x = vec_load(a->c, i), y = vec_load(a->c, i + PAIRS);
    forward_butterfly(&x, &y, twiddle(ntt_outer, 1));
    vec_store(a, i, x);
    vec_store(a, i + PAIRS, y);
  }
  for (int first = 0; first < VECTORS; first += GROUP) {
    vec v[GROUP];
    UNROLL
    for (int i = 0; i < GROUP; i++) {
      v[i] = vec_load(a->c, first + i);
    }
    UNROLL
    for (int layer = 1; layer < FIRST_INNER_LAYER; layer++) {
      outer_layer(v, first, layer, 0);
    }
    UNROLL
    for (int layer = FIRST_INNER_LAYER; layer < layers; layer++) {
      UNROLL
      for (int i = 0; i < GROUP; i += 2) {
        vec *const x = &v[i], *const y = x + 1;
        if (layer <= 4) {
          vec_swap_chunks(x, y, 1 << (4 - layer));
        } else {
          zip(x, y);
        }
        if (forward_reduces(layer)) {
          *x = centre(*x);
        }
        forward_butterfly(x, y, twiddle(ntt_inner, inner_index(layer, first + i)));
      }
    }
    UNROLL
    for (int i = 0; i < GROUP; i += 2) {
      zip(&v[i], &v[i + 1]);
      if (layers == NTT_LAYERS) {
        vec_zip_chunks(&v[i], &v[i + 1]);
      }
      vec_store(a, first + i, v[i]);
      vec_store(a, first + i + 1, v[i + 1]);
    }
  }
  ASSERT_BOUND(a->c, N, BOUND_NTT);
}

/* Undo forward(), and multiply by 2^layers `scale` / 2^16.
 * In:  |a| <= BOUND_PRODUCT
 * Out: |a| <= 3 Q / 4 */
ALWAYS_INLINE void inverse(poly *a, int layers, int16_t scale)
{
  ASSERT_BOUND(a->c, N, BOUND_PRODUCT);
  for (int first = 0; first < VECTORS; first += GROUP) {
    vec v[GROUP];
    UNROLL
    for (int i = 0; i < GROUP; i += 2) {
      v[i] = vec_load(a->c, first + i);
      v[i + 1] = vec_load(a->c, first + i + 1);
      if (layers == NTT_LAYERS) {
        vec_unzip_chunks(&v[i], &v[i + 1]);
      }
    }
    UNROLL
    for (int layer = layers - 1; layer >= FIRST_INNER_LAYER; layer--) {
      UNROLL
      for (int i = 0; i < GROUP; i += 2) {
        vec *const x = &v[i], *const y = x + 1;
        if (layer >= 4) {
          unzip(x, y);
        }
        inverse_butterfly(x, y, twiddle(ntt_inner_inverse, inner_index(layer, first + i)));
        if (inverse_reduces(layer, 0)) {
          *x = centre(*x);
        }
        if (layer <= 4) {
          vec_swap_chunks(x, y, 1 << (4 - layer));
        }
      }
    }
    UNROLL
    for (int layer = FIRST_INNER_LAYER - 1; layer >= 1; layer--) {
      outer_layer(v, first, layer, 1);
      UNROLL
      for (int i = 0; i < GROUP; i++) {
        if (inverse_reduces(layer, i * VEC_LANES & (N / 2 - 1))) {
          v[i] = centre(v[i]);
        }
      }
    }
    UNROLL
    for (int i = 0; i < GROUP; i++) {
      vec_store(a, first + i, v[i]);
    }
  }
  const factor on_sum = factor_of(vec_set(scale));
  const factor on_difference = factor_of(centre(times(twiddle(ntt_outer, 1).value, on_sum)));
  UNROLL
  for (int i = 0; i < PAIRS; i++) {
    vec x = vec_load(a->c, i), y = vec_load(a->c, i + PAIRS);
    inverse_butterfly(&x, &y, on_difference);
    vec_store(a, i, times(x, on_sum));
    vec_store(a, i + PAIRS, y);
  }
  ASSERT_BOUND(a->c, N, 3 * Q / 4);
}

#endif
