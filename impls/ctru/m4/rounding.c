/* From modulo Q to the ciphertext, with no division. */
#include "bits.h"
#include "ring.h"

/* 1024/Q in 32 bits after the point. */
#define RATIO ((uint32_t)((((uint64_t)1024 << 32) + Q / 2) / Q))

/* The integers nearest Q2 x / Q, modulo Q2.
 * In: |x| <= BOUND_ROUNDING, up to which tools/m4_bounds.py checks every x */
ALWAYS_INLINE pair round_pair(pair x)
{
  ASSERT_BOUND(&x, 1, BOUND_ROUNDING);
  x = Q2 == 1024 ? x : uadd16(x, x);
  return tops(smlawb(RATIO, x, 1u << 15), smlawt(RATIO, x, 1u << 15)) & BOTH(Q2 - 1);
}

/* Bit j of each lane belongs to pair j of the block. Bits 1 to 3 of the nibble each set two
 * neighbouring pairs, and bit 0 sets the first coefficient of all four. */
ALWAYS_INLINE pair codeword_of(uint32_t nibble)
{
  const uint32_t upper = nibble >> 1;
  return BOTH(upper ^ upper << 1) ^ (nibble & 1) * 15;
}

void runs_round(uint8_t *out, const pair *sigma, const pair *e, const uint8_t *message, int runs)
{
  for (; runs > 0; runs--, message += 2, out += 4 * CIPHERTEXT_BITS) {
    ASSERT_BOUND(sigma, RUN_PAIRS, BOUND_INTT);
    bit_writer writer = write_to(out);
    UNROLL
    for (int block = 0; block < RUN_PAIRS / 4; block++) {
      const pair codeword = codeword_of(message[block >> 1] >> 4 * (block & 1) & 15);
      UNROLL
      for (int j = 0; j < 4; j++) {
        const pair bits = codeword >> j & BOTH(1);
        const pair c = CTRU_IS_CNTR
                           ? round_pair(*sigma++) ^ bits * (Q2 / 2)
                           : round_pair(uadd16(uadd16(*sigma++, *e++), bits * (Q / 2 + 1)));
        put_pair(&writer, c, CIPHERTEXT_BITS);
      }
    }
  }
}
