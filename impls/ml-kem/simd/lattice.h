/* The steps of K-PKE, once their bytes are hashed. Single operations, batches and prepared keys
 * share them, and differ in how they fill the lanes of Keccak. */
#ifndef MLKEM_LATTICE_H
#define MLKEM_LATTICE_H

#include "poly.h"

#define ENTRIES (K * K)
#define NOISES (2 * K + 1)
#define REJECTION_INPUT_BYTES (SEED_BYTES + CIPHERTEXT_BYTES)
#define LONG_INPUT_BYTES                                                                           \
  (PUBLIC_KEY_BYTES > REJECTION_INPUT_BYTES ? PUBLIC_KEY_BYTES : REJECTION_INPUT_BYTES)

/* What a step here may add to its caller's stack. */
#define LATTICE_STACK (sizeof(column) + 2 * sizeof(poly) + 512)

/* The inputs and outputs of an operation's hashes, apart from the matrix. */
typedef struct {
  _Alignas(64) uint8_t input[64 + DIGEST_ROOM]; /* d and z, or the message and H(ek) */
  uint8_t digest[DIGEST_ROOM];    /* rho or the shared secret, then the seed of the noise */
  uint8_t rejection[DIGEST_ROOM]; /* J(z || ct) */
  uint8_t noise[NOISES][HASH_ROOM(POLY_BYTES(2 * ETA1), 136)];
  uint8_t long_input[LONG_INPUT_BYTES]; /* ek, or z || ct */
} operation;

/* A public key in the NTT domain. The matrix is by rows in key generation, and otherwise by
 * columns. Both are in [0, 2^12). */
typedef struct {
  poly t[K], matrix[ENTRIES];
} public_key;

/* The first steps of algorithm 13: make s, and write the start of dk. */
void make_secret(column *s, uint8_t dk[VECTOR_BYTES], const operation *op);

/* Its last steps, for one row of the matrix: write that part of ek. */
void make_public_row(uint8_t ek[VECTOR_BYTES], int index, const poly row[K], const column *s,
                     const operation *op);

/* Complete dk, from the operation's ek and its hash. */
void write_keys(uint8_t *ek, uint8_t *dk, const operation *op);

/* Algorithm 14, for the operation's message. */
void lattice_encrypt(uint8_t ct[CIPHERTEXT_BYTES], const public_key *key, const operation *op);

/* Algorithm 15. The result becomes the operation's message.
 * In: s in [0, 2^12) */
void lattice_decrypt(operation *op, const poly s[K], const uint8_t ct[CIPHERTEXT_BYTES]);

/* Make z || ct the operation's long input. */
void begin_rejection(operation *op, const uint8_t z[SEED_BYTES],
                     const uint8_t ct[CIPHERTEXT_BYTES]);

/* The end of algorithm 18: encrypt again, into the long input, and choose the shared secret. */
void accept_or_reject(uint8_t ss[SEED_BYTES], const uint8_t ct[CIPHERTEXT_BYTES],
                      const public_key *key, operation *op);

/* The hash check of section 7.3. Both hashes are of the public key, so the answer is public. */
uint32_t key_hash_differs(const uint8_t hash[SEED_BYTES], const uint8_t *dk);

#endif
