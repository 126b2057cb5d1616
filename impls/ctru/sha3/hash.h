/* The scheme's hashes, as SHA3-512 and SHAKE256. `beside` is NULL, or a hash under way that may use
 * the spare lane of each permutation. */
#ifndef CTRU_HASH_H
#define CTRU_HASH_H

#include "params.h"
#include "sponge.h"

#define HASH_BYTES 64

typedef sponge hash_state;

static inline void hash_expand(uint8_t *out, size_t length, const uint8_t seed[SEED_BYTES],
                               hash_state *beside)
{
  sponge_hash(out, length, SHAKE256, seed, SEED_BYTES, beside);
}

/* Start on ID(pk) || head || tail. `tail` must stay unchanged until hash_end(). */
static inline void hash_begin(hash_state *state, const uint8_t pk[ID_BYTES], const uint8_t *head,
                              size_t head_length, const uint8_t *tail, size_t tail_length,
                              hash_state *beside)
{
  sponge_init(state, SHA3_512, beside);
  sponge_absorb(state, pk, ID_BYTES);
  sponge_absorb(state, head, head_length);
  sponge_defer(state, tail, tail_length);
}

static inline void hash_end(uint8_t out[HASH_BYTES], hash_state *state)
{
  sponge_finish(state);
  sponge_squeeze(out, HASH_BYTES, state);
}

#endif
