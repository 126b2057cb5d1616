/* The KEM: the Fujisaki-Okamoto transform with implicit rejection. sk = packed secret || pk || z.
 */
#include "ct.h"
#include "hash.h"
#include "pke.h"
#include "randombytes.h"

int crypto_kem_keypair(uint8_t *pk, uint8_t *sk);
int crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk);
int crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk);

#define PK_OFFSET PACKED_SECRET_BYTES
#define Z_OFFSET (PK_OFFSET + PUBLIC_KEY_BYTES)

/* Each function returns 0, or -1 if randombytes() fails. */
int crypto_kem_keypair(uint8_t *pk, uint8_t *sk)
{
  struct {
    uint8_t seed[SEED_BYTES], noise[2 * NOISE_BYTES];
  } secret;
  int failed;
  /* The branch reveals only that a seed was thrown away. */
  while (!(failed = randombytes(secret.seed, SEED_BYTES))) {
    hash_expand(secret.noise, sizeof secret.noise, secret.seed, NULL);
    if (ct_declassify(pke_keygen(pk, sk, secret.noise))) {
      copy_long(sk + PK_OFFSET, pk, PUBLIC_KEY_BYTES);
      failed = randombytes(sk + Z_OFFSET, SEED_BYTES);
      break;
    }
  }
  ct_wipe(&secret, sizeof secret);
  return failed ? -1 : 0;
}

typedef struct {
  uint8_t message[MESSAGE_BYTES];
  uint8_t digest[HASH_BYTES]; /* the shared secret, then the seed of the noise */
  uint8_t noise[ENCRYPTION_NOISE_BYTES];
  hash_state hash;
} encapsulation;

/* From the message, fill in the rest of `work` and encrypt. */
static void encapsulate(uint8_t ct[CIPHERTEXT_BYTES], encapsulation *work,
                        const uint8_t pk[PUBLIC_KEY_BYTES], hash_state *beside)
{
  hash_begin(&work->hash, pk, work->message, MESSAGE_BYTES, NULL, 0, beside);
  hash_end(work->digest, &work->hash);
  hash_expand(work->noise, sizeof work->noise, work->digest + SHARED_SECRET_BYTES, beside);
  pke_encrypt(ct, pk, work->message, work->noise);
}

int crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk)
{
  struct {
    uint8_t seed[SEED_BYTES];
    encapsulation work;
  } secret;
  const int failed = randombytes(secret.seed, SEED_BYTES);
  if (!failed) {
    hash_expand(secret.work.message, MESSAGE_BYTES, secret.seed, NULL);
    encapsulate(ct, &secret.work, pk, NULL);
    memcpy(ss, secret.work.digest, SHARED_SECRET_BYTES);
  }
  ct_wipe(&secret, sizeof secret);
  return failed ? -1 : 0;
}

/* Its buffers and decryption's are never on the stack together. */
static NEVER_INLINE void accept_or_reject(uint8_t *ss, const uint8_t *ct, const uint8_t *sk,
                                          const uint8_t message[MESSAGE_BYTES])
{
  struct {
    encapsulation work;
    uint8_t expected[CIPHERTEXT_BYTES];
    hash_state rejection;
    uint8_t rejection_secret[HASH_BYTES];
  } secret;
  const uint8_t *const pk = sk + PK_OFFSET;

  hash_begin(&secret.rejection, pk, sk + Z_OFFSET, SEED_BYTES, ct, CIPHERTEXT_BYTES, NULL);
  memcpy(secret.work.message, message, MESSAGE_BYTES);
  encapsulate(secret.expected, &secret.work, pk, &secret.rejection);
  hash_end(secret.rejection_secret, &secret.rejection);

  const uint32_t rejected = ct_differ_mask(secret.expected, ct, CIPHERTEXT_BYTES);
  ct_copy_if(secret.work.digest, secret.rejection_secret, SHARED_SECRET_BYTES, rejected);
  memcpy(ss, secret.work.digest, SHARED_SECRET_BYTES);
  ct_wipe(&secret, sizeof secret);
}

int crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk)
{
  uint8_t message[MESSAGE_BYTES];
  pke_decrypt(message, sk, ct);
  accept_or_reject(ss, ct, sk, message);
  ct_wipe(message, sizeof message);
  return 0;
}
