/* The Cortex-M4 back end. Two coefficients share a word, in their natural order, and residues are
 * in the order of the public key. Every value may be secret, and bytes may have any alignment.
 *
 * A function that takes a count works on part of a polynomial, so that its caller needs no buffer
 * for the whole. */
#ifndef CTRU_RING_H
#define CTRU_RING_H

#include "bit_stream.h"
#include "m4_bounds.h"
#include "ntt.h"
#include "params.h"
#include "plantard.h"

#define PAIRS (N / 2)
#define E (D / 2) /* pairs in a block */

#define RUNS (PAIRS / RUN_PAIRS)

/* The tables hold constants in the form of plantard.h, in the order in which ntt.inc reads them. */
typedef struct {
  modulus m;
  uint32_t forward[BLOCKS - 1], inverse[BLOCKS - 1];
  uint32_t gammas[BLOCKS];   /* block j is taken modulo x^D - gammas[j] */
  uint32_t product_scale[2]; /* for ntt_inverse(): -2^32, which a product has lost */
  uint32_t public_scale[2];  /* -2^16, for a product with a public key */
} prime;

extern const prime prime_q, prime_1153;

/* 1/Q modulo 1153, as a constant. */
extern const uint32_t garner_constant;

/* In:  |a| <= BOUND_WIDE
 * Out: |a| <= BOUND_NTT */
ALWAYS_INLINE void poly_ntt(pair a[PAIRS], const prime *field)
{
  ASSERT_BOUND(a, PAIRS, BOUND_WIDE);
  ntt_forward(a, field->forward, field->m.p);
  ASSERT_BOUND(a, PAIRS, BOUND_NTT);
}

/* In:  |a| <= BOUND_REDUCED
 * Out: |a| <= BOUND_INTT */
ALWAYS_INLINE void poly_intt(pair a[PAIRS], const uint32_t scale[2], const prime *field)
{
  ASSERT_BOUND(a, PAIRS, BOUND_REDUCED);
  ntt_inverse(a, field->inverse, field->m.p, scale);
  ASSERT_BOUND(a, PAIRS, BOUND_INTT);
}

/* The centred binomial distribution.
 * Out: |a| <= ETA */
void runs_sample(pair *a, const uint8_t *noise, int runs);

/* a = -a b / 2^32, for `count` blocks, at least one. Both point to block `first`.
 * In:  |a|, |b| <= BOUND_NTT
 * Out: |a| <= BOUND_REDUCED */
void blocks_multiply(pair *a, const pair *b, int first, int count, const prime *field);

/* a = -2^48 / a modulo Q, so that its product with g is the 2^16 g/a of a public key. Returns 1 if
 * that exists, and otherwise 0. The result is as secret as `a`, and so is what `scratch` holds.
 * Both have `count` blocks, and those of `a` start at block `first`.
 * In:  |a| <= BOUND_NTT
 * Out: |a| <= BOUND_REDUCED */
uint32_t blocks_invert(pair *a, pair *scratch, int first, int count);

/* In: |a| <= BOUND_REDUCED */
void poly_pack_public(uint8_t out[PUBLIC_KEY_BYTES], const pair a[PAIRS]);

/* Out: 0 <= a < 2^PUBLIC_BITS */
void runs_unpack_public(pair *a, const uint8_t *in, int runs);

/* Pack f = 2 half_f + 1, and leave f in its place.
 * In:  |half_f| <= ETA
 * Out: |f| <= 2 ETA + 1 */
void poly_pack_secret(uint8_t out[PACKED_SECRET_BYTES], pair half_f[PAIRS]);

/* Out: |half_f| <= ETA for a key that poly_pack_secret() wrote, and <= BOUND_WIDE for any */
void poly_unpack_secret(pair half_f[PAIRS], const uint8_t in[PACKED_SECRET_BYTES]);

/* Add the noise and the encoded message, round to Q2 and pack. CNTR does not read `e`,
 * which may be where `out` is.
 * In: |sigma| <= BOUND_INTT, |e| <= ETA */
void runs_round(uint8_t *out, const pair *sigma, const pair *e, const uint8_t *message, int runs);

/* The product with half_f is doubled, so it only counts modulo Q2/2, and c can shrink. `copy` gets
 * the same, and may be `c`.
 * Out: |c| <= Q2/4 */
void poly_unpack_centred(pair *c, pair *copy, const uint8_t ct[CIPHERTEXT_BYTES]);

/* From c half_f modulo Q and modulo 1153, leave c (2 half_f + 1) modulo Q2 in the first.
 * In: both at most BOUND_INTT */
void runs_combine(pair *mod_q, const pair *mod_p, const uint8_t *ct, int runs);

/* v = c (2 half_f + 1) modulo Q2, in any representative. Three buffers, of which v is the first. */
void poly_multiply_exact(pair work[3][PAIRS], const uint8_t ct[CIPHERTEXT_BYTES],
                         const uint8_t packed_secret[PACKED_SECRET_BYTES]);

/* The message whose codewords, scaled by Q2/2, are nearest.
 * In: any v; only v mod Q2 counts */
void runs_decode(uint8_t *message, const pair *v, int runs);

#endif
