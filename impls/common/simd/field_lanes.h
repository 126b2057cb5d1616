/* Arithmetic modulo Q on a vector of signed 16-bit lanes. Every value may be secret. The scheme's
 * poly.h gives N, Q, Q_INVERSE (modulo 2^16) and poly. Q lies between 2^11 and 2^13. */
#ifndef KEMBENCH_FIELD_LANES_H
#define KEMBENCH_FIELD_LANES_H

#include "debug.h"
#include "poly.h"
#include "vector.h"

#define VECTORS (N / VEC_LANES)
#define OVER_Q(exponent) (int16_t)(((1 << (exponent)) + Q / 2) / Q)

#define vec_set VEC(set1_epi16)
#define vec_add VEC(add_epi16)
#define vec_sub VEC(sub_epi16)
#define vec_low VEC(mullo_epi16)
#define vec_high VEC(mulhi_epi16)

ALWAYS_INLINE vec vec_load(const int16_t *values, int index)
{
  return ((const vec *)values)[index];
}

ALWAYS_INLINE void vec_store(poly *a, int index, vec v)
{
  ((vec *)a->c)[index] = v;
}

/* A constant that the compiler would otherwise multiply by with slower shifts and additions. */
ALWAYS_INLINE vec vec_opaque(int16_t value)
{
  vec v = vec_set(value);
  __asm__("" : VEC_OPERAND(v));
  return v;
}

/* A factor together with its product with Q_INVERSE, which saves a multiplication at each use. */
typedef struct {
  vec value, twisted;
} factor;

ALWAYS_INLINE factor factor_of(vec value)
{
  return (factor){value, vec_low(value, vec_opaque((int16_t)(uint16_t)Q_INVERSE))};
}

/* Montgomery's product.
 * In:  any lanes
 * Out: r = a b / 2^16 (mod Q), and |r| <= |a b| / 2^16 + Q / 2 + 1 */
ALWAYS_INLINE vec times(vec a, factor b)
{
  return vec_sub(vec_high(a, b.value), vec_high(vec_low(a, b.twisted), vec_set(Q)));
}

/* Barrett's reduction.
 * In:  any lanes
 * Out: |r| <= Q / 2 */
ALWAYS_INLINE vec centre(vec a)
{
  const vec estimate = vec_high(a, vec_set(Q > 4096 ? OVER_Q(27) : OVER_Q(26)));
  const vec quotient = VEC(mulhrs_epi16)(estimate, vec_set(Q > 4096 ? 1 << 4 : 1 << 5));
  return vec_sub(a, vec_low(quotient, vec_opaque(Q)));
}

/* In:  any lanes
 * Out: in [0, Q) */
ALWAYS_INLINE vec canonical(vec a)
{
  a = centre(a);
  return VEC(min_epu16)(a, vec_add(a, vec_set(Q)));
}

#endif
