/* What a KEM gives to batch.c, which has the public functions for many operations. */
#ifndef KEMBENCH_BATCH_H
#define KEMBENCH_BATCH_H

#include "entry.h"
#include "hashing/together.h"

/* Each makes `count` <= HASH_LANES operations, with the bytes of as many single ones. It returns
 * the set of those that failed, whose outputs may hold anything. */
NEVER_INLINE unsigned kem_keypair_group(uint8_t *pk, uint8_t *sk, size_t count);
NEVER_INLINE unsigned kem_encapsulate_group(uint8_t *ct, uint8_t *ss, const uint8_t *pk,
                                            size_t count);
NEVER_INLINE unsigned kem_decapsulate_group(uint8_t *ss, const uint8_t *ct, const uint8_t *sk,
                                            size_t count);

typedef struct {
  uint32_t fewest; /* a smaller group is faster as single operations */
  uint32_t stack;  /* as in kem_needs, and no less than a single operation uses */
} batch_needs;

extern const batch_needs kembench_batch_needs;

#endif
