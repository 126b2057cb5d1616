#include "together.h"

#define STEPS_AT_ONCE 12

/* The hash_lane of each lane as one number, and the masks of its fields. */
typedef uint64_t all_lanes __attribute__((vector_size(sizeof(hash_lane[HASH_LANES]))));
#define IN UINT64_C(0xFFFF)
#define OUT (IN << 16)
#define TAIL (UINT64_C(0xFFFFFF) << 40)

void hash_finish(hash_group *group)
{
  const uint8_t busy = (uint8_t)((1u << group->count) - 1);
  const size_t rate = group->kind.rate >> 3;
  all_lanes lanes = {0}, used = {0};
  UNROLL
  for (size_t i = 0; i < HASH_LANES; i++) {
    used[i] = 0 - (uint64_t)(i < group->count);
    lanes[i] = load_le((const uint8_t *)&group->lanes[i], 8);
  }

  hash_step steps[STEPS_AT_ONCE];
  size_t taken = 0, given = 0, ready = 0;
  for (bool squeezing = false; busy != 0 && given < group->out_words;) {
    hash_step *const step = &steps[ready];
    all_lanes block = lanes & IN;
    memset(&step->busy, 0, sizeof *step - sizeof step->lanes);
    step->busy = busy;
    step->kept = taken == 0 && !squeezing ? 0 : busy;
    if (!squeezing) {
      squeezing = group->in_words - taken < rate;
      const uint64_t words = squeezing ? group->in_words - taken : rate;
      block += 8 * taken + (words << 32);
      step->absorbing = busy;
      step->ending[(rate > 9) + (rate > 17)] = squeezing ? busy : 0;
      taken += words;
    }
    if (squeezing) {
      const size_t left = group->out_words - given;
      block += (lanes & OUT) + (8 * given << 16);
      if (given == 0) {
        block |= lanes & TAIL; /* it may be secret, so it is not added */
      }
      step->out_words = (uint8_t)(left > rate ? rate : group->leaves_state ? KECCAK_WORDS : left);
      given += rate;
    }
    block &= used;
    memcpy(step->lanes, &block, sizeof block);
    if (++ready == STEPS_AT_ONCE || given >= group->out_words) {
      hash_steps(group->memory, steps, ready);
      ready = 0;
    }
  }
  group->count = 0;
}
