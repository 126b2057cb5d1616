#include "pke.h"

#include "e8.h"
#include "exact.h"
#include "invert.h"
#include "prepared_keys.h"
#include "rounding.h"

NEVER_INLINE uint32_t pke_keygen(uint8_t pk[PUBLIC_KEY_BYTES],
                                 uint8_t packed_secret[PACKED_SECRET_BYTES],
                                 const uint8_t noise[2 * NOISE_BYTES])
{
  static const uint8_t constant_term[4] = {1};
  poly f[1], g[1];

  poly_sample(f, noise);
  UNROLL_BY_FOUR
  for (int i = 0; i < VECTORS; i++) {
    f->v[i] += f->v[i];
    g->v[i] = vec_set(2 * ETA + 1) - f->v[i];
  }
  const vec one = vec_from_bits(constant_term, 0) & vec_set(1);
  f->v[0] += one;
  g->v[0] -= one;
  poly_pack_secret(packed_secret, g);

  poly_ntt_small(f, f, &prime_q);
  const uint32_t invertible = poly_invert(f);
  poly_sample(g, noise + NOISE_BYTES);
  poly_ntt_small(g, g, &prime_q);
  poly_multiply(g, f, g, &prime_q); /* R^2/f times g, over R: the R g/f that the key holds */
  poly_pack_public(pk, g);

  return invertible;
}

/* `h` may be `spare`. */
ALWAYS_INLINE void encrypt_to(uint8_t ct[CIPHERTEXT_BYTES], const poly *h, poly *spare,
                              const uint8_t message[MESSAGE_BYTES],
                              const uint8_t noise[ENCRYPTION_NOISE_BYTES])
{
  poly sigma[1];
  uint8_t codewords[CODEWORD_BYTES];

  e8_encode(codewords, message);
  poly_sample(sigma, noise);
  poly_ntt_small(sigma, sigma, &prime_q);
  poly_multiply(sigma, h, sigma, &prime_q); /* the key's factor R cancels */
  poly_intt(sigma, ROUNDING_SCALE, &prime_q);
  if (!CTRU_IS_CNTR) {
    poly_sample(spare, noise + NOISE_BYTES);
  }
  poly_round(sigma, spare, codewords);
  poly_pack_ciphertext(ct, sigma);
}

NEVER_INLINE void pke_encrypt(uint8_t ct[CIPHERTEXT_BYTES], const uint8_t pk[PUBLIC_KEY_BYTES],
                              const uint8_t message[MESSAGE_BYTES],
                              const uint8_t noise[ENCRYPTION_NOISE_BYTES])
{
  poly h;
  poly_unpack_public(&h, pk);
  encrypt_to(ct, &h, &h, message, noise);
}

NEVER_INLINE void pke_encrypt_prepared(uint8_t ct[CIPHERTEXT_BYTES], const prepared_public *key,
                                       const uint8_t message[MESSAGE_BYTES],
                                       const uint8_t noise[ENCRYPTION_NOISE_BYTES])
{
  poly spare;
  encrypt_to(ct, &key->h, &spare, message, noise);
}

/* The fields are 2 ETA + 1 - f, where f = 2 half_f + 1. */
ALWAYS_INLINE void unpack_half(poly *half_f, const uint8_t packed_secret[PACKED_SECRET_BYTES])
{
  poly_unpack_secret(half_f, packed_secret);
  UNROLL_BY_FOUR
  for (int i = 0; i < VECTORS; i++) {
    half_f->v[i] = vec_set(ETA) - vec_sar(half_f->v[i], 1);
  }
}

NEVER_INLINE void pke_decrypt(uint8_t message[MESSAGE_BYTES],
                              const uint8_t packed_secret[PACKED_SECRET_BYTES],
                              const uint8_t ct[CIPHERTEXT_BYTES])
{
  poly v, half_f;
  unpack_half(&half_f, packed_secret);
  poly_unpack_ciphertext(&v, ct);
  poly_multiply_exact(&v, &half_f);
  e8_decode(message, &v);
}

void pke_prepare_secret(exact_factor *f, const uint8_t packed_secret[PACKED_SECRET_BYTES])
{
  unpack_half(&f->mod_p, packed_secret);
  exact_factor_of(f, &f->mod_p);
}

NEVER_INLINE void pke_decrypt_prepared(uint8_t message[MESSAGE_BYTES], const exact_factor *f,
                                       const uint8_t ct[CIPHERTEXT_BYTES])
{
  poly v;
  poly_unpack_ciphertext(&v, ct);
  poly_multiply_by_factor(&v, f);
  e8_decode(message, &v);
}
