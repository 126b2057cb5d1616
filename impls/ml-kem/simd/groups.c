/* ML-KEM for a group of keys. Each key has one lane for its chains of hashes. The noises and the
 * entries of all keys then fill the lanes in turn, so that only one matrix is held at a time. */
#include "batch.h"
#include "copy.h"
#include "ct.h"
#include "lattice.h"

typedef struct {
  hash_memory hashes;
  operation ops[HASH_LANES];
  uint8_t entry_bytes[HASH_LANES][ENTRY_ROOM];
  public_key key;
  uint8_t overrun[SAMPLING_OVERRUN];
  size_t count;
  /* The entries that have been hashed and not yet sampled, and the first that has not. */
  size_t next_slot, next_key;
  int next_row, next_column;
} group;

_Static_assert(sizeof(group) < 1 << 16, "a hash_lane cannot name all of it");

const batch_needs kembench_batch_needs = {3, sizeof(group) + LATTICE_STACK + HASH_GROUP_STACK};

#define FOR_EACH_OPERATION(g) for (operation *op = (g)->ops; op < (g)->ops + (g)->count; op++)

static void begin(group *g, size_t count)
{
  g->count = count;
  g->next_slot = HASH_LANES;
  g->next_key = 0;
  g->next_row = g->next_column = 0;
}

/* H of each long input. */
static void hash_keys(group *g)
{
  hash_group h = HASH_GROUP(&g->hashes, SHA3_256, PUBLIC_KEY_BYTES, SEED_BYTES);
  FOR_EACH_OPERATION(g)
  {
    hash_add(&h, op->input + SEED_BYTES, op->long_input, 0, 0);
  }
  hash_finish(&h);
}

/* The PRF, for each nonce from `first` to before `end`. */
static void hash_noises(group *g, int first, int end, size_t length)
{
  hash_group h = HASH_GROUP(&g->hashes, SHAKE256, SEED_BYTES, length);
  FOR_EACH_OPERATION(g)
  {
    for (int nonce = first; nonce < end; nonce++) {
      hash_add(&h, op->noise[nonce], op->digest + SEED_BYTES, (uint32_t)nonce, 1);
    }
  }
  hash_finish(&h);
}

/* G of each input, and the noises that follow from it. */
static void hash_inputs(group *g, bool encrypts)
{
  hash_group h =
      HASH_GROUP(&g->hashes, SHA3_512, encrypts ? 2 * SEED_BYTES : SEED_BYTES, 2 * SEED_BYTES);
  FOR_EACH_OPERATION(g)
  {
    hash_add(&h, op->digest, op->input, encrypts ? 0 : K, !encrypts);
  }
  hash_finish(&h);
  const int with_eta1 = !encrypts ? 2 * K : ETA1 == ETA2 ? NOISES : K;
  hash_noises(g, 0, with_eta1, POLY_BYTES(2 * ETA1));
  if (encrypts && with_eta1 < NOISES) {
    hash_noises(g, with_eta1, NOISES, POLY_BYTES(2 * ETA2));
  }
}

/* Fill the lanes with the next entries. Each rho is the end of a long input. */
static void hash_entries(group *g, bool transposed)
{
  hash_group h = HASH_GROUP(&g->hashes, SHAKE128, SEED_BYTES, ENTRY_BYTES);
  h.leaves_state = true;
  for (int slot = 0; slot < HASH_LANES && g->next_key < g->count; slot++) {
    const int row = g->next_row, column = g->next_column;
    hash_add(&h, g->entry_bytes[slot], g->ops[g->next_key].long_input + VECTOR_BYTES,
             (uint32_t)(transposed ? row | column << 8 : column | row << 8), 2);
    if (++g->next_column == K) {
      g->next_column = 0;
      if (++g->next_row == K) {
        g->next_row = 0;
        g->next_key++;
      }
    }
  }
  hash_finish(&h);
  g->next_slot = 0;
}

/* Once this returns, that key's rho is no longer needed. */
static void sample_next_matrix(group *g, bool transposed)
{
  for (int i = 0; i < ENTRIES; i++) {
    if (g->next_slot == HASH_LANES) {
      hash_entries(g, transposed);
    }
    poly_uniform(&g->key.matrix[i], g->entry_bytes[g->next_slot++]);
  }
}

