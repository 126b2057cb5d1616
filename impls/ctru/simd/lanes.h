/* The operations that AVX2 and AVX-512 spell alike. ref/vec.h says what the first ones do.
 * A back end's vec.h first defines LANES, the register type `raw`, and INTRINSIC(name). */
#ifndef CTRU_LANES_H
#define CTRU_LANES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "compiler.h"

typedef int16_t vec __attribute__((vector_size(2 * LANES)));

/* A chunk is 128 bits, the reach of most shuffles. A pair is two neighbouring lanes. */
#define CHUNKS (LANES / 8)

#define VEC_BINARY(name, a, b) ((vec)INTRINSIC(name)((raw)(a), (raw)(b)))
#define VEC_SHIFT(name, a, count) ((vec)INTRINSIC(name)((raw)(a), count))

ALWAYS_INLINE vec vec_set(int16_t value)
{
  return (vec)INTRINSIC(set1_epi16)(value);
}

ALWAYS_INLINE vec vec_mullo(vec a, vec b)
{
  return VEC_BINARY(mullo_epi16, a, b);
}

ALWAYS_INLINE vec vec_mulhi(vec a, vec b)
{
  return VEC_BINARY(mulhi_epi16, a, b);
}

ALWAYS_INLINE vec vec_mulhrs(vec a, vec b)
{
  return VEC_BINARY(mulhrs_epi16, a, b);
}

ALWAYS_INLINE vec vec_shl(vec a, int count)
{
  return VEC_SHIFT(slli_epi16, a, count);
}

ALWAYS_INLINE vec vec_sar(vec a, int count)
{
  return VEC_SHIFT(srai_epi16, a, count);
}

ALWAYS_INLINE vec vec_sign(vec a)
{
  return vec_sar(a, 15);
}

ALWAYS_INLINE vec vec_abs(vec a)
{
  return (vec)INTRINSIC(abs_epi16)((raw)a);
}

ALWAYS_INLINE vec vec_min(vec a, vec b)
{
  return VEC_BINARY(min_epi16, a, b);
}

ALWAYS_INLINE vec vec_low_bits_signed(vec a, int bits)
{
  return vec_sar(vec_shl(a, 16 - bits), 16 - bits);
}

/* The rest has no counterpart in ref. */

ALWAYS_INLINE vec vec_set_pairs(int16_t even, int16_t odd)
{
  return (vec)INTRINSIC(set1_epi32)((int32_t)((uint16_t)even | (uint32_t)odd << 16));
}

ALWAYS_INLINE vec vec_shr(vec a, int count)
{
  return VEC_SHIFT(srli_epi16, a, count);
}

/* Byte i of each chunk is byte indices[i] of that chunk of `a`, or 0 if the index is negative. */
ALWAYS_INLINE vec vec_shuffle_bytes(vec a, vec indices)
{
  return VEC_BINARY(shuffle_epi8, a, indices);
}

/* Each pair becomes the 32-bit sum of its two products. */
ALWAYS_INLINE vec vec_dot_pairs(vec a, vec b)
{
  return VEC_BINARY(madd_epi16, a, b);
}

#endif
