/* Keys in the form in which they are used, and pke.h's functions for them. */
#ifndef CTRU_PREPARED_KEYS_H
#define CTRU_PREPARED_KEYS_H

#include "exact.h"

typedef struct {
  uint8_t id[64]; /* the start of the public key */
  poly h;         /* as poly_unpack_public() leaves it */
} prepared_public;

typedef struct {
  prepared_public public_part;
  exact_factor f;
  uint8_t z[64]; /* and zeros */
} prepared_secret;

void pke_prepare_secret(exact_factor *f, const uint8_t packed_secret[PACKED_SECRET_BYTES]);

void pke_encrypt_prepared(uint8_t ct[CIPHERTEXT_BYTES], const prepared_public *key,
                          const uint8_t message[MESSAGE_BYTES],
                          const uint8_t noise[ENCRYPTION_NOISE_BYTES]);

void pke_decrypt_prepared(uint8_t message[MESSAGE_BYTES], const exact_factor *f,
                          const uint8_t ct[CIPHERTEXT_BYTES]);

#endif
