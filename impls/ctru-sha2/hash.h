/* The interface of ctru/sha3/hash.h, as SHA-512 and AES-256-CTR. These have no spare lane. */
#ifndef CTRU_HASH_H
#define CTRU_HASH_H

#include "aes256.h"
#include "params.h"
#include "sha512.h"

#define HASH_BYTES SHA512_BYTES

typedef sha512 hash_state;

_Static_assert(2 * NOISE_BYTES <= AES256_STREAM_LIMIT, "the key stream is too short");

static inline void hash_expand(uint8_t *out, size_t length, const uint8_t seed[SEED_BYTES],
                               hash_state *beside)
{
  (void)beside;
  aes256_stream(out, length, seed);
}

static inline void hash_begin(hash_state *state, const uint8_t pk[ID_BYTES], const uint8_t *head,
                              size_t head_length, const uint8_t *tail, size_t tail_length,
                              hash_state *beside)
{
  (void)beside;
  sha512_init(state);
  sha512_absorb(state, pk, ID_BYTES);
  sha512_absorb(state, head, head_length);
  sha512_absorb(state, tail, tail_length);
}

static inline void hash_end(uint8_t out[HASH_BYTES], hash_state *state)
{
  sha512_finish(out, state);
}

#endif
