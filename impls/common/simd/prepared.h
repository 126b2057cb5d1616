/* What a KEM gives to prepared.c, which has the public functions for prepared keys. The scheme's
 * prepared_keys.h defines the two types, which hold no pointer and no padding. */
#ifndef KEMBENCH_PREPARED_H
#define KEMBENCH_PREPARED_H

#include "entry.h"
#include "prepared_keys.h"

/* Each returns 0 or -1. The first two make all checks of the key, and write every byte. */
NEVER_INLINE int kem_prepare_public(prepared_public *key, const uint8_t *pk);
NEVER_INLINE int kem_prepare_secret(prepared_secret *key, const uint8_t *sk);
NEVER_INLINE int kem_encapsulate_prepared(uint8_t *ct, uint8_t *ss, const prepared_public *key);
NEVER_INLINE int kem_decapsulate_prepared(uint8_t *ss, const uint8_t *ct,
                                          const prepared_secret *key);

/* As in kem_needs. */
typedef struct {
  uint32_t preparation_stack, encapsulation_stack, decapsulation_stack;
} prepared_needs;

extern const prepared_needs kembench_prepared_needs;

#endif
