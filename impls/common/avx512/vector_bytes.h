/* avx2/vector_bytes.h, for AVX-512. It moves bytes with VBMI and VBMI2 where the processor has
 * them, and otherwise as two AVX2 vectors. Those instructions are written as assembly, so that the
 * compiler, which is not told of them, uses them nowhere else. */
#ifndef KEMBENCH_VECTOR_BYTES_H
#define KEMBENCH_VECTOR_BYTES_H

#include "../avx2/bits.h"
#include "../avx2/compacting.h"
#include "field_orders.h"
#include "vector.h"

/* Ice Lake and Zen 4 are the first with both. As a constant function, it is asked once for a loop.
 */
static NEVER_INLINE __attribute__((const, unused)) int has_vbmi(void)
{
  return __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2");
}

/* `volatile` keeps each from being run before has_vbmi() has been asked. */
#define VBMI(name, control, v)                                                                     \
  __extension__({                                                                                  \
    vec result_;                                                                                   \
    __asm__ volatile(name " %2, %1, %0"                                                            \
                     : "=v"(result_)                                                               \
                     : "v"(_mm512_load_si512(control)), "v"(v));                                   \
    result_;                                                                                       \
  })

#define LOW_HALF(v) _mm512_castsi512_si256(v)
#define HIGH_HALF(v) _mm512_extracti64x4_epi64(v, 1)
#define BYTES_OF_VECTOR(bits) (((__mmask64)1 << 4 * (bits)) - 1)

ALWAYS_INLINE size_t store_below(int16_t *out, vec v, int16_t limit)
{
  if (!has_vbmi()) {
    const size_t first = store_16_below(out, LOW_HALF(v), limit);
    return first + store_16_below(out + first, HIGH_HALF(v), limit);
  }
  const __mmask32 kept = _mm512_cmplt_epi16_mask(v, _mm512_set1_epi16(limit));
  /* In a register: on Zen 4, compressing into memory takes over a hundred cycles. */
  __asm__ volatile("vpcompressw %0, %0%{%1%}" : "+v"(v) : "Yk"(kept));
  _mm512_storeu_si512(out, v);
  return (size_t)__builtin_popcount(kept);
}

ALWAYS_INLINE void vec_pack(uint8_t *out, vec v, int bits, int last)
{
  if (bits == 1) {
    store_le(out, _mm512_test_epi16_mask(v, _mm512_set1_epi16(1)), 4);
    return;
  }
  if (!has_vbmi()) {
    pack_vector(out, LOW_HALF(v), bits, 0);
    pack_vector(out + 2 * bits, HIGH_HALF(v), bits, last);
    return;
  }
  const field_order *const order = &field_orders[bits - 2];
  v &= _mm512_set1_epi16((short)((1 << bits) - 1));
  v = _mm512_madd_epi16(v, _mm512_set1_epi32(1 << (16 + bits) | 1));
  v = _mm512_srli_epi64(_mm512_sllv_epi32(v, _mm512_set1_epi64(32 - 2 * bits)), 32 - 2 * bits);
  if (bits & 1) {
    v = _mm512_sllv_epi64(v, (vec){0, 4, 0, 4, 0, 4, 0, 4});
    v = VBMI("vpermb", order->low_nibbles, v) | VBMI("vpermb", order->high_nibbles, v);
  } else {
    v = VBMI("vpermb", order->low_nibbles, v);
  }
  if (last || bits < 8) {
    _mm512_mask_storeu_epi8(out, BYTES_OF_VECTOR(bits), v);
  } else {
    _mm512_storeu_si512(out, v);
  }
}

ALWAYS_INLINE vec vec_from_bits(const uint8_t bits[VEC_LANES / 8])
{
  vec v = _mm512_movm_epi16((__mmask32)load_le(bits, 4));
  __asm__("" : "+v"(v)); /* or the bits could become the mask of a load */
  return v;
}

ALWAYS_INLINE vec vec_unpack(const uint8_t *in, int bits)
{
  if (bits == 1 || !has_vbmi()) {
    const vec low = _mm512_castsi256_si512(unpack_vector(in, bits));
    return _mm512_inserti64x4(low, unpack_vector(in + 2 * bits, bits), 1);
  }
  const field_order *const order = &field_orders[bits - 2];
  const vec fours =
      VBMI("vpermb", order->bytes, _mm512_maskz_loadu_epi8(BYTES_OF_VECTOR(bits), in));
  return VBMI("vpmultishiftqb", order->bits, fours) & _mm512_set1_epi16((short)((1 << bits) - 1));
}

ALWAYS_INLINE void vec_look_up_nibbles(vec out[2], const uint8_t in[VEC_LANES], __m128i table)
{
  /* A lookup reads five bits of its index, so the table is there twice. */
  const vec twice = _mm512_cvtepi8_epi16(_mm256_broadcastsi128_si256(table));
  UNROLL
  for (int i = 0; i < 2; i++) {
    const vec bytes = _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)in + i));
    out[i] = _mm512_permutexvar_epi16(bytes | _mm512_slli_epi32(bytes, 12), twice);
  }
}

ALWAYS_INLINE uint32_t vec_any_above(vec v, int16_t limit)
{
  return _mm512_cmpgt_epi16_mask(v, _mm512_set1_epi16(limit)) != 0;
}

#endif
