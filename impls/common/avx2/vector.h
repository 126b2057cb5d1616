/* What simd/ needs of a vector of sixteen 16-bit lanes. A chunk is 128 bits, the reach of most
 * shuffles. Every value may be secret. */
#ifndef KEMBENCH_VECTOR_H
#define KEMBENCH_VECTOR_H

#include <immintrin.h>

#include "compiler.h"

#define VEC_LANES 16
#define VEC(intrinsic) _mm256_##intrinsic
#define VEC_OPERAND "+x"

typedef __m256i vec;
typedef __m256 vec_of_floats;

#define vec_repeat_chunk _mm256_broadcastsi128_si256

/* The even lanes of one vector, and the odd lanes of another. */
ALWAYS_INLINE vec vec_blend_pairs(vec even, vec odd)
{
  return _mm256_blend_epi16(even, odd, 0xAA);
}

/* Add 1 to the lanes of `a` in which `b` is above the limit. */
ALWAYS_INLINE vec vec_increment_where_above(vec a, vec b, vec limit)
{
  return _mm256_sub_epi16(a, _mm256_cmpgt_epi16(b, limit));
}

/* Swap the odd runs of `length` chunks of x with the even runs of y. */
ALWAYS_INLINE void vec_swap_chunks(vec *x, vec *y, int length)
{
  const vec lows = _mm256_permute2x128_si256(*x, *y, 0x20);
  *y = _mm256_permute2x128_si256(*x, *y, 0x31);
  *x = lows;
  (void)length;
}

/* Take chunks from x and y in turn. */
ALWAYS_INLINE void vec_zip_chunks(vec *x, vec *y)
{
  vec_swap_chunks(x, y, 1);
}

ALWAYS_INLINE void vec_unzip_chunks(vec *x, vec *y)
{
  vec_swap_chunks(x, y, 1);
}

#endif
