#include "bytes.h"
#include "debug.h"
#include "poly.h"

#define RUN_MASK ((1 << ETA) - 1)

void poly_sample(poly *a, const uint8_t noise[NOISE_BYTES])
{
  /* Four coefficients take eight runs of ETA bits. This has the lowest bit of each run. */
  const uint64_t starts = (((uint64_t)1 << 8 * ETA) - 1) / RUN_MASK;
  for (int i = 0; i < N; i += 4, noise += ETA) {
    uint64_t bits = 0, weights = 0;
    UNROLL
    for (int byte = 0; byte < ETA; byte++) {
      bits |= (uint64_t)noise[byte] << 8 * byte;
    }
    UNROLL
    for (int shift = 0; shift < ETA; shift++) {
      weights += bits >> shift & starts;
    }
    UNROLL
    for (int j = 0; j < 4; j++, weights >>= NOISE_BITS) {
      a->v[i + j] = (vec)(weights & RUN_MASK) - (vec)(weights >> ETA & RUN_MASK);
    }
  }
  ASSERT_BOUND(a, 1, ETA);
}
