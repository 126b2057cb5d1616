/* The two primes and their twiddle factors. Each back end has its own generated tables.c.
 *
 * R is 2^16. A value "in Montgomery form" is multiplied by R, and all values are centred on zero.
 * Node 1 of the splitting tree is the ring polynomial, and node i splits into 2i and 2i + 1. */
#ifndef CTRU_PRIMES_H
#define CTRU_PRIMES_H

#include "params.h"
#include "vec.h"

/* A group is D vectors, which hold LANES blocks. Its layers of the NTT need no other group. */
#define GROUPS (BLOCKS / LANES)

/* A constant in Montgomery form, and its product with 1/p mod R. */
typedef struct {
  vec value, twisted;
} factor;

typedef struct {
  int16_t p;
  int16_t p_inverse; /* mod R */
  int16_t barrett;   /* 2^15 / p, rounded */
  int16_t root;      /* z, where node 1 is (x^(N/2) - z)(x^(N/2) - 1 + z); not in Montgomery form */
  int16_t join[2];   /* 1/128 and 1/(128 (2z - 1)), in Montgomery form */
  int16_t r_squared;
  int16_t forward[GROUPS]; /* by node, in Montgomery form */
  int16_t inverse[GROUPS];
#if LANES > 1
  factor lanes_forward[GROUPS][LANE_LAYERS]; /* the nodes inside each group, lane by lane */
  factor lanes_inverse[GROUPS][LANE_LAYERS];
#endif
} prime;

extern const prime prime_q;

/* Only decryption uses it, beside Q, to get a product over the integers. */
extern const prime prime_1153;

#endif
