#include "rounding.h"

#include "field.h"

/* For y = Q2 x (mod Q), the integer nearest Q2 x / Q, modulo Q2. With r as the centred residue of
 * y, that integer is (Q2 x - r) / Q, and an exact division is a product with 1/Q modulo Q2.
 * In:  |y| <= BOUND_ROUNDING, up to which tools/bounds.py checks the quotient for every y
 * Out: any */
ALWAYS_INLINE vec round_scaled(vec y, modulus q)
{
  ASSERT_BOUND(&y, 1, BOUND_ROUNDING);
  const vec quotient = vec_mulhrs(vec_mulhi(y, vec_set(((1 << 26) + Q / 2) / Q)), vec_set(1 << 5));
  return vec_mullo(vec_mullo(quotient, q.p) - y, q.p_inverse);
}

void poly_round(poly *a, const poly *e, const uint8_t codewords[CODEWORD_BYTES])
{
  ASSERT_BOUND(a, 1, BOUND_INTT);
  const modulus q = modulus_of(&prime_q);
  UNROLL_BY_FOUR
  for (int i = 0; i < VECTORS; i++) {
    /* Q2/2 is what CNTR adds after rounding. CTRU adds (Q + 1)/2 before, which Q2 scales to it. */
    const vec bit = vec_from_bits(codewords, i) & vec_set(Q2 / 2);
    const vec c = CTRU_IS_CNTR ? round_scaled(a->v[i], q) ^ bit
                               : round_scaled(a->v[i] + vec_shl(e->v[i], CIPHERTEXT_BITS) + bit, q);
    a->v[i] = c & vec_set(Q2 - 1);
  }
}
