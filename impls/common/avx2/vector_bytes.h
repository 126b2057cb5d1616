/* Between vectors and bytes, for AVX2. Only store_below() needs public values. */
#ifndef KEMBENCH_VECTOR_BYTES_H
#define KEMBENCH_VECTOR_BYTES_H

#include "bits.h"
#include "compacting.h"
#include "vector.h"

/* Store the lanes that are below a limit, and return how many they are. It may write a vector. */
#define store_below store_16_below

/* Write the low `bits` of each lane. Unless it is the `last`, it may overwrite as many bytes again.
 */
ALWAYS_INLINE void vec_pack(uint8_t *out, vec v, int bits, int last)
{
  if (bits == 1) {
    const vec signs = _mm256_slli_epi16(v, 15);
    const unsigned twice = (unsigned)_mm256_movemask_epi8(_mm256_packs_epi16(signs, signs));
    store_le(out, (twice & 255) | (twice >> 8 & 0xFF00), 2);
  } else {
    pack_vector(out, v, bits, last);
  }
}

/* Read VEC_LANES / 8 `bits` bytes, and no others. */
#define vec_unpack unpack_vector

/* All ones in the lanes whose bit is set. */
ALWAYS_INLINE vec vec_from_bits(const uint8_t bits[VEC_LANES / 8])
{
  const vec each = _mm256_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128, 1 << 8, 1 << 9, 1 << 10, 1 << 11,
                                     1 << 12, 1 << 13, 1 << 14, INT16_MIN);
  return _mm256_cmpeq_epi16(_mm256_set1_epi16((int16_t)load_le(bits, 2)) & each, each);
}

/* Replace each nibble by its entry of a table, as two vectors. The table is in a register, so the
 * time is the same for any index. */
ALWAYS_INLINE void vec_look_up_nibbles(vec out[2], const uint8_t in[VEC_LANES], __m128i table)
{
  const __m128i bytes = _mm_loadu_si128((const __m128i *)in), nibble = _mm_set1_epi8(15);
  const __m128i even = _mm_shuffle_epi8(table, bytes & nibble);
  const __m128i odd = _mm_shuffle_epi8(table, _mm_srli_epi16(bytes, 4) & nibble);
  out[0] = _mm256_cvtepi8_epi16(_mm_unpacklo_epi8(even, odd));
  out[1] = _mm256_cvtepi8_epi16(_mm_unpackhi_epi8(even, odd));
}

/* 1 if a lane is above the limit, and otherwise 0. */
ALWAYS_INLINE uint32_t vec_any_above(vec v, int16_t limit)
{
  return _mm256_movemask_epi8(_mm256_cmpgt_epi16(v, _mm256_set1_epi16(limit))) != 0;
}

#endif
