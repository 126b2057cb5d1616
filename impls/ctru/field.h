/* Arithmetic modulo a prime p, on every lane of a `vec`. All values may be secret.
 * tools/bounds.py follows these bounds through each function that is built from them. */
#ifndef CTRU_FIELD_H
#define CTRU_FIELD_H

#include "bounds.h"
#include "debug.h"
#include "primes.h"

typedef struct {
  vec p, p_inverse, barrett;
} modulus;

ALWAYS_INLINE modulus modulus_of(const prime *field)
{
  return (modulus){vec_set(field->p), vec_set(field->p_inverse), vec_set(field->barrett)};
}

ALWAYS_INLINE factor factor_of(vec value, modulus m)
{
  return (factor){value, vec_mullo(value, m.p_inverse)};
}

/* Montgomery's product a b / R.
 * In:  any a and b
 * Out: |r| <= |a b| / R + p/2 */
ALWAYS_INLINE vec mul_by(vec a, factor b, modulus m)
{
  return vec_mulhi(a, b.value) - vec_mulhi(vec_mullo(a, b.twisted), m.p);
}

ALWAYS_INLINE vec mul(vec a, vec b, modulus m)
{
  return mul_by(a, factor_of(b, m), m);
}

/* Barrett's reduction, with a coarse quotient that costs one multiplication.
 * In:  any a
 * Out: |r| <= BOUND_REDUCED for Q, and |r| < p for either prime */
ALWAYS_INLINE vec reduce(vec a, modulus m)
{
  const vec r = a - vec_mullo(vec_mulhrs(a, m.barrett), m.p);
  ASSERT_BOUND(&r, 1, BOUND_REDUCED);
  return r;
}

/* In:  any a
 * Out: 0 <= r < p */
ALWAYS_INLINE vec to_unsigned(vec a, modulus m)
{
  const vec r = reduce(a, m);
  return r + (vec_sign(r) & m.p);
}

/* The way to a^(Q - 2), which is the inverse, or 0 if a is 0. It keeps Montgomery form.
 * Each step takes one more bit of that public exponent.
 * In and out: |a| <= BOUND_REDUCED */
#define FERMAT_STEPS 11

typedef struct {
  vec square, power;
  unsigned steps;
} fermat_chain;

ALWAYS_INLINE fermat_chain fermat_begin(vec a)
{
  ASSERT_BOUND(&a, 1, BOUND_REDUCED);
  return (fermat_chain){a, a, 0};
}

ALWAYS_INLINE void fermat_advance(fermat_chain *chain, unsigned until, modulus q)
{
  while (chain->steps < until) {
    chain->square = mul(chain->square, chain->square, q);
    if ((Q - 2) >> ++chain->steps & 1) {
      chain->power = mul(chain->power, chain->square, q);
    }
  }
  ASSERT_BOUND(&chain->power, 1, BOUND_REDUCED);
}

ALWAYS_INLINE vec fermat_inverse(vec a, modulus q)
{
  fermat_chain chain = fermat_begin(a);
  fermat_advance(&chain, FERMAT_STEPS, q);
  return chain.power;
}

#endif
