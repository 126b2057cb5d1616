/* Stands in for the compiler's header, so that ctru/avx512 runs on a CPU that has only AVX2.
 * Most intrinsics do to each half what their AVX2 namesake does to a register. */
#ifndef EMULATED_IMMINTRIN_H
#define EMULATED_IMMINTRIN_H

#pragma GCC system_header
#include_next <immintrin.h>

typedef union {
  __m512i whole;
  __m256i half[2];
  __m128i chunk[4];
  long long quad[8];
  int pair[16];
  short lane[32];
} emulated;

/* The register whose part[i_] is `value`, which may use the operands x_ and y_. */
#define EACH(part, a, b, value)                                                                    \
  __extension__({                                                                                  \
    const emulated x_ __attribute__((unused)) = {(__m512i)(a)};                                    \
    const emulated y_ __attribute__((unused)) = {(__m512i)(b)};                                    \
    emulated r_;                                                                                   \
    for (unsigned i_ = 0; i_ < sizeof r_.part / sizeof *r_.part; i_++) {                           \
      r_.part[i_] = (value);                                                                       \
    }                                                                                              \
    r_.whole;                                                                                      \
  })
#define NONE ((__m512i){0})
#define BINARY(name, a, b) EACH(half, a, b, _mm256_##name(x_.half[i_], y_.half[i_]))
#define SHIFT(name, a, count) EACH(half, a, NONE, _mm256_##name(x_.half[i_], count))

#define _mm512_add_epi8(a, b) BINARY(add_epi8, a, b)
#define _mm512_add_epi32(a, b) BINARY(add_epi32, a, b)
#define _mm512_madd_epi16(a, b) BINARY(madd_epi16, a, b)
#define _mm512_maddubs_epi16(a, b) BINARY(maddubs_epi16, a, b)
#define _mm512_packus_epi16(a, b) BINARY(packus_epi16, a, b)
#define _mm512_min_epi16(a, b) BINARY(min_epi16, a, b)
#define _mm512_mulhi_epi16(a, b) BINARY(mulhi_epi16, a, b)
#define _mm512_mulhi_epu16(a, b) BINARY(mulhi_epu16, a, b)
#define _mm512_mulhrs_epi16(a, b) BINARY(mulhrs_epi16, a, b)
#define _mm512_mullo_epi16(a, b) BINARY(mullo_epi16, a, b)
#define _mm512_shuffle_epi8(a, b) BINARY(shuffle_epi8, a, b)
#define _mm512_sllv_epi32(a, b) BINARY(sllv_epi32, a, b)
#define _mm512_srlv_epi64(a, b) BINARY(srlv_epi64, a, b)
#define _mm512_unpackhi_epi8(a, b) BINARY(unpackhi_epi8, a, b)
#define _mm512_unpacklo_epi8(a, b) BINARY(unpacklo_epi8, a, b)
#define _mm512_unpackhi_epi16(a, b) BINARY(unpackhi_epi16, a, b)
#define _mm512_unpackhi_epi32(a, b) BINARY(unpackhi_epi32, a, b)
#define _mm512_unpacklo_epi16(a, b) BINARY(unpacklo_epi16, a, b)
#define _mm512_unpacklo_epi32(a, b) BINARY(unpacklo_epi32, a, b)
#define _mm512_slli_epi16(a, count) SHIFT(slli_epi16, a, count)
#define _mm512_slli_epi32(a, count) SHIFT(slli_epi32, a, count)
#define _mm512_srai_epi16(a, count) SHIFT(srai_epi16, a, count)
#define _mm512_srli_epi16(a, count) SHIFT(srli_epi16, a, count)
#define _mm512_srli_epi32(a, count) SHIFT(srli_epi32, a, count)
#define _mm512_abs_epi16(a) EACH(half, a, NONE, _mm256_abs_epi16(x_.half[i_]))
#define _mm512_set1_epi16(value) EACH(half, NONE, NONE, _mm256_set1_epi16(value))
#define _mm512_set1_epi32(value) EACH(half, NONE, NONE, _mm256_set1_epi32(value))
#define _mm512_broadcast_i32x4(a) EACH(chunk, NONE, NONE, a)
#define _mm512_castsi128_si512 _mm512_broadcast_i32x4
#define _mm512_castsi512_si128(a) _mm512_extracti32x4_epi32(a, 0)
#define _mm512_movm_epi16(mask) EACH(lane, NONE, NONE, (mask) >> i_ & 1 ? -1 : 0)
#define _mm512_permutexvar_epi32(index, a) EACH(pair, index, a, y_.pair[x_.pair[i_] & 15])
#define _mm512_permutex2var_epi64(a, index, b)                                                     \
  EACH(quad, a, b, ((index)[i_] & 8 ? y_ : x_).quad[(index)[i_] & 7])
#define _mm512_test_epi16_mask(a, b)                                                               \
  __extension__({                                                                                  \
    const emulated both_ = {(a) & (b)};                                                            \
    unsigned mask_ = 0;                                                                            \
    for (unsigned i_ = 0; i_ < 32; i_++) {                                                         \
      mask_ |= (unsigned)(both_.lane[i_] != 0) << i_;                                              \
    }                                                                                              \
    mask_;                                                                                         \
  })

/* The compiler's header may have these as macros. */
#undef _mm512_extracti32x4_epi32
#undef _mm512_inserti32x4
#undef _mm512_mask_blend_epi16
#undef _mm512_shuffle_i32x4
#undef _mm512_shuffle_ps
#define _mm512_extracti32x4_epi32(a, k) ((emulated){a}.chunk[k])
#define _mm512_inserti32x4(a, b, k) EACH(chunk, a, NONE, i_ == (k) ? (b) : x_.chunk[i_])
#define _mm512_mask_blend_epi16(mask, a, b) EACH(lane, a, b, ((mask) >> i_ & 1 ? y_ : x_).lane[i_])
#define _mm512_shuffle_i32x4(a, b, order)                                                          \
  EACH(chunk, a, b, (i_ < 2 ? x_ : y_).chunk[(order) >> 2 * i_ & 3])
#define _mm512_shuffle_ps(a, b, order)                                                             \
  EACH(half, a, b, (__m256i)_mm256_shuffle_ps((__m256)x_.half[i_], (__m256)y_.half[i_], order))

#endif
