/* The step of a rejection sampler, for AVX2. The values are public. */
#ifndef KEMBENCH_COMPACTING_H
#define KEMBENCH_COMPACTING_H

#include <immintrin.h>
#include <stddef.h>

#include "compaction.h"
#include "compiler.h"

/* Store the lanes that `kept` marks, and then some that do not count. */
ALWAYS_INLINE size_t store_kept(int16_t *out, __m128i values, unsigned kept)
{
  const __m128i order = _mm_load_si128((const __m128i *)compaction[kept]);
  _mm_storeu_si128((__m128i *)out, _mm_shuffle_epi8(values, order));
  return (size_t)__builtin_popcount(kept);
}

/* Store those of 16 values that are below the limit, and return how many they are. It may write 16.
 * In: 0 <= v < 2^15 */
ALWAYS_INLINE size_t store_16_below(int16_t *out, __m256i v, int16_t limit)
{
  const __m256i small = _mm256_cmpgt_epi16(_mm256_set1_epi16(limit), v);
  const unsigned kept = (unsigned)_mm256_movemask_epi8(_mm256_packs_epi16(small, small));
  const size_t first = store_kept(out, _mm256_castsi256_si128(v), kept & 255);
  return first + store_kept(out + first, _mm256_extracti128_si256(v, 1), kept >> 24);
}

#endif
