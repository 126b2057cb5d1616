/* The Keccak-f[1600] permutation. A variant links one back end from keccak/ for each function. */
#ifndef KEMBENCH_KECCAK_H
#define KEMBENCH_KECCAK_H

#include <stdint.h>

#define KECCAK_WORDS 25

/* A variant defines KECCAK_INTERLEAVED as 1 if its back end keeps the even bits of a lane in the
 * low half of the word, and the odd bits in the high half. */
#ifdef KECCAK_INTERLEAVED
#include "keccak/interleave.h"
#else
#define KECCAK_INTERLEAVED 0
#define keccak_word_of_lane(lane) (lane)
#define keccak_lane_of_word(word) (word)
#endif

/* Word x + 5y of `state` holds lane (x, y) of FIPS 202. */
void keccak_f1600(uint64_t state[KECCAK_WORDS]);

/* A variant defines KECCAK_X2 if it links a back end that permutes two states at once. */
#ifdef KECCAK_X2
void keccak_f1600_x2(uint64_t first[KECCAK_WORDS], uint64_t second[KECCAK_WORDS]);
#endif

/* Four states, aligned to 32 bytes. Word 4 w + s is word w of state s. */
void keccak_f1600_x4(uint64_t states[4 * KECCAK_WORDS]);

/* Two such sets of four, one after the other. */
void keccak_f1600_x8(uint64_t states[8 * KECCAK_WORDS]);

#endif
