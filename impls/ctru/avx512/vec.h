/* Vectors of thirty-two 16-bit lanes, with AVX-512 F and BW. avx2/vec.h describes the functions. */
#ifndef CTRU_VEC_H
#define CTRU_VEC_H

#include <immintrin.h>

#define LANES 32
#define LANE_LAYERS 5 /* log2(LANES) */
#define INTRINSIC(name) _mm512_##name
typedef __m512i raw;

#include "lanes.h"

ALWAYS_INLINE vec vec_from_bits(const uint8_t *bits, unsigned index)
{
  uint32_t word;
  memcpy(&word, bits + sizeof word * index, sizeof word);
  return (vec)_mm512_movm_epi16(word);
}

ALWAYS_INLINE uint32_t vec_any_zero(vec a)
{
  const uint32_t zeros = ~(uint32_t)_mm512_test_epi16_mask((raw)a, (raw)a);
  return (zeros | (0u - zeros)) >> 31;
}

ALWAYS_INLINE vec vec_blend_pairs(vec even, vec odd)
{
  return (vec)_mm512_mask_blend_epi16(0xAAAAAAAA, (raw)even, (raw)odd);
}

ALWAYS_INLINE vec vec_repeat_chunk(const void *bytes)
{
  return (vec)_mm512_broadcast_i32x4(_mm_loadu_si128(bytes));
}

ALWAYS_INLINE vec vec_load_chunks(const uint8_t *bytes, size_t stride)
{
  raw a = _mm512_castsi128_si512(_mm_loadu_si128((const void *)bytes));
  a = _mm512_inserti32x4(a, _mm_loadu_si128((const void *)(bytes + stride)), 1);
  a = _mm512_inserti32x4(a, _mm_loadu_si128((const void *)(bytes + 2 * stride)), 2);
  return (vec)_mm512_inserti32x4(a, _mm_loadu_si128((const void *)(bytes + 3 * stride)), 3);
}

ALWAYS_INLINE void vec_store_chunks(uint8_t *bytes, size_t stride, vec a)
{
  _mm_storeu_si128((void *)bytes, _mm512_castsi512_si128((raw)a));
  _mm_storeu_si128((void *)(bytes + stride), _mm512_extracti32x4_epi32((raw)a, 1));
  _mm_storeu_si128((void *)(bytes + 2 * stride), _mm512_extracti32x4_epi32((raw)a, 2));
  _mm_storeu_si128((void *)(bytes + 3 * stride), _mm512_extracti32x4_epi32((raw)a, 3));
}

ALWAYS_INLINE void vec_zip_chunks(vec out[2], vec a, vec b)
{
  const raw low = {0, 1, 8, 9, 2, 3, 10, 11};
  const raw high = {4, 5, 12, 13, 6, 7, 14, 15};
  out[0] = (vec)_mm512_permutex2var_epi64((raw)a, low, (raw)b);
  out[1] = (vec)_mm512_permutex2var_epi64((raw)a, high, (raw)b);
}

ALWAYS_INLINE void vec_unzip_chunks(vec out[2], vec a, vec b)
{
  out[0] = (vec)_mm512_shuffle_i32x4((raw)a, (raw)b, 0x88);
  out[1] = (vec)_mm512_shuffle_i32x4((raw)a, (raw)b, 0xDD);
}

ALWAYS_INLINE vec vec_gather_pairs(vec a)
{
  static const int32_t order[16] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  raw indices;
  memcpy(&indices, order, sizeof indices);
  return (vec)_mm512_permutexvar_epi32(indices, (raw)a);
}

ALWAYS_INLINE vec vec_scatter_pairs(vec a)
{
  return vec_gather_pairs(a);
}

ALWAYS_INLINE void vec_unzip_pairs(vec out[2], vec a, vec b)
{
  out[0] = (vec)_mm512_shuffle_ps((__m512)a, (__m512)b, 0x88);
  out[1] = (vec)_mm512_shuffle_ps((__m512)a, (__m512)b, 0xDD);
}

#endif
