/* The Keccak-f[1600] permutation. A variant links one back end from keccak/ for each function. */
#ifndef KEMBENCH_KECCAK_H
#define KEMBENCH_KECCAK_H

#include <stdint.h>

#define KECCAK_WORDS 25

/* Word x + 5y of `state` is lane (x, y) of FIPS 202. */
void keccak_f1600(uint64_t state[KECCAK_WORDS]);

/* A variant defines KECCAK_X2 if it links a back end that permutes two states at once. */
#ifdef KECCAK_X2
void keccak_f1600_x2(uint64_t first[KECCAK_WORDS], uint64_t second[KECCAK_WORDS]);
#endif

#endif
