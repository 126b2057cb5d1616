/* Sampling, and the packed forms of the two keys. */
#include "noise.h"
#include "residues.h"
#include "ring.h"

void runs_sample(pair *a, const uint8_t *noise, int runs)
{
  binomial_runs(a, noise, runs, ETA);
}

void poly_pack_public(uint8_t out[PUBLIC_KEY_BYTES], const pair a[PAIRS])
{
  ASSERT_BOUND(a, PAIRS, BOUND_REDUCED);
  pack_runs(out, a, RUNS, PUBLIC_BITS, 0);
}

void runs_unpack_public(pair *a, const uint8_t *in, int runs)
{
  unpack_runs(a, in, runs, PUBLIC_BITS);
}

/* Four pairs of four-bit fields. The fields do not overlap, so they can be packed by sums. */
ALWAYS_INLINE void pack_nibbles(uint8_t out[4], const pair f[4])
{
  const uint32_t near = 1 | 16 << 16, far = near << 8;
  const uint32_t low = smlad(f[1], far, smuad(f[0], near));
  const uint32_t high = smlad(f[3], far, smuad(f[2], near));
  store_le(out, 0x11111111u * (2 * ETA + 1) - low - (high << 16), 4);
}

/* A field is 2 ETA + 1 - f, which is odd in every coefficient but the first. */
void poly_pack_secret(uint8_t out[PACKED_SECRET_BYTES], pair half_f[PAIRS])
{
  ASSERT_BOUND(half_f, PAIRS, ETA);
  pair constant_term = 1;
  for (int run = 0; run < RUNS; run++, half_f += RUN_PAIRS, out += 4 * SECRET_BITS) {
    bit_writer writer = write_to(out);
    UNROLL
    for (int i = 0; i < RUN_PAIRS; i++, constant_term = 0) {
      half_f[i] = uadd16(half_f[i], half_f[i]) | constant_term;
      if (SECRET_BITS != 4) {
        put_pair(&writer, usub16(BOTH(2 * ETA + 1), half_f[i]), SECRET_BITS);
      } else if (i % 4 == 3) {
        pack_nibbles(out + i - 3, half_f + i - 3);
      }
    }
  }
}

void poly_unpack_secret(pair half_f[PAIRS], const uint8_t in[PACKED_SECRET_BYTES])
{
  const pair mask = ct_barrier(BOTH((1u << (SECRET_BITS - 1)) - 1)); /* so the shift comes free */
  const int together = 8 / SECRET_BITS; /* the pairs that one pair of lanes can hold */
  for (int run = 0; run < RUNS; run++, half_f += RUN_PAIRS, in += 4 * SECRET_BITS) {
    bit_reader reader = read_from(in);
    UNROLL
    for (int i = 0; i < RUN_PAIRS; i += together) {
      const pair fields =
          bottom_and_bits(take_bits(&reader, 2 * SECRET_BITS * together), SECRET_BITS);
      UNROLL
      for (int j = 0; j < together; j++) {
        half_f[i + j] = usub16(BOTH(ETA), fields >> (2 * SECRET_BITS * j + 1) & mask);
      }
    }
  }
}
