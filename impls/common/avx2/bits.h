/* portable/bits.h, for AVX2. Each half of a vector holds eight values, which are `bits` bytes. */
#ifndef KEMBENCH_BITS_H
#define KEMBENCH_BITS_H

#include <immintrin.h>

#include "bytes.h"

/* A shuffle that moves bytes up by `distance`, for destinations from `first` to before `end`. */
ALWAYS_INLINE __m256i bits_move(int distance, int first, int end)
{
#define BITS_SOURCE(i) (char)((i) >= first && (i) < end ? (i) - distance : -1)
#define BITS_SOURCES(i) BITS_SOURCE(i), BITS_SOURCE(i + 1), BITS_SOURCE(i + 2), BITS_SOURCE(i + 3)
#define BITS_HALF BITS_SOURCES(0), BITS_SOURCES(4), BITS_SOURCES(8), BITS_SOURCES(12)
  return _mm256_setr_epi8(BITS_HALF, BITS_HALF);
}

/* With an odd number of bits, the second four values start in the middle of a byte. */
ALWAYS_INLINE __m256i bits_offsets(int bits)
{
  return _mm256_setr_epi64x(0, 4 * (bits & 1), 0, 4 * (bits & 1));
}

/* Write 2 `bits` bytes. Unless it is the `last`, it may also overwrite the 2 `bits` that follow. */
ALWAYS_INLINE void pack_vector(uint8_t *out, __m256i v, int bits, int last)
{
  v = _mm256_and_si256(v, _mm256_set1_epi16((short)((1 << bits) - 1)));
  v = _mm256_madd_epi16(v, _mm256_set1_epi32(1 << (16 + bits) | 1));
  v = _mm256_srli_epi64(_mm256_sllv_epi32(v, _mm256_set1_epi64x(32 - 2 * bits)), 32 - 2 * bits);
  if (bits & 1) {
    v = _mm256_sllv_epi64(v, bits_offsets(bits));
  }
  v = _mm256_or_si256(_mm256_shuffle_epi8(v, bits_move(0, 0, 8)),
                      _mm256_shuffle_epi8(v, bits_move((bits >> 1) - 8, bits >> 1, bits)));
  const __m128i low = _mm256_castsi256_si128(v), high = _mm256_extracti128_si256(v, 1);
  memcpy(out, &low, bits < 8 ? (size_t)bits : 16);
  memcpy(out + bits, &high, bits < 8 || last ? (size_t)bits : 16);
}

/* Byte by byte: a copy of three bytes into a word would stall the load that follows. */
ALWAYS_INLINE __m128i bits_load_short(const uint8_t *in, int length)
{
  uint64_t word = 0;
  UNROLL
  for (int i = 0; i < (length & 7); i++) {
    word |= (uint64_t)in[i] << 8 * i;
  }
  return _mm_cvtsi64_si128((long long)word);
}

/* Read 2 `bits` bytes, and no others. */
ALWAYS_INLINE __m256i unpack_vector(const uint8_t *in, int bits)
{
  __m128i low, high;
  if (bits < 8) {
    low = bits_load_short(in, bits);
    high = bits_load_short(in + bits, bits);
  } else { /* the second load ends where the bytes do, so they are at its top */
    low = _mm_loadu_si128((const __m128i *)in);
    high = _mm_loadu_si128((const __m128i *)(in + 2 * bits - 16));
  }
  const __m256i skipped =
      _mm256_set_m128i(_mm_set1_epi8((char)(bits < 8 ? 0 : 16 - bits)), _mm_setzero_si128());
  if (bits <= 10 || bits == 12) { /* no value has bits in three bytes */
#define BITS_BYTES(i) (short)(((i) * bits >> 3) * 257 + 256)
#define BITS_FACTOR(i) (short)(1 << ((16 - bits - ((i) * bits & 7)) & 15))
#define BITS_EIGHT(of) of(0), of(1), of(2), of(3), of(4), of(5), of(6), of(7)
    const __m256i twos = _mm256_setr_epi16(BITS_EIGHT(BITS_BYTES), BITS_EIGHT(BITS_BYTES));
    const __m256i to_top = _mm256_setr_epi16(BITS_EIGHT(BITS_FACTOR), BITS_EIGHT(BITS_FACTOR));
    const __m256i v =
        _mm256_shuffle_epi8(_mm256_set_m128i(high, low), _mm256_add_epi8(twos, skipped));
    return _mm256_srli_epi16(_mm256_mullo_epi16(v, to_top), 16 - bits);
  }
  const __m256i fours = _mm256_and_si256(bits_move(0, 0, 8), bits_move(8 - (bits >> 1), 8, 16));
  __m256i v = _mm256_shuffle_epi8(_mm256_set_m128i(high, low), _mm256_add_epi8(fours, skipped));
  if (bits & 1) {
    v = _mm256_srlv_epi64(v, bits_offsets(bits));
  }
  v = _mm256_blend_epi32(v, _mm256_slli_epi64(v, 32 - 2 * bits), 0xAA);
  v = _mm256_blend_epi16(v, _mm256_slli_epi32(v, 16 - bits), 0xAA);
  return _mm256_and_si256(v, _mm256_set1_epi16((short)((1 << bits) - 1)));
}

ALWAYS_INLINE void pack_bits(uint8_t *out, const int16_t *values, size_t count, unsigned bits)
{
  for (; count > 16; count -= 16, values += 16, out += 2 * bits) {
    pack_vector(out, _mm256_loadu_si256((const __m256i *)values), (int)bits, 0);
  }
  pack_vector(out, _mm256_loadu_si256((const __m256i *)values), (int)bits, 1);
}

ALWAYS_INLINE void unpack_bits(int16_t *values, const uint8_t *in, size_t count, unsigned bits)
{
  for (; count > 0; count -= 16, values += 16, in += 2 * bits) {
    _mm256_storeu_si256((__m256i *)values, unpack_vector(in, (int)bits));
  }
}

#endif
