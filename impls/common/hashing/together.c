#include "together.h"

#define STEPS_AT_ONCE 12

/* The fields of a hash_lane, as one number. */
#define IN UINT64_C(0xFFFF)
#define OUT (IN << 16)
#define TAIL (UINT64_C(0xFFFFFF) << 40)

/* Give the busy lanes the group's `fields`, moved on by `advance`, and perhaps its tails. Those may
 * be secret, so they take no part in the sum. */
ALWAYS_INLINE void set_lanes(hash_step *step, const hash_group *group, uint64_t fields,
                             uint64_t advance, uint64_t tail)
{
  memset(step, 0, sizeof *step);
  for (size_t i = 0; i < group->count; i++) {
    uint64_t lane = load_le((const uint8_t *)&group->lanes[i], 8);
    __asm__("" : "+r"(lane)); /* a vector load would wait for hash_add()'s stores */
    store_le((uint8_t *)&step->lanes[i], ((lane & fields) + advance) | (lane & tail), 8);
  }
}

void hash_finish(hash_group *group)
{
  const uint8_t busy = (uint8_t)((1u << group->count) - 1);
  const size_t rate = group->kind.rate >> 3;
  hash_step steps[STEPS_AT_ONCE];
  for (size_t taken = 0, given = 0, ready = 0; busy != 0 && given < group->out_words;) {
    hash_step *const step = &steps[ready];
    const uint64_t words = group->in_words - taken < rate ? group->in_words - taken : rate;
    const bool squeezes = words < rate, ends = squeezes && given == 0;
    set_lanes(step, group, squeezes ? IN | OUT : IN, 8 * taken + (8 * given << 16) + (words << 32),
              ends ? TAIL : 0);
    step->busy = busy;
    step->kept = taken + given > 0 ? busy : 0;
    step->absorbing = given == 0 ? busy : 0;
    step->ending[(rate > 9) + (rate > 17)] = ends ? busy : 0;
    taken += words;
    if (squeezes) {
      const size_t left = group->out_words - given;
      step->out_words = (uint8_t)(left > rate ? rate : group->leaves_state ? KECCAK_WORDS : left);
      given += rate;
    }
    if (++ready == STEPS_AT_ONCE || given >= group->out_words) {
      hash_steps(group->memory, steps, ready);
      ready = 0;
    }
  }
  group->count = 0;
}
