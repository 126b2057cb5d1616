/* Arrangements for code that gives each lane a problem of its own. With one lane they are copies:
 * residues are in the order of the public key. */
#ifndef CTRU_LAYOUT_H
#define CTRU_LAYOUT_H

#include <string.h>

#include "primes.h"

/* Lane k of block[i] is coefficient i of the group's block k. */
ALWAYS_INLINE void blocks_from_residues(vec block[D], const vec group[D])
{
  memcpy(block, group, D * sizeof(vec));
}

ALWAYS_INLINE void residues_from_blocks(vec group[D], const vec block[D])
{
  memcpy(group, block, D * sizeof(vec));
}

/* Lane k is gamma in Montgomery form, where the group's block k is taken modulo x^D - gamma. */
ALWAYS_INLINE vec group_gamma(const prime *field, int group)
{
  const vec twiddle = field->forward[BLOCKS / 2 + (group >> 1)];
  return group & 1 ? -twiddle : twiddle;
}

/* Lane k of out[j] is coefficient 8k + j. */
ALWAYS_INLINE void transpose_eights(vec out[8], const vec coefficients[8])
{
  memcpy(out, coefficients, 8 * sizeof(vec));
}

#endif
