#ifndef MLKEM_PREPARED_KEYS_H
#define MLKEM_PREPARED_KEYS_H

#include "lattice.h"

typedef struct {
  public_key key;
  uint8_t hash[SEED_BYTES];
  uint8_t is_checked[SEED_BYTES]; /* not in a key that was refused, which is all zeros */
} prepared_public;

typedef struct {
  prepared_public public_part;
  poly s[K];
  uint8_t z[2 * SEED_BYTES]; /* and zeros */
} prepared_secret;

#endif
