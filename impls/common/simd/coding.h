/* Sampling, rounding and packing of polynomials modulo Q, in vectors. */
#ifndef KEMBENCH_CODING_H
#define KEMBENCH_CODING_H

#include "field_lanes.h"
#include "vector_bytes.h"

#define PACKED_VECTOR(bits) (VEC_LANES / 8 * (bits))

/* The centred binomial distribution, from four bits for each coefficient.
 * Out: |a| <= 2 */
ALWAYS_INLINE void binomial_of_two(poly *a, const uint8_t bytes[N / 2])
{
  const __m128i of_nibble = _mm_setr_epi8(0, 1, 1, 2, -1, 0, 0, 1, -1, 0, 0, 1, -2, -1, -1, 0);
  for (int i = 0; i < VECTORS; i += 2, bytes += VEC_LANES) {
    vec_look_up_nibbles((vec *)a->c + i, bytes, of_nibble);
  }
}

/* Round x 2^bits / Q, modulo 2^bits. The remainder corrects an estimate of the quotient.
 * In: |x| <= 2 Q, and bits <= 10. If Q is below 2^12, bits may be 11. */
ALWAYS_INLINE vec compress(vec x, int bits)
{
  const vec scaled = vec_high(bits == 11 ? vec_add(x, x) : x, vec_set(OVER_Q(26)));
  const vec estimate = bits < 10 ? VEC(srai_epi16)(scaled, 10 - bits) : scaled;
  const vec remainder = vec_sub(VEC(slli_epi16)(x, bits), vec_low(estimate, vec_opaque(Q)));
  return vec_increment_where_above(estimate, remainder, vec_set(Q / 2));
}

/* Round y Q / 2^bits.
 * In:  0 <= y < 2^bits
 * Out: in [0, Q) */
ALWAYS_INLINE vec decompress(vec y, int bits)
{
  return VEC(mulhrs_epi16)(VEC(slli_epi16)(y, 15 - bits), vec_set(Q));
}

/* Vector `index` of a message, with (Q + 1) / 2 for each bit that is set. */
ALWAYS_INLINE vec decompress_message(const uint8_t message[N / 8], int index)
{
  return vec_from_bits(message + PACKED_VECTOR(1) * index) & vec_set((Q + 1) / 2);
}

/* Write vector `index` of a polynomial. The earlier ones must come first. */
ALWAYS_INLINE void pack(uint8_t *out, int index, vec v, int bits)
{
  if (index < VECTORS - 1) {
    vec_pack(out + PACKED_VECTOR(bits) * index, v, bits, 0);
  } else {
    vec_pack(out + PACKED_VECTOR(bits) * index, v, bits, 1);
  }
}

ALWAYS_INLINE vec unpack(const uint8_t *in, int index, int bits)
{
  return vec_unpack(in + PACKED_VECTOR(bits) * index, bits);
}

#endif
