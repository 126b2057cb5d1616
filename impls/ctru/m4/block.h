/* A block b, modulo x^D - gamma, laid out for products that take two terms an instruction. */
#ifndef CTRU_BLOCK_H
#define CTRU_BLOCK_H

#include "ring.h"

/* For -E < u < E, index E + u. x^D = gamma gives meaning to b_j for j < 0. */
typedef struct {
  pair rising[2 * E];  /* (b_2u, b_2u+1) */
  pair falling[2 * E]; /* (b_2u, b_2u-1) */
} extended_block;

/* In:  any b
 * Out: the wrapped coefficients are below p/2 */
ALWAYS_INLINE extended_block extend(const pair b[E], uint32_t gamma, modulus m)
{
  extended_block x = {0};
  UNROLL
  for (int s = 0; s < E; s++) {
    x.rising[E + s] = b[s];
    x.rising[s] = s == 0 ? top_times(b[s], gamma, m) : pair_times(b[s], gamma, m);
  }
  UNROLL
  for (int i = 1; i < 2 * E; i++) {
    x.falling[i] = bottom_and_top(x.rising[i], x.rising[i - 1]);
  }
  return x;
}

#endif
