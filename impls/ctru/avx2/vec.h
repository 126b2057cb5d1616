/* Vectors of sixteen 16-bit lanes. */
#ifndef CTRU_VEC_H
#define CTRU_VEC_H

#include <immintrin.h>

#define LANES 16
#define LANE_LAYERS 4 /* log2(LANES) */
#define INTRINSIC(name) _mm256_##name
typedef __m256i raw;

#include "lanes.h"

ALWAYS_INLINE vec vec_from_bits(const uint8_t *bits, unsigned index)
{
  const vec weights = {0x1,   0x2,   0x4,   0x8,   0x10,   0x20,   0x40,   0x80,
                       0x100, 0x200, 0x400, 0x800, 0x1000, 0x2000, 0x4000, INT16_MIN};
  int16_t word;
  memcpy(&word, bits + sizeof word * index, sizeof word);
  return VEC_BINARY(cmpeq_epi16, vec_set(word) & weights, weights);
}

ALWAYS_INLINE uint32_t vec_any_zero(vec a)
{
  const uint32_t zeros =
      (uint32_t)_mm256_movemask_epi8((raw)VEC_BINARY(cmpeq_epi16, a, vec_set(0)));
  return (zeros | (0u - zeros)) >> 31;
}

/* Even lanes from `even`, and odd lanes from `odd`. */
ALWAYS_INLINE vec vec_blend_pairs(vec even, vec odd)
{
  return (vec)_mm256_blend_epi16((raw)even, (raw)odd, 0xAA);
}

/* Every chunk is the 16 bytes at `bytes`. */
ALWAYS_INLINE vec vec_repeat_chunk(const void *bytes)
{
  return (vec)_mm256_broadcastsi128_si256(_mm_loadu_si128(bytes));
}

/* Chunk k is the 16 bytes at k times `stride`. Stores go from the first chunk to the last. */
ALWAYS_INLINE vec vec_load_chunks(const uint8_t *bytes, size_t stride)
{
  const raw first = _mm256_castsi128_si256(_mm_loadu_si128((const void *)bytes));
  return (vec)_mm256_inserti128_si256(first, _mm_loadu_si128((const void *)(bytes + stride)), 1);
}

ALWAYS_INLINE void vec_store_chunks(uint8_t *bytes, size_t stride, vec a)
{
  _mm_storeu_si128((void *)bytes, _mm256_castsi256_si128((raw)a));
  _mm_storeu_si128((void *)(bytes + stride), _mm256_extracti128_si256((raw)a, 1));
}

/* out[0] and out[1] take chunks from a and b in turn. */
ALWAYS_INLINE void vec_zip_chunks(vec out[2], vec a, vec b)
{
  out[0] = (vec)_mm256_inserti128_si256((raw)a, _mm256_castsi256_si128((raw)b), 1);
  out[1] = (vec)_mm256_permute2x128_si256((raw)a, (raw)b, 0x31);
}

ALWAYS_INLINE void vec_unzip_chunks(vec out[2], vec a, vec b)
{
  vec_zip_chunks(out, a, b);
}

/* The first pair of every chunk, then the second pair of every chunk, and so on. */
ALWAYS_INLINE vec vec_gather_pairs(vec a)
{
  return (vec)_mm256_permutevar8x32_epi32((raw)a, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

/* The inverse of vec_gather_pairs(). */
ALWAYS_INLINE vec vec_scatter_pairs(vec a)
{
  return (vec)_mm256_permutevar8x32_epi32((raw)a, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
}

/* In each chunk, out[0] takes the even pairs of a and then of b, and out[1] the odd ones. */
ALWAYS_INLINE void vec_unzip_pairs(vec out[2], vec a, vec b)
{
  out[0] = (vec)_mm256_shuffle_ps((__m256)a, (__m256)b, 0x88);
  out[1] = (vec)_mm256_shuffle_ps((__m256)a, (__m256)b, 0xDD);
}

#endif
