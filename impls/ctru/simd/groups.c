/* The KEM for a group of keys. Every hash is a chain, so each key has one lane for all of its own.
 */
#include "batch.h"
#include "ct.h"
#include "pke.h"
#include "stack.h"

#define HASH_BYTES 64
#define MESSAGE_INPUT_BYTES (ID_BYTES + MESSAGE_BYTES)
#define REJECTION_INPUT_BYTES (ID_BYTES + SEED_BYTES + CIPHERTEXT_BYTES)

_Static_assert(MESSAGE_INPUT_BYTES % 8 == 1 && REJECTION_INPUT_BYTES % 8 == 1,
               "hash_inputs() takes one byte after the whole words");

typedef struct {
  _Alignas(64) uint8_t noise[HASH_ROOM(2 * NOISE_BYTES, 136)];
  uint8_t digest[DIGEST_ROOM]; /* the shared secret, then the seed of the noise */
  uint8_t rejection[DIGEST_ROOM];
  uint8_t input[ID_BYTES + SEED_BYTES + CIPHERTEXT_BYTES + DIGEST_ROOM]; /* ID, then m or z || ct */
} operation;

typedef struct {
  hash_memory hashes;
  operation ops[HASH_LANES];
  uint8_t drawn[2 * HASH_LANES][SEED_BYTES];
} group;

_Static_assert(sizeof(group) < 1 << 16, "a hash_lane cannot name all of it");

#define MOST(a, b) ((a) > (b) ? (a) : (b))

const batch_needs kembench_batch_needs = {2,
                                          sizeof(group) + CIPHERTEXT_BYTES +
                                              MOST(MOST(HASH_GROUP_STACK, KEYPAIR_STACK),
                                                   MOST(ENCAPSULATION_STACK, DECAPSULATION_STACK))};

#define MESSAGE(op) ((op)->input + ID_BYTES)

/* Single calls draw a seed and z in turn, and where f has no inverse, another seed before z. So
 * after such a seed, all later draws move up by one, and their keys are made again. */
unsigned kem_keypair_group(uint8_t *pk, uint8_t *sk, size_t count)
{
  group g;
  size_t done = 0, drawn = 0;
  while (done < count) {
    const size_t left = count - done;
    for (; drawn < 2 * left; drawn++) {
      if (randombytes(g.drawn[drawn], SEED_BYTES)) {
        return (1u << count) - (1u << done);
      }
    }
    hash_group h = HASH_GROUP(&g.hashes, SHAKE256, SEED_BYTES, 2 * NOISE_BYTES);
    for (size_t i = 0; i < left; i++) {
      hash_add(&h, g.ops[i].noise, g.drawn[2 * i], 0, 0);
    }
    hash_finish(&h);
    for (size_t i = 0; i < left; i++, done++, pk += PUBLIC_KEY_BYTES, sk += SECRET_KEY_BYTES) {
      /* The branch reveals only that a seed was thrown away. */
      if (!ct_declassify(pke_keygen(pk, sk, g.ops[i].noise))) {
        drawn -= 2 * i + 1;
        memmove(g.drawn, g.drawn + 2 * i + 1, drawn * SEED_BYTES);
        break;
      }
      copy_long(sk + PK_OFFSET, pk, PUBLIC_KEY_BYTES);
      memcpy(sk + Z_OFFSET, g.drawn[2 * i + 1], SEED_BYTES);
    }
  }
  return 0;
}

/* Hash each input of this length, into the member at offset `out` of its operation. */
static void hash_inputs(group *g, size_t count, size_t length, size_t out)
{
  hash_group h = HASH_GROUP(&g->hashes, SHA3_512, length, HASH_BYTES);
  for (operation *op = g->ops; op < g->ops + count; op++) {
    hash_add(&h, (uint8_t *)op + out, op->input, op->input[length - 1], 1);
  }
  hash_finish(&h);
}

/* From each ID and message, make the digest and the noise. */
static void hash_messages(group *g, size_t count)
{
  hash_inputs(g, count, MESSAGE_INPUT_BYTES, offsetof(operation, digest));
  hash_group h = HASH_GROUP(&g->hashes, SHAKE256, SEED_BYTES, ENCRYPTION_NOISE_BYTES);
  for (operation *op = g->ops; op < g->ops + count; op++) {
    hash_add(&h, op->noise, op->digest + SHARED_SECRET_BYTES, 0, 0);
  }
  hash_finish(&h);
}

unsigned kem_encapsulate_group(uint8_t *ct, uint8_t *ss, const uint8_t *pk, size_t count)
{
  group g;
  unsigned failed = 0;
  hash_group h = HASH_GROUP(&g.hashes, SHAKE256, SEED_BYTES, MESSAGE_BYTES);
  for (size_t i = 0; i < count; i++) {
    if (randombytes(g.drawn[i], SEED_BYTES)) {
      memset(g.drawn[i], 0, SEED_BYTES);
      failed |= 1u << i;
    }
    memcpy(g.ops[i].input, pk + i * PUBLIC_KEY_BYTES, ID_BYTES);
    hash_add(&h, MESSAGE(&g.ops[i]), g.drawn[i], 0, 0);
  }
  hash_finish(&h);
  hash_messages(&g, count);
  for (size_t i = 0; i < count; i++) {
    const operation *const op = &g.ops[i];
    pke_encrypt(ct + i * CIPHERTEXT_BYTES, pk + i * PUBLIC_KEY_BYTES, MESSAGE(op), op->noise);
    memcpy(ss + i * SHARED_SECRET_BYTES, op->digest, SHARED_SECRET_BYTES);
  }
  return failed;
}

unsigned kem_decapsulate_group(uint8_t *ss, const uint8_t *ct, const uint8_t *sk, size_t count)
{
  group g;
  uint8_t expected[CIPHERTEXT_BYTES];
  for (size_t i = 0; i < count; i++) {
    uint8_t *const input = g.ops[i].input;
    memcpy(input, sk + i * SECRET_KEY_BYTES + PK_OFFSET, ID_BYTES);
    memcpy(input + ID_BYTES, sk + i * SECRET_KEY_BYTES + Z_OFFSET, SEED_BYTES);
    copy_long(input + ID_BYTES + SEED_BYTES, ct + i * CIPHERTEXT_BYTES, CIPHERTEXT_BYTES);
  }
  hash_inputs(&g, count, REJECTION_INPUT_BYTES, offsetof(operation, rejection));
  for (size_t i = 0; i < count; i++) {
    pke_decrypt(MESSAGE(&g.ops[i]), sk + i * SECRET_KEY_BYTES, ct + i * CIPHERTEXT_BYTES);
  }
  hash_messages(&g, count);
  for (operation *op = g.ops; op < g.ops + count; op++) {
    pke_encrypt(expected, sk + PK_OFFSET, MESSAGE(op), op->noise);
    const uint32_t rejected = ct_differ_mask(expected, ct, CIPHERTEXT_BYTES);
    ct_copy_if(op->digest, op->rejection, SHARED_SECRET_BYTES, rejected);
    memcpy(ss, op->digest, SHARED_SECRET_BYTES);
    ss += SHARED_SECRET_BYTES, ct += CIPHERTEXT_BYTES, sk += SECRET_KEY_BYTES;
  }
  return 0;
}
