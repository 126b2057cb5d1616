/* Hashes of one kind and length, side by side, as a batch of operations has them. */
#ifndef KEMBENCH_HASH_TOGETHER_H
#define KEMBENCH_HASH_TOGETHER_H

#include <stdbool.h>

#include "bytes.h"
#include "sponge.h"
#include "steps.h"

typedef struct {
  hash_memory *memory;
  sponge_kind kind;
  size_t in_words, out_words;
  bool leaves_state; /* the last block of an output is a whole state, for squeezing on */
  size_t count;
  hash_lane lanes[HASH_LANES];
} hash_group;

/* An empty group. The words of a message are those of `in_length`, which is rounded down. */
#define HASH_GROUP(hashes, sponge, in_length, out_length)                                          \
  {.memory = hashes, .kind = sponge, .in_words = (in_length) >> 3, .out_words = (out_length) >> 3}

#define HASH_GROUP_STACK (HASH_STEPS_STACK + 1536)

/* Hash the messages that have been added, and leave the group empty. */
void hash_finish(hash_group *group);

/* Add a message: the group's words from `in`, and then the low `tail_length` <= 2 bytes of `tail`.
 * `in` and `out`, which has its HASH_ROOM(), lie in the group's memory. A full group is finished.
 */
ALWAYS_INLINE void hash_add(hash_group *group, uint8_t *out, const uint8_t *in, uint32_t tail,
                            int tail_length)
{
  const uint8_t *const start = (const uint8_t *)group->memory;
  tail |= (uint32_t)group->kind.suffix << 8 * tail_length;
  /* One store, so that it can be forwarded to one load. */
  store_le((uint8_t *)&group->lanes[group->count],
           (uint64_t)(in - start) | (uint64_t)(out - start) << 16 | (uint64_t)tail << 40, 8);
  if (++group->count == HASH_LANES) {
    hash_finish(group);
  }
}

#endif
