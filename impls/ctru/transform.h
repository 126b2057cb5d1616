/* The Fujisaki-Okamoto transform, for keys as bytes and for prepared ones. A public key starts with
 * its ID in both forms. The file that includes this defines ENCRYPT, with the arguments of
 * pke_encrypt(), and where its secret keys have their public key and z. */
#ifndef CTRU_TRANSFORM_H
#define CTRU_TRANSFORM_H

#include "ct.h"
#include "entry.h"
#include "hash.h"

typedef struct {
  uint8_t message[MESSAGE_BYTES];
  uint8_t digest[HASH_BYTES]; /* the shared secret, then the seed of the noise */
  uint8_t noise[ENCRYPTION_NOISE_BYTES];
  hash_state hash;
} encapsulation;

/* From the message, fill in the rest of `work` and encrypt. */
static void encapsulate(uint8_t ct[CIPHERTEXT_BYTES], encapsulation *work, const uint8_t *pk,
                        hash_state *beside)
{
  hash_begin(&work->hash, pk, work->message, MESSAGE_BYTES, NULL, 0, beside);
  hash_end(work->digest, &work->hash);
  hash_expand(work->noise, sizeof work->noise, work->digest + SHARED_SECRET_BYTES, beside);
  ENCRYPT(ct, pk, work->message, work->noise);
}

/* KEM.Encaps. */
ALWAYS_INLINE int draw_and_encapsulate(uint8_t *ct, uint8_t *ss, const uint8_t *pk,
                                       const uint8_t *coins)
{
  uint8_t seed[SEED_BYTES];
  encapsulation work;
  if (draw(seed, SEED_BYTES, coins, 0)) {
    return -1;
  }
  hash_expand(work.message, MESSAGE_BYTES, seed, NULL);
  encapsulate(ct, &work, pk, NULL);
  memcpy(ss, work.digest, SHARED_SECRET_BYTES);
  return 0;
}

/* Its buffers and decryption's are never on the stack together. */
static NEVER_INLINE void accept_or_reject(uint8_t *ss, const uint8_t *ct, const uint8_t *sk,
                                          const uint8_t message[MESSAGE_BYTES])
{
  encapsulation work;
  hash_state rejection;
  uint8_t expected[CIPHERTEXT_BYTES], rejection_secret[HASH_BYTES];
  const uint8_t *const pk = sk + PUBLIC_KEY_AT;

  hash_begin(&rejection, pk, sk + Z_AT, SEED_BYTES, ct, CIPHERTEXT_BYTES, NULL);
  memcpy(work.message, message, MESSAGE_BYTES);
  encapsulate(expected, &work, pk, &rejection);
  hash_end(rejection_secret, &rejection);

  const uint32_t rejected = ct_differ_mask(expected, ct, CIPHERTEXT_BYTES);
  ct_copy_if(work.digest, rejection_secret, SHARED_SECRET_BYTES, rejected);
  memcpy(ss, work.digest, SHARED_SECRET_BYTES);
}

#endif
