/* Several hashes at once, one in each of eight lanes. A step takes the busy lanes through one
 * block. tools/schedule.py lays out the steps of one operation, and together.h those of a batch.
 * The steps are public, and the bytes may be secret. */
#ifndef KEMBENCH_HASH_STEPS_H
#define KEMBENCH_HASH_STEPS_H

#include <stddef.h>
#include <stdint.h>

#include "keccak.h"

#define HASH_LANES 8

/* How many of them one vector holds. That decides which schedule is the fastest. */
#ifdef __AVX512F__
#define HASH_VECTOR_LANES 8
#else
#define HASH_VECTOR_LANES 4
#endif

/* A step may write a whole state where a lane's output goes. This is the size of a buffer for
 * `length` bytes from a sponge of that rate. */
#define HASH_ROOM(length, rate) ((((length) - 1) / (rate) * (rate) + 8 * KECCAK_WORDS + 63) & ~63)
#define DIGEST_ROOM HASH_ROOM(1, 1)

/* The first member of a structure of less than 64 KiB. Steps name their bytes by offsets in it. */
typedef struct {
  _Alignas(64) uint8_t unwanted[DIGEST_ROOM]; /* at offset 0, for the lanes that have no output */
  uint64_t states[HASH_LANES * KECCAK_WORDS]; /* in an order of the back end's choosing */
} hash_memory;

typedef struct {
  uint16_t in, out;
  uint8_t words;   /* absorbed from `in` */
  uint8_t tail[3]; /* absorbed after them: the last bytes of a message, and its suffix */
} hash_lane;

/* All but the last two are sets of lanes. steps_avx512.S knows this layout. */
typedef struct {
  hash_lane lanes[HASH_LANES];
  uint8_t busy;
  uint8_t kept;      /* the other busy lanes start a hash */
  uint8_t absorbing; /* the others ignore `in`, `words` and `tail` */
  uint8_t ending[3]; /* these get the last bit of the padding, for a rate of 72, 136 or 168 bytes */
  uint8_t out_words; /* the most that a lane needs of its new state */
  uint8_t unused;
} hash_step;

/* What it adds to its caller's stack. */
#define HASH_STEPS_STACK (HASH_VECTOR_LANES == 4 ? 2304 : 64)

void hash_steps(hash_memory *memory, const hash_step *steps, size_t count);

/* Run one of the stages of a schedule. Between stages, the caller writes what comes next. */
#define HASH_STAGE(memory, schedule, stage)                                                        \
  hash_steps(memory, schedule##_steps + schedule##_stages[stage],                                  \
             (size_t)(schedule##_stages[(stage) + 1] - schedule##_stages[stage]))

#endif
