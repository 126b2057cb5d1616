/* Decryption's product, over the integers, from its residues modulo two primes. */
#include "bits.h"
#include "ring.h"

/* The product is doubled, so it only counts modulo Q2/2, and c can shrink.
 * Out: |c| <= Q2/4 */
static void unpack_centred(pair c[PAIRS], const uint8_t ct[CIPHERTEXT_BYTES])
{
  for (int run = 0; run < RUNS; run++, c += RUN_PAIRS, ct += 4 * CIPHERTEXT_BITS) {
    bit_reader reader = read_from(ct);
    UNROLL
    for (int i = 0; i < RUN_PAIRS; i++) {
      const pair fields = take_loose_pair(&reader, CIPHERTEXT_BITS);
      c[i] = usub16(fields & BOTH(Q2 / 4 - 1), fields & BOTH(Q2 / 4));
    }
  }
}

/* product = c half_f. Out: |product| <= BOUND_INTT */
static void multiply_modulo(pair product[PAIRS], pair scratch[PAIRS], const uint8_t *ct,
                            const uint8_t *packed_secret, const prime *field)
{
  unpack_centred(product, ct);
  poly_ntt(product, field);
  poly_unpack_secret(scratch, packed_secret);
  poly_ntt(scratch, field);
  blocks_multiply(product, scratch, 0, BLOCKS, field);
  poly_intt(product, field->product_scale, field);
}

void poly_multiply_exact(pair work[3][PAIRS], const uint8_t ct[CIPHERTEXT_BYTES],
                         const uint8_t packed_secret[PACKED_SECRET_BYTES])
{
  multiply_modulo(work[0], work[2], ct, packed_secret, &prime_q);
  multiply_modulo(work[1], work[2], ct, packed_secret, &prime_1153);

  /* The integer is mod_q + Q t, and t is so small that it equals its reduced residue. */
  const modulus p = prime_1153.m;
  const uint32_t garner = garner_constant;
  pair *mod_q = work[0];
  const pair *mod_p = work[1];
  for (int run = 0; run < RUNS; run++, ct += 4 * CIPHERTEXT_BITS) {
    bit_reader reader = read_from(ct);
    UNROLL
    for (int i = 0; i < RUN_PAIRS; i++) {
      const pair low = *mod_q, difference = usub16(*mod_p++, low);
      const pair rest = bottoms(smultb(bottom_times(difference, garner, p), Q),
                                smultb(top_times(difference, garner, p), Q));
      const pair product = uadd16(low, rest);
      *mod_q++ = uadd16(take_loose_pair(&reader, CIPHERTEXT_BITS), uadd16(product, product));
    }
  }
}
