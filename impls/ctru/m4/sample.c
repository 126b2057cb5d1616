#include "bits.h"
#include "ring.h"

/* Each run of ETA bits becomes its weight. `count` runs are whole. */
ALWAYS_INLINE uint32_t weights_of(uint32_t bits, unsigned count)
{
  const uint32_t starts = (uint32_t)((((uint64_t)1 << ETA * count) - 1) / ((1u << ETA) - 1));
  uint32_t weights = 0;
  UNROLL
  for (unsigned shift = 0; shift < ETA; shift++) {
    weights += bits >> shift & starts;
  }
  return weights;
}

#if ETA == 2
#define STEP_PAIRS 4

/* A byte gives two coefficients, and one subtraction serves four bytes. */
ALWAYS_INLINE void sample_step(pair *a, bit_reader *noise)
{
  const uint32_t weights = weights_of(take_bits(noise, 32), 16), mask = 0x03030303;
  const uint32_t firsts = usub8(weights & mask, weights >> 2 & mask);
  const uint32_t seconds = usub8(weights >> 4 & mask, weights >> 6 & mask);
  const pair c0_c4 = even_bytes(firsts), c2_c6 = odd_bytes(firsts);
  const pair c1_c5 = even_bytes(seconds), c3_c7 = odd_bytes(seconds);
  a[0] = bottoms(c0_c4, c1_c5);
  a[1] = bottoms(c2_c6, c3_c7);
  a[2] = tops(c0_c4, c1_c5);
  a[3] = tops(c2_c6, c3_c7);
}
#else
#define STEP_PAIRS (8 / ETA)

ALWAYS_INLINE void sample_step(pair *a, bit_reader *noise)
{
  uint32_t weights = weights_of(take_bits(noise, 4 * ETA * STEP_PAIRS), 4 * STEP_PAIRS);
  UNROLL
  for (int i = 0; i < STEP_PAIRS; i++, weights >>= 4 * ETA) {
    const pair both = bottom_and_top(weights, weights << (16 - NOISE_BITS));
    const pair mask = BOTH((1u << ETA) - 1);
    a[i] = usub16(both & mask, both >> ETA & mask);
  }
}
#endif

void runs_sample(pair *a, const uint8_t *noise, int runs)
{
  for (; runs > 0; runs--, a += RUN_PAIRS, noise += 4 * NOISE_BITS) {
    bit_reader reader = read_from(noise);
    UNROLL
    for (int i = 0; i < RUN_PAIRS; i += STEP_PAIRS) {
      sample_step(a + i, &reader);
    }
    ASSERT_BOUND(a, RUN_PAIRS, ETA);
  }
}
