/* Q2 has no NTT, so the product is taken over the integers, from its residues modulo two primes. */
#include "exact.h"

#include "field.h"

#define P 1153
#define Q_INVERSE_MOD_P ((P - 1) / 2) /* because Q = -2 (mod P) */
#define GARNER ((Q_INVERSE_MOD_P * 65536 + P / 2) % P - P / 2)

/* product = c half_f, from the residues of half_f. */
static void multiply_modulo(poly *product, const poly *c, const poly *residues, const prime *field)
{
  /* The product is doubled, so it only counts modulo Q2/2, and c can shrink to |c| <= Q2/4. */
  UNROLL_BY_FOUR
  for (int i = 0; i < VECTORS; i++) {
    product->v[i] = vec_low_bits_signed(c->v[i], CIPHERTEXT_BITS - 1);
  }
  poly_ntt_wide(product, product, field);
  poly_multiply(product, product, residues, field);
  poly_intt(product, field->r_squared, field);
}

/* As poly_multiply_exact(), for a product that the two primes determine. The residues of half_f
 * modulo Q may lie in `mod_p`, which is overwritten. */
ALWAYS_INLINE void multiply_whole(poly *c, const poly *f_mod_q, const poly *f_mod_p, poly *mod_p)
{
  ASSERT_RANGE(c, 1, 0, Q2 - 1);
  poly mod_q;
  multiply_modulo(&mod_q, c, f_mod_q, &prime_q);
  multiply_modulo(mod_p, c, f_mod_p, &prime_1153);

  /* The integer is mod_q + Q t. Both t and the Montgomery product that is congruent to it are so
   * small that they are equal. */
  const modulus p = modulus_of(&prime_1153);
  UNROLL_BY_FOUR
  for (int i = 0; i < VECTORS; i++) {
    const vec low = mod_q.v[i];
    const vec t = mul(mod_p->v[i] - low, vec_set(GARNER), p);
    c->v[i] += low + low + (vec_mullo(t, vec_set(2 * Q)) & vec_set(Q2 - 1));
  }
}

ALWAYS_INLINE void multiply(poly *c, const poly *f_mod_q, const poly *f_mod_p, poly *spare)
{
#if EXACT_IN_PARTS
  /* The whole product could pass Q P / 2, so the low five bits of c are multiplied apart. */
  poly low, other;
  for (int i = 0; i < VECTORS; i++) {
    low.v[i] = c->v[i] & vec_set(31);
    c->v[i] = vec_sar(c->v[i], 5);
  }
  multiply_whole(&low, f_mod_q, f_mod_p, &other);
  multiply_whole(c, f_mod_q, f_mod_p, spare);
  for (int i = 0; i < VECTORS; i++) {
    c->v[i] = vec_shl(c->v[i] & vec_set(Q2 / 32 - 1), 5) + (low.v[i] & vec_set(Q2 - 1));
  }
#else
  multiply_whole(c, f_mod_q, f_mod_p, spare);
#endif
}

void poly_multiply_exact(poly *c, poly *half_f)
{
  poly mod_q;
  poly_ntt_small(&mod_q, half_f, &prime_q);
  poly_ntt_small(half_f, half_f, &prime_1153);
  multiply(c, &mod_q, half_f, &mod_q);
}

void exact_factor_of(exact_factor *f, const poly *half_f)
{
  poly_ntt_small(&f->mod_q, half_f, &prime_q);
  poly_ntt_small(&f->mod_p, half_f, &prime_1153);
}

void poly_multiply_by_factor(poly *c, const exact_factor *f)
{
  poly spare;
  multiply(c, &f->mod_q, &f->mod_p, &spare);
}
