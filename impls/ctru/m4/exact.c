/* The steps of decryption's product over the integers, from its residues modulo two primes. */
#include "ring.h"

/* The next coefficient without its top bit, as a signed number. */
ALWAYS_INLINE uint32_t take_centred(bit_reader *reader)
{
  const unsigned spare = 32 - (CIPHERTEXT_BITS - 1);
  return (uint32_t)((int32_t)(take_bits(reader, CIPHERTEXT_BITS) << spare) >> spare);
}

void poly_unpack_centred(pair *c, pair *copy, const uint8_t ct[CIPHERTEXT_BYTES])
{
  for (int run = 0; run < RUNS; run++, ct += 4 * CIPHERTEXT_BITS) {
    bit_reader reader = read_from(ct);
    UNROLL
    for (int i = 0; i < RUN_PAIRS; i++) {
      const uint32_t even = take_centred(&reader), odd = take_centred(&reader);
      const pair centred = bottoms(even, odd);
      *c++ = centred;
      *copy++ = centred;
    }
  }
}

/* The integer is mod_q + Q t, and t is so small that it equals its reduced residue. */
void runs_combine(pair *mod_q, const pair *mod_p, const uint8_t *ct, int runs)
{
  const modulus p = prime_1153.m;
  const uint32_t garner = garner_constant, factors = 2 << 16 | 2 * Q;
  for (; runs > 0; runs--, ct += 4 * CIPHERTEXT_BITS) {
    ASSERT_BOUND(mod_q, RUN_PAIRS, BOUND_INTT);
    ASSERT_BOUND(mod_p, RUN_PAIRS, BOUND_INTT);
    bit_reader reader = read_from(ct);
    UNROLL
    for (int i = 0; i < RUN_PAIRS; i++) {
      const pair low = *mod_q, difference = usub16(*mod_p++, low);
      /* Each is c + 2 mod_q + 2 Q t, with other bits above those that count. */
      const uint32_t even = take_bits(&reader, CIPHERTEXT_BITS) + (low << 1);
      const uint32_t odd = smlatt(low, factors, take_bits(&reader, CIPHERTEXT_BITS));
      *mod_q++ = bottoms(smlatb(bottom_times(difference, garner, p), factors, even),
                         smlatb(top_times(difference, garner, p), factors, odd));
    }
  }
}

void poly_multiply_exact(pair work[3][PAIRS], const uint8_t ct[CIPHERTEXT_BYTES],
                         const uint8_t packed_secret[PACKED_SECRET_BYTES])
{
  poly_unpack_centred(work[0], work[1], ct);
  for (int i = 0; i < 2; i++) {
    const prime *const field = i == 0 ? &prime_q : &prime_1153;
    poly_ntt(work[i], field);
    poly_unpack_secret(work[2], packed_secret);
    poly_ntt(work[2], field);
    blocks_multiply(work[i], work[2], 0, BLOCKS, field);
    poly_intt(work[i], field->product_scale, field);
  }
  runs_combine(work[0], work[1], ct, RUNS);
}
