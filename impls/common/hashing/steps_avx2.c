/* hash_steps() with AVX2. Its sixteen registers cannot hold the states, which stay in memory, as
 * two sets of four. A step with one busy lane takes the faster one-way Keccak. */
#include <immintrin.h>

#include "bytes.h"
#include "steps.h"

static const int last_word_of_rate[3] = {8, 16, 20};

ALWAYS_INLINE uint64_t tail_of(const hash_lane *lane)
{
  return load_le(&lane->words, 4) >> 8;
}

/* The four lanes from `first` on, and their states. */
typedef struct {
  __m256i *state;
  const hash_lane *lanes;
  int first;
} half;

ALWAYS_INLINE half half_of(hash_memory *memory, const hash_step *step, int first)
{
  return (half){(__m256i *)(memory->states + KECCAK_WORDS * first), step->lanes + first, first};
}

/* The top bit, in the lanes that are in the set. */
ALWAYS_INLINE __m256i top_bit_of(unsigned set)
{
  const __m256i bits = _mm256_srlv_epi64(_mm256_set1_epi64x(set), _mm256_setr_epi64x(0, 1, 2, 3));
  return _mm256_slli_epi64(bits, 63);
}

ALWAYS_INLINE __m256i mask_of(unsigned set)
{
  const __m256i bits = _mm256_setr_epi64x(1, 2, 4, 8);
  return _mm256_cmpeq_epi64(_mm256_set1_epi64x(set) & bits, bits);
}

ALWAYS_INLINE void transpose(__m256i v[4])
{
  const __m256i pairs[4] = {_mm256_unpacklo_epi64(v[0], v[1]), _mm256_unpackhi_epi64(v[0], v[1]),
                            _mm256_unpacklo_epi64(v[2], v[3]), _mm256_unpackhi_epi64(v[2], v[3])};
  UNROLL
  for (int i = 0; i < 2; i++) {
    v[i] = _mm256_permute2x128_si256(pairs[i], pairs[i + 2], 0x20);
    v[i + 2] = _mm256_permute2x128_si256(pairs[i], pairs[i + 2], 0x31);
  }
}

/* Where all four lanes absorb, transposing takes fewer instructions than a mask for each lane.
 * Returns how many words of each it took. */
static size_t absorb_in_all(__m256i *state, const uint8_t *bytes, const hash_lane lanes[4])
{
  size_t fewest = KECCAK_WORDS, word = 0;
  UNROLL
  for (int i = 0; i < 4; i++) {
    fewest = lanes[i].words < fewest ? lanes[i].words : fewest;
  }
  for (; word + 4 <= fewest; word += 4) {
    __m256i v[4];
    UNROLL
    for (int i = 0; i < 4; i++) {
      v[i] = _mm256_loadu_si256((const __m256i *)(bytes + lanes[i].in + 8 * word));
    }
    transpose(v);
    UNROLL
    for (size_t i = 0; i < 4; i++) {
      state[word + i] ^= v[i];
    }
  }
  return word;
}

ALWAYS_INLINE void absorb(half h, const uint8_t *bytes, const hash_step *step)
{
  if ((step->kept ^ step->busy) >> h.first & 15) {
    const __m256i kept = mask_of((unsigned)step->kept >> h.first);
    UNROLL
    for (int word = 0; word < KECCAK_WORDS; word++) {
      h.state[word] &= kept;
    }
  }
  const unsigned absorbing = step->absorbing >> h.first & 15;
  if (absorbing == 0) {
    return;
  }
  const size_t taken = absorbing == 15 ? absorb_in_all(h.state, bytes, h.lanes) : 0;
  for (unsigned left = absorbing; left != 0; left &= left - 1) {
    const hash_lane *const lane = &h.lanes[__builtin_ctz(left)];
    const uint8_t *const in = bytes + lane->in;
    const size_t words = lane->words;
    const __m256i mask = mask_of(left & -left);
    for (size_t word = taken; word < words; word++) {
      h.state[word] ^= _mm256_set1_epi64x((long long)load_le(in + 8 * word, 8)) & mask;
    }
    h.state[words] ^= _mm256_set1_epi64x((long long)tail_of(lane)) & mask;
  }
  UNROLL
  for (int rate = 0; rate < 3; rate++) {
    h.state[last_word_of_rate[rate]] ^= top_bit_of((unsigned)step->ending[rate] >> h.first);
  }
}

