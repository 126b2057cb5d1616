/* avx2/vector.h, for thirty-two lanes. */
#ifndef KEMBENCH_VECTOR_H
#define KEMBENCH_VECTOR_H

#include <immintrin.h>

#include "compiler.h"

#define VEC_LANES 32
#define VEC(intrinsic) _mm512_##intrinsic
#define VEC_OPERAND "+v"

typedef __m512i vec;
typedef __m512 vec_of_floats;

#define vec_repeat_chunk _mm512_broadcast_i32x4

ALWAYS_INLINE vec vec_blend_pairs(vec even, vec odd)
{
  return _mm512_mask_blend_epi16(0xAAAAAAAA, even, odd);
}

ALWAYS_INLINE vec vec_increment_where_above(vec a, vec b, vec limit)
{
  return _mm512_mask_sub_epi16(a, _mm512_cmpgt_epi16_mask(b, limit), a, _mm512_set1_epi16(-1));
}

ALWAYS_INLINE void vec_permute_both(vec *x, vec *y, vec for_x, vec for_y)
{
  const vec first = _mm512_permutex2var_epi64(*x, for_x, *y);
  *y = _mm512_permutex2var_epi64(*x, for_y, *y);
  *x = first;
}

ALWAYS_INLINE void vec_swap_chunks(vec *x, vec *y, int length)
{
  if (length == 1) {
    vec_permute_both(x, y, (vec){0, 1, 8, 9, 4, 5, 12, 13}, (vec){2, 3, 10, 11, 6, 7, 14, 15});
    return;
  }
  const vec lows = _mm512_shuffle_i64x2(*x, *y, 0x44);
  *y = _mm512_shuffle_i64x2(*x, *y, 0xEE);
  *x = lows;
}

ALWAYS_INLINE void vec_zip_chunks(vec *x, vec *y)
{
  vec_permute_both(x, y, (vec){0, 1, 8, 9, 2, 3, 10, 11}, (vec){4, 5, 12, 13, 6, 7, 14, 15});
}

ALWAYS_INLINE void vec_unzip_chunks(vec *x, vec *y)
{
  const vec evens = _mm512_shuffle_i64x2(*x, *y, 0x88);
  *y = _mm512_shuffle_i64x2(*x, *y, 0xDD);
  *x = evens;
}

#endif
