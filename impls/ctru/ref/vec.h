/* A vector of one 16-bit lane. Shared code uses + - & | ^ on a `vec`, never with overflow, and the
 * functions here. simd/lanes.h is the same interface for wider vectors. */
#ifndef CTRU_VEC_H
#define CTRU_VEC_H

#include <stdint.h>

#include "ct.h"

#define LANES 1

typedef int16_t vec;

ALWAYS_INLINE vec vec_set(int16_t value)
{
  return value;
}

/* The low half of the product, the high half, and the product over 2^15, rounded. */
ALWAYS_INLINE vec vec_mullo(vec a, vec b)
{
  return (vec)((int32_t)a * b);
}

ALWAYS_INLINE vec vec_mulhi(vec a, vec b)
{
  return (vec)((int32_t)a * b >> 16);
}

ALWAYS_INLINE vec vec_mulhrs(vec a, vec b)
{
  return (vec)(((int32_t)a * b + (1 << 14)) >> 15);
}

ALWAYS_INLINE vec vec_shl(vec a, int count)
{
  return (vec)((uint32_t)a << count);
}

ALWAYS_INLINE vec vec_sar(vec a, int count)
{
  return (vec)(a >> count);
}

/* All ones where a < 0, otherwise 0. */
ALWAYS_INLINE vec vec_sign(vec a)
{
  return (vec)ct_barrier((uint32_t)(a >> 15));
}

/* In: a > -2^15 */
ALWAYS_INLINE vec vec_abs(vec a)
{
  const vec sign = vec_sign(a);
  return (a ^ sign) - sign;
}

/* In: |a - b| < 2^15 */
ALWAYS_INLINE vec vec_min(vec a, vec b)
{
  const vec difference = a - b;
  return b + (difference & vec_sign(difference));
}

/* a modulo 2^bits, in [-2^(bits - 1), 2^(bits - 1)). */
ALWAYS_INLINE vec vec_low_bits_signed(vec a, int bits)
{
  return vec_sar(vec_shl(a, 16 - bits), 16 - bits);
}

/* Lane k is all ones if bit LANES * index + k of the string is set, otherwise 0. */
ALWAYS_INLINE vec vec_from_bits(const uint8_t *bits, unsigned index)
{
  return vec_sign(vec_shl(bits[index >> 3], 15 - (int)(index & 7)));
}

/* 1 if some lane is 0, otherwise 0. */
ALWAYS_INLINE uint32_t vec_any_zero(vec a)
{
  return (ct_barrier((uint16_t)a) - 1) >> 31;
}

#endif
