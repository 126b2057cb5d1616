/* The transform of common/round3/kem.c, with all of an operation's hashes laid out over the lanes
 * of a vector. Each part of the public key or the ciphertext is hashed while the later rows of the
 * matrix are sampled. A function returns -1 if randombytes() fails. */
#include <stdbool.h>

#include "copy.h"
#include "ct.h"
#include "entry.h"
#include "hashing/steps.h"
#include "lattice.h"

#define HASH_OFFSET (PKE_SECRET_BYTES + PUBLIC_KEY_BYTES)
#define Z_OFFSET (HASH_OFFSET + SEED_BYTES)

/* tools/akcn_schedule_tables.py lists each operation's hashes. */
typedef struct {
  hash_memory hashes;
  uint8_t input[64 + DIGEST_ROOM]; /* the seed, or the message and H(pk) */
  uint8_t digest[DIGEST_ROOM];     /* rho or K, then the seed of the noise; at last the secret */
  uint8_t last[64 + DIGEST_ROOM];  /* K or z, then H(ct) */
  uint8_t noise[ENCRYPTION_NOISES][DIGEST_ROOM];
  uint8_t entry_bytes[K * K][HASH_ROOM(4 * 168, 168)];
  uint8_t pk[PUBLIC_KEY_BYTES], ct[CIPHERTEXT_BYTES];
  noise_bytes gathered;
  vector short_vector, row;
} workspace;

#include "schedules.h"

const kem_needs kembench_needs = {2 * SEED_BYTES, SEED_BYTES, sizeof(workspace) + 2560,
                                  sizeof(workspace) + 2560,
                                  sizeof(workspace) + 2 * sizeof(vector) + 1024};

static void gather_noise(workspace *w, int nonce)
{
  memcpy(w->gathered.of_nonce[nonce], w->noise[nonce], NOISE_BYTES);
}

/* Write a part of the public key or of u. Its hashes have ended. */
static void write_row(uint8_t *out, workspace *w, int index, bool transposed)
{
  if (index == 0) {
    for (int nonce = 0; nonce < K; nonce++) {
      gather_noise(w, nonce);
    }
    sample_short_vector(&w->short_vector, &w->gathered);
  }
  for (int j = 0; j < K; j++) {
    uint8_t *const bytes = w->entry_bytes[K * index + j];
    ct_declassify_bytes(bytes, ENTRY_BYTES);
    if (poly_reject(&w->row.row[j], 0, bytes, ENTRY_BYTES) < N) {
      uint8_t seed[MATRIX_SEED_BYTES];
      memcpy(seed, w->pk + KEPT_VECTOR_BYTES, SEED_BYTES);
      ct_declassify_bytes(seed, SEED_BYTES);
      seed[SEED_BYTES] = (uint8_t)(transposed ? index : j);
      seed[SEED_BYTES + 1] = (uint8_t)(transposed ? j : index);
      sample_entry(&w->row.row[j], seed);
    }
  }
  gather_noise(w, K + index);
  hide_row(out, index, &w->row, &w->short_vector, &w->gathered);
}

static void write_end(workspace *w)
{
  gather_noise(w, 2 * K);
  write_hint(w->ct, w->pk, w->input, &w->short_vector, &w->gathered, &w->row);
}

int kem_keypair(uint8_t *pk, uint8_t *sk, const uint8_t *coins)
{
  workspace w;
  if (draw(w.input, SEED_BYTES, coins, 0) || draw(sk + Z_OFFSET, SEED_BYTES, coins, SEED_BYTES)) {
    return -1;
  }
  HASH_STAGE(&w.hashes, keygen, 0);
  memcpy(w.pk + KEPT_VECTOR_BYTES, w.digest, SEED_BYTES);
  for (int i = 0; i < K; i++) {
    write_row(w.pk, &w, i, false);
    HASH_STAGE(&w.hashes, keygen, i + 1);
  }
  pack_secret(sk, &w.short_vector);
  copy_vectors(pk, w.pk, PUBLIC_KEY_BYTES);
  copy_vectors(sk + PKE_SECRET_BYTES, w.pk, PUBLIC_KEY_BYTES);
  memcpy(sk + HASH_OFFSET, w.input + SEED_BYTES, SEED_BYTES);
  return 0;
}

int kem_encapsulate(uint8_t *ct, uint8_t *ss, const uint8_t *pk, const uint8_t *coins)
{
  workspace w;
  if (draw(w.last, SEED_BYTES, coins, 0)) {
    return -1;
  }
  copy_vectors(w.pk, pk, PUBLIC_KEY_BYTES);
  for (int i = 0; i < K; i++) {
    HASH_STAGE(&w.hashes, encaps, i);
    write_row(w.ct, &w, i, true);
  }
  HASH_STAGE(&w.hashes, encaps, K);
  write_end(&w);
  memcpy(w.last, w.digest, SEED_BYTES);
  HASH_STAGE(&w.hashes, encaps, K + 1);
  copy_vectors(ct, w.ct, CIPHERTEXT_BYTES);
  memcpy(ss, w.digest, SEED_BYTES);
  return 0;
}

int kem_decapsulate(uint8_t *ss, const uint8_t *ct, const uint8_t *sk)
{
  workspace w;
  copy_vectors(w.pk, sk + PKE_SECRET_BYTES, PUBLIC_KEY_BYTES);
  copy_vectors(w.ct, ct, CIPHERTEXT_BYTES);
  pke_decrypt(w.input, sk, ct);
  memcpy(w.input + SEED_BYTES, sk + HASH_OFFSET, SEED_BYTES);
  HASH_STAGE(&w.hashes, decaps, 0);
  for (int i = 0; i < K; i++) {
    write_row(w.ct, &w, i, true);
  }
  write_end(&w);
  memcpy(w.last, w.digest, SEED_BYTES);
  ct_copy_if(w.last, sk + Z_OFFSET, SEED_BYTES, ct_differ_mask(w.ct, ct, CIPHERTEXT_BYTES));
  HASH_STAGE(&w.hashes, decaps, 1);
  memcpy(ss, w.digest, SEED_BYTES);
  return 0;
}