ALWAYS_INLINE void squeeze(uint8_t *bytes, half h, size_t words)
{
  uint8_t *out[4];
  UNROLL
  for (int i = 0; i < 4; i++) {
    out[i] = bytes + h.lanes[i].out;
  }
  UNROLL
  for (size_t word = 0; word < KECCAK_WORDS - 1; word += 4) {
    if (word >= words) {
      return;
    }
    __m256i v[4] = {h.state[word], h.state[word + 1], h.state[word + 2], h.state[word + 3]};
    transpose(v);
    UNROLL
    for (int i = 0; i < 4; i++) {
      _mm256_storeu_si256((__m256i *)(out[i] + 8 * word), v[i]);
    }
  }
  for (int i = 0; i < 4 && words == KECCAK_WORDS; i++) {
    memcpy(out[i] + 8 * (KECCAK_WORDS - 1), (const uint8_t *)&h.state[KECCAK_WORDS - 1] + 8 * i, 8);
  }
}

static void step_in_vectors(hash_memory *memory, const hash_step *step)
{
  const int lanes = step->busy > 15 ? 8 : 4;
  for (int first = 0; first < lanes; first += 4) {
    absorb(half_of(memory, step, first), (const uint8_t *)memory, step);
  }
  if (lanes == 8) {
    keccak_f1600_x8(memory->states);
  } else {
    keccak_f1600_x4(memory->states);
  }
  for (int first = 0; first < lanes; first += 4) {
    squeeze((uint8_t *)memory, half_of(memory, step, first), step->out_words);
  }
}

/* The barriers keep these loops scalar. The permutation loads and stores single words, and a vector
 * load of several would stall. */
static void step_alone(uint64_t state[KECCAK_WORDS], uint8_t *bytes, const hash_step *step)
{
  const hash_lane lane = step->lanes[__builtin_ctz(step->busy)];
  if (step->absorbing) {
    const uint8_t *in = bytes + lane.in;
    for (size_t word = 0; word < lane.words; word++, in += 8) {
      __asm__("" : "+r"(in));
      state[word] ^= load_le(in, 8);
    }
    state[lane.words] ^= tail_of(&lane);
    UNROLL
    for (int rate = 0; rate < 3; rate++) {
      state[last_word_of_rate[rate]] ^= (uint64_t)(step->ending[rate] != 0) << 63;
    }
  }
  keccak_f1600(state);
  uint8_t *out = bytes + lane.out;
  for (size_t word = 0, words = step->out_words; word < words; word++, out += 8) {
    __asm__("" : "+r"(out));
    store_le(out, state[word], 8);
  }
}

/* Take the steps that have the busy lane of the first, and no other. Returns the next step. */
static const hash_step *steps_alone(hash_memory *memory, const hash_step *step,
                                    const hash_step *end)
{
  const int busy = step->busy, lane = __builtin_ctz(step->busy);
  uint64_t *const column = memory->states + KECCAK_WORDS * (lane & 4) + (lane & 3);
  const uint64_t kept = 0 - (uint64_t)(step->kept != 0);
  uint64_t state[KECCAK_WORDS];
  UNROLL
  for (int word = 0; word < KECCAK_WORDS; word++) {
    state[word] = column[4 * word] & kept;
  }
  do {
    step_alone(state, (uint8_t *)memory, step);
  } while (++step < end && step->busy == busy && step->kept);
  if (step == end || step->kept) {
    UNROLL
    for (int word = 0; word < KECCAK_WORDS; word++) {
      column[4 * word] = state[word];
    }
  }
  return step;
}

void hash_steps(hash_memory *memory, const hash_step *steps, size_t count)
{
  for (const hash_step *const end = steps + count; steps < end;) {
    if (steps->busy & (steps->busy - 1)) {
      step_in_vectors(memory, steps++);
    } else {
      steps = steps_alone(memory, steps, end);
    }
  }
}
