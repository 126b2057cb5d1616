#include "sponge.h"

#include <stdbool.h>

#include "bytes.h"
#include "ct.h"

static size_t bytes_that_fit(const sponge *s, size_t length)
{
  const size_t room = s->kind.rate - s->position;
  return length < room ? length : room;
}

/* The bytes must end within the lane of `position`. */
static void xor_bytes(sponge *s, size_t position, const uint8_t *in, size_t length)
{
  uint64_t lane = 0;
  while (length > 0) {
    lane = lane << 8 | in[--length];
  }
  s->state[position / 8] ^= keccak_word_of_lane(lane << 8 * (position % 8));
}

/* How many of `length` bytes from `position` on are in its lane. */
static size_t bytes_in_lane(size_t position, size_t length)
{
  const size_t room = 8 - position % 8;
  return length < room ? length : room;
}

/* Absorb up to the end of the block. Returns the number of bytes taken. */
static size_t fill_block(sponge *s, const uint8_t *in, size_t length)
{
  const size_t taken = bytes_that_fit(s, length);
  const size_t end = s->position + taken;
  size_t position = s->position;
  if (position % 8 != 0) {
    const size_t head = bytes_in_lane(position, taken);
    xor_bytes(s, position, in, head);
    position += head;
    in += head;
  }
  uint64_t *word = &s->state[position / 8];
  const size_t words = (end - position) / 8;
  position += 8 * words;
  UNROLL_BY_FOUR
  for (size_t i = 0; i < words; i++, in += 8) {
    /* The barrier keeps this loop scalar. The permutation has just stored single words, and a
     * vector load of several would stall. */
    __asm__("" : "+r"(in));
    *word++ ^= keccak_word_of_lane(load_le(in, 8));
  }
  if (position < end) {
    xor_bytes(s, position, in, end - position);
  }
  s->position = end;
  return taken;
}

#ifdef KECCAK_X2
/* Absorb deferred input. Returns true if it filled the block, which then awaits a permutation. */
static bool fill_from_deferred(sponge *s)
{
  if (s->deferred_length < s->kind.rate - s->position) {
    return false;
  }
  const size_t taken = fill_block(s, s->deferred, s->deferred_length);
  sponge_defer(s, s->deferred + taken, s->deferred_length - taken);
  return true;
}
#endif

static void next_block(sponge *s)
{
  s->position = 0;
#ifdef KECCAK_X2
  if (s->paired != NULL && fill_from_deferred(s->paired)) {
    s->paired->position = 0;
    keccak_f1600_x2(s->state, s->paired->state);
    return;
  }
#endif
  keccak_f1600(s->state);
}

static void clear_state(sponge *s)
{
#ifdef __thumb2__ /* where memset() takes twice as long */
  UNROLL
  for (int i = 0; i < KECCAK_WORDS; i++) {
    ((volatile uint64_t *)s->state)[i] = 0;
  }
#else
  ct_wipe(s->state, sizeof s->state);
#endif
}

void sponge_init(sponge *s, sponge_kind kind, sponge *paired)
{
  clear_state(s);
  s->kind = kind;
  s->position = 0;
  s->paired = paired;
  sponge_defer(s, NULL, 0);
}

void sponge_absorb(sponge *s, const uint8_t *in, size_t length)
{
  while (length > 0) {
    const size_t taken = fill_block(s, in, length);
    in += taken;
    length -= taken;
    if (s->position == s->kind.rate) {
      next_block(s);
    }
  }
}

void sponge_defer(sponge *s, const uint8_t *in, size_t length)
{
  s->deferred = in;
  s->deferred_length = length;
}

void sponge_finish(sponge *s)
{
  sponge_absorb(s, s->deferred, s->deferred_length);
  sponge_defer(s, NULL, 0);
  xor_bytes(s, s->position, &s->kind.suffix, 1);
  s->state[s->kind.rate / 8 - 1] ^= keccak_word_of_lane((uint64_t)1 << 63);
  s->position = s->kind.rate; /* the first squeeze permutes */
}

static void copy_out(uint8_t *out, const sponge *s, size_t length)
{
  if (HOST_IS_LITTLE_ENDIAN && !KECCAK_INTERLEAVED) {
    memcpy(out, (const uint8_t *)s->state + s->position, length);
    return;
  }
  const uint64_t *word = &s->state[s->position / 8];
  const size_t skipped = s->position % 8;
  if (skipped != 0) {
    const size_t head = bytes_in_lane(skipped, length);
    store_le(out, keccak_lane_of_word(*word++) >> 8 * skipped, head);
    out += head;
    length -= head;
  }
  const uint64_t *const end = word + length / 8;
  UNROLL_BY_FOUR
  for (; word != end; out += 8) {
    store_le(out, keccak_lane_of_word(*word++), 8);
  }
  if (length % 8 != 0) {
    store_le(out, keccak_lane_of_word(*word), length % 8);
  }
}

void sponge_squeeze(uint8_t *out, size_t length, sponge *s)
{
  while (length > 0) {
    if (s->position == s->kind.rate) {
      next_block(s);
    }
    const size_t given = bytes_that_fit(s, length);
    copy_out(out, s, given);
    s->position += given;
    out += given;
    length -= given;
  }
}

NEVER_INLINE void sponge_hash(uint8_t *out, size_t out_length, sponge_kind kind, const uint8_t *in,
                              size_t in_length, sponge *paired)
{
  sponge s;
  sponge_init(&s, kind, paired);
  sponge_absorb(&s, in, in_length);
  sponge_finish(&s);
  sponge_squeeze(out, out_length, &s);
  clear_state(&s);
}
