/* ML-KEM with keys that keep their matrix and their hash. */
#include "copy.h"
#include "ct.h"
#include "prepared.h"
#include "workspace.h"

#define STACK (sizeof(short_workspace) + LATTICE_STACK)

const prepared_needs kembench_prepared_needs = {sizeof(workspace) + HASH_STEPS_STACK + 1024, STACK,
                                                STACK};

/* Returns 1 if `ek` fails the modulus check, and otherwise 0. */
static uint32_t expand(prepared_public *prepared, const uint8_t *ek)
{
  workspace w;
  copy_vectors(w.op.long_input, ek, PUBLIC_KEY_BYTES);
  HASH_STAGE(&w.hashes, prepare, 0);
  sample_entries(&w, 0, ENTRIES);
  copy_vectors(prepared->key.matrix, w.key.matrix, sizeof w.key.matrix);
  memcpy(prepared->hash, w.op.input + SEED_BYTES, SEED_BYTES);
  memset(prepared->is_checked, 1, sizeof prepared->is_checked);
  return vector_decode(prepared->key.t, ek);
}

int kem_prepare_public(prepared_public *key, const uint8_t *ek)
{
  return ct_declassify(expand(key, ek)) ? -1 : 0;
}

int kem_prepare_secret(prepared_secret *key, const uint8_t *dk)
{
  expand(&key->public_part, dk + EK_OFFSET);
  memset(key->z, 0, sizeof key->z);
  memcpy(key->z, dk + Z_OFFSET, SEED_BYTES);
  vector_decode(key->s, dk);
  return key_hash_differs(key->public_part.hash, dk) ? -1 : 0;
}

int kem_encapsulate_prepared(uint8_t *ct, uint8_t *ss, const prepared_public *key)
{
  short_workspace w;
  if (!ct_declassify(key->is_checked[0]) || randombytes(w.op.input, SEED_BYTES)) {
    return -1;
  }
  memcpy(w.op.input + SEED_BYTES, key->hash, SEED_BYTES);
  HASH_STAGE(&w.hashes, encaps_prepared, 0);
  lattice_encrypt(ct, &key->key, &w.op);
  memcpy(ss, w.op.digest, SEED_BYTES);
  return 0;
}

int kem_decapsulate_prepared(uint8_t *ss, const uint8_t *ct, const prepared_secret *key)
{
  short_workspace w;
  if (!ct_declassify(key->public_part.is_checked[0])) {
    return -1;
  }
  begin_rejection(&w.op, key->z, ct);
  memcpy(w.op.input + SEED_BYTES, key->public_part.hash, SEED_BYTES);
  lattice_decrypt(&w.op, key->s, ct);
  HASH_STAGE(&w.hashes, decaps_prepared, 0);
  accept_or_reject(ss, ct, &key->public_part.key, &w.op);
  return 0;
}
