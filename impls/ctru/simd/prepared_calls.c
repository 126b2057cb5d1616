/* The KEM with keys that are unpacked and transformed once. The scheme refuses no key. */
#include "prepared.h"
#include "stack.h"

#define ENCRYPT(ct, key, ...) pke_encrypt_prepared(ct, (const prepared_public *)(key), __VA_ARGS__)
#define PUBLIC_KEY_AT offsetof(prepared_secret, public_part)
#define Z_AT offsetof(prepared_secret, z)
#include "transform.h"

const prepared_needs kembench_prepared_needs = {1024, ENCAPSULATION_STACK, DECAPSULATION_STACK};

int kem_prepare_public(prepared_public *key, const uint8_t *pk)
{
  memcpy(key->id, pk, sizeof key->id);
  poly_unpack_public(&key->h, pk);
  return 0;
}

int kem_prepare_secret(prepared_secret *key, const uint8_t *sk)
{
  pke_prepare_secret(&key->f, sk);
  memset(key->z, 0, sizeof key->z);
  memcpy(key->z, sk + Z_OFFSET, SEED_BYTES);
  return kem_prepare_public(&key->public_part, sk + PK_OFFSET);
}

int kem_encapsulate_prepared(uint8_t *ct, uint8_t *ss, const prepared_public *key)
{
  return draw_and_encapsulate(ct, ss, (const uint8_t *)key, NULL);
}

int kem_decapsulate_prepared(uint8_t *ss, const uint8_t *ct, const prepared_secret *key)
{
  uint8_t message[MESSAGE_BYTES];
  pke_decrypt_prepared(message, &key->f, ct);
  accept_or_reject(ss, ct, (const uint8_t *)key, message);
  return 0;
}
