/* ML-KEM as in ../kem.c, with all of an operation's hashes laid out over the lanes of a vector.
 * The long chain of H(ek) or J(z || ct) sets the pace, and the other hashes ride beside it. */
#include "copy.h"
#include "ct.h"
#include "entry.h"
#include "workspace.h"

#define STACK (sizeof(workspace) + LATTICE_STACK)

const kem_needs kembench_needs = {2 * SEED_BYTES, SEED_BYTES, STACK + HASH_STEPS_STACK, STACK,
                                  STACK};

/* Algorithms 19, 16 and 13. Each row of ek is hashed while the later ones are sampled.
 * Returns -1 if randombytes() fails. */
int kem_keypair(uint8_t *ek, uint8_t *dk, const uint8_t *coins)
{
  workspace w;
  column s;
  if (draw(w.op.input, 2 * SEED_BYTES, coins, 0)) {
    return -1;
  }
  memcpy(dk + Z_OFFSET, w.op.input + SEED_BYTES, SEED_BYTES);
  HASH_STAGE(&w.hashes, keygen, 0);
  memcpy(w.op.long_input + VECTOR_BYTES, w.op.digest, SEED_BYTES);
  make_secret(&s, dk, &w.op);
  for (int i = 0; i < K; i++) {
    sample_entries(&w, K * i, K);
    make_public_row(w.op.long_input, i, &w.key.matrix[K * i], &s, &w.op);
    HASH_STAGE(&w.hashes, keygen, i + 1);
  }
  write_keys(ek, dk, &w.op);
  return 0;
}

/* Algorithms 20 and 17. Returns -1 if `ek` fails the modulus check, or randombytes() fails. */
int kem_encapsulate(uint8_t *ct, uint8_t *ss, const uint8_t *ek, const uint8_t *coins)
{
  workspace w;
  copy_vectors(w.op.long_input, ek, PUBLIC_KEY_BYTES);
  if (ct_declassify(vector_decode(w.key.t, ek)) || draw(w.op.input, SEED_BYTES, coins, 0)) {
    return -1;
  }
  HASH_STAGE(&w.hashes, encaps, 0);
  sample_entries(&w, 0, ENTRIES);
  lattice_encrypt(ct, &w.key, &w.op);
  memcpy(ss, w.op.digest, SEED_BYTES);
  return 0;
}

/* Algorithm 18. G takes the hash that `dk` holds, so the check of that hash rides beside the rest.
 * If it fails, this returns -1 and writes nothing. */
int kem_decapsulate(uint8_t *ss, const uint8_t *ct, const uint8_t *dk)
{
  workspace w;
  vector_decode(w.key.t, dk); /* s, for now */
  copy_vectors(w.ek, dk + EK_OFFSET, PUBLIC_KEY_BYTES);
  begin_rejection(&w.op, dk + Z_OFFSET, ct);
  memcpy(w.op.input + SEED_BYTES, dk + HASH_OFFSET, SEED_BYTES);
  lattice_decrypt(&w.op, w.key.t, ct);
  vector_decode(w.key.t, dk + EK_OFFSET);
  HASH_STAGE(&w.hashes, decaps, 0);
  if (key_hash_differs(w.key_hash, dk)) {
    return -1;
  }
  sample_entries(&w, 0, ENTRIES);
  accept_or_reject(ss, ct, &w.key, &w.op);
  return 0;
}
