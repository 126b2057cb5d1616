#include "sponge_x4.h"

#include <stdbool.h>

#include "ct.h"

typedef struct {
  hash_job job; /* what is left of it */
  bool squeezing;
} lane;

/* `words` is one lane's column of the state. */
static void absorb_block(uint64_t *words, lane *l)
{
  const size_t rate = l->job.kind.rate;
  const size_t length = l->job.in_length < rate ? l->job.in_length : rate;
  UNROLL_BY_FOUR
  for (size_t i = 0; i < length >> 3; i++) {
    words[4 * i] ^= load_le(l->job.in + 8 * i, 8);
  }
  if (length < rate) {
    uint64_t tail = l->job.kind.suffix;
    for (size_t i = length; i & 7; i--) {
      tail = tail << 8 | l->job.in[i - 1];
    }
    words[4 * (length >> 3)] ^= tail;
    words[4 * ((rate >> 3) - 1)] ^= UINT64_C(1) << 63;
    l->squeezing = true;
  }
  l->job.in += length;
  l->job.in_length -= length;
}

static void squeeze_block(lane *l, const uint64_t *words)
{
  const size_t length = l->job.out_length < l->job.kind.rate ? l->job.out_length : l->job.kind.rate;
  uint8_t *const out = l->job.out;
  UNROLL_BY_FOUR
  for (size_t i = 0; i < length >> 3; i++) {
    store_le(out + 8 * i, words[4 * i], 8);
  }
  l->job.out += length;
  l->job.out_length -= length;
}

/* Copy a state between a column, whose words are 4 apart, and an array, whose words are 1 apart. */
ALWAYS_INLINE void copy_state(uint64_t *to, int to_stride, const uint64_t *from, int from_stride)
{
  UNROLL
  for (int word = 0; word < KECCAK_WORDS; word++) {
    to[to_stride * word] = from[from_stride * word];
  }
}

void sponge_x4(const hash_job *jobs, size_t count)
{
  _Alignas(32) uint64_t state[5 * KECCAK_WORDS];
  uint64_t *const alone = state + 4 * KECCAK_WORDS;
  lane lanes[4];
  ct_wipe(state, sizeof state);
  for (int i = 0; i < 4; i++) {
    lanes[i].job.out_length = 0;
  }
  for (size_t next = 0, done = 0; done < count;) {
    int busy = 0, last = 0;
    for (int i = 0; i < 4; i++) {
      if (lanes[i].job.out_length == 0 && next < count) {
        lanes[i] = (lane){jobs[next++], false};
        UNROLL
        for (int word = 0; word < KECCAK_WORDS; word++) {
          state[4 * word + i] = 0;
        }
      }
      if (lanes[i].job.out_length > 0) {
        busy++;
        last = i;
        if (!lanes[i].squeezing) {
          absorb_block(state + i, &lanes[i]);
        }
      }
    }
    if (busy > 1) {
      keccak_f1600_x4(state);
    } else {
      copy_state(alone, 1, state + last, 4);
      keccak_f1600(alone);
      copy_state(state + last, 4, alone, 1);
    }
    for (int i = 0; i < 4; i++) {
      if (lanes[i].job.out_length > 0 && lanes[i].squeezing) {
        squeeze_block(&lanes[i], state + i);
        done += lanes[i].job.out_length == 0;
      }
    }
  }
  ct_wipe(state, sizeof state);
}