unsigned kem_keypair_group(uint8_t *ek, uint8_t *dk, size_t count)
{
  group g;
  column s;
  unsigned failed = 0;
  begin(&g, count);
  for (size_t i = 0; i < count; i++) {
    if (randombytes(g.ops[i].input, 2 * SEED_BYTES)) {
      memset(g.ops[i].input, 0, 2 * SEED_BYTES);
      failed |= 1u << i;
    }
    memcpy(dk + i * SECRET_KEY_BYTES + Z_OFFSET, g.ops[i].input + SEED_BYTES, SEED_BYTES);
  }
  hash_inputs(&g, false);
  FOR_EACH_OPERATION(&g)
  {
    memcpy(op->long_input + VECTOR_BYTES, op->digest, SEED_BYTES);
  }
  for (size_t i = 0; i < count; i++) {
    sample_next_matrix(&g, false);
    make_secret(&s, dk + i * SECRET_KEY_BYTES, &g.ops[i]);
    for (int row = 0; row < K; row++) {
      make_public_row(g.ops[i].long_input, row, &g.key.matrix[K * row], &s, &g.ops[i]);
    }
  }
  hash_keys(&g);
  for (size_t i = 0; i < count; i++) {
    write_keys(ek + i * PUBLIC_KEY_BYTES, dk + i * SECRET_KEY_BYTES, &g.ops[i]);
  }
  return failed;
}

unsigned kem_encapsulate_group(uint8_t *ct, uint8_t *ss, const uint8_t *ek, size_t count)
{
  group g;
  unsigned failed = 0;
  begin(&g, count);
  for (size_t i = 0; i < count; i++, ek += PUBLIC_KEY_BYTES) {
    copy_vectors(g.ops[i].long_input, ek, PUBLIC_KEY_BYTES);
    if (ct_declassify(vector_decode(g.key.t, ek)) || randombytes(g.ops[i].input, SEED_BYTES)) {
      memset(g.ops[i].input, 0, SEED_BYTES);
      failed |= 1u << i;
    }
  }
  hash_keys(&g);
  hash_inputs(&g, true);
  for (size_t i = 0; i < count; i++) {
    sample_next_matrix(&g, true);
    vector_decode(g.key.t, g.ops[i].long_input);
    lattice_encrypt(ct + i * CIPHERTEXT_BYTES, &g.key, &g.ops[i]);
    memcpy(ss + i * SEED_BYTES, g.ops[i].digest, SEED_BYTES);
  }
  return failed;
}

unsigned kem_decapsulate_group(uint8_t *ss, const uint8_t *ct, const uint8_t *dk, size_t count)
{
  group g;
  unsigned failed = 0;
  begin(&g, count);
  hash_group j = HASH_GROUP(&g.hashes, SHAKE256, REJECTION_INPUT_BYTES, SEED_BYTES);
  for (size_t i = 0; i < count; i++) {
    begin_rejection(&g.ops[i], dk + i * SECRET_KEY_BYTES + Z_OFFSET, ct + i * CIPHERTEXT_BYTES);
    hash_add(&j, g.ops[i].rejection, g.ops[i].long_input, 0, 0);
  }
  hash_finish(&j);
  for (size_t i = 0; i < count; i++) {
    copy_vectors(g.ops[i].long_input, dk + i * SECRET_KEY_BYTES + EK_OFFSET, PUBLIC_KEY_BYTES);
  }
  hash_keys(&g);
  for (size_t i = 0; i < count; i++) {
    const uint8_t *const key = dk + i * SECRET_KEY_BYTES;
    failed |= (key_hash_differs(g.ops[i].input + SEED_BYTES, key) & 1) << i;
    vector_decode(g.key.t, key); /* s, for now */
    lattice_decrypt(&g.ops[i], g.key.t, ct + i * CIPHERTEXT_BYTES);
  }
  hash_inputs(&g, true);
  for (size_t i = 0; i < count; i++) {
    sample_next_matrix(&g, true);
    if (!(failed >> i & 1)) {
      vector_decode(g.key.t, g.ops[i].long_input);
      accept_or_reject(ss + i * SEED_BYTES, ct + i * CIPHERTEXT_BYTES, &g.key, &g.ops[i]);
    }
  }
  return failed;
}
