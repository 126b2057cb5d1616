/* The public-key encryption, with as few polynomials on the stack as it can do with. */
#include "pke.h"

#include "ct.h"
#include "ring.h"

uint32_t pke_keygen(uint8_t pk[PUBLIC_KEY_BYTES], uint8_t packed_secret[PACKED_SECRET_BYTES],
                    const uint8_t noise[2 * NOISE_BYTES])
{
  struct {
    pair f[PAIRS], g[PAIRS];
  } secret;

  runs_sample(secret.f, noise, RUNS);
  poly_pack_secret(packed_secret, secret.f);
  poly_ntt(secret.f, &prime_q);
  const uint32_t invertible = poly_invert(secret.f, secret.g);
  runs_sample(secret.g, noise + NOISE_BYTES, RUNS);
  poly_ntt(secret.g, &prime_q);
  blocks_multiply(secret.g, secret.f, 0, BLOCKS, &prime_q);
  poly_pack_public(pk, secret.g);

  ct_wipe(&secret, sizeof secret);
  return invertible;
}

/* The key and the noise e pass through a buffer for a quarter of a polynomial. */
#define PARTS 4

void pke_encrypt(uint8_t ct[CIPHERTEXT_BYTES], const uint8_t pk[PUBLIC_KEY_BYTES],
                 const uint8_t message[MESSAGE_BYTES], const uint8_t noise[ENCRYPTION_NOISE_BYTES])
{
  struct {
    pair sigma[PAIRS], part[PAIRS / PARTS];
  } secret;

  runs_sample(secret.sigma, noise, RUNS);
  poly_ntt(secret.sigma, &prime_q);
  for (int i = 0; i < PARTS; i++) {
    runs_unpack_public(secret.part, pk + i * (PUBLIC_KEY_BYTES / PARTS), RUNS / PARTS);
    blocks_multiply(secret.sigma + i * (PAIRS / PARTS), secret.part, i * (BLOCKS / PARTS),
                    BLOCKS / PARTS, &prime_q);
  }
  poly_intt(secret.sigma, prime_q.public_scale, &prime_q);
  for (int i = 0; i < PARTS; i++) {
    if (!CTRU_IS_CNTR) {
      runs_sample(secret.part, noise + NOISE_BYTES + i * (NOISE_BYTES / PARTS), RUNS / PARTS);
    }
    runs_round(ct + i * (CIPHERTEXT_BYTES / PARTS), secret.sigma + i * (PAIRS / PARTS), secret.part,
               message + i * (MESSAGE_BYTES / PARTS), RUNS / PARTS);
  }

  ct_wipe(&secret, sizeof secret);
}

void pke_decrypt(uint8_t message[MESSAGE_BYTES], const uint8_t packed_secret[PACKED_SECRET_BYTES],
                 const uint8_t ct[CIPHERTEXT_BYTES])
{
  pair secret[3][PAIRS];
  poly_multiply_exact(secret, ct, packed_secret);
  e8_decode(message, secret[0]);
  ct_wipe(secret, sizeof secret);
}
