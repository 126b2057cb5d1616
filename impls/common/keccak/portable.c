/* Keccak-f[1600] in portable C. */
#include "keccak.h"

#include "compiler.h"
#include "keccak_constants.h"

static const uint64_t round_constants[KECCAK_ROUNDS] = {KECCAK_ROUND_CONSTANTS};

ALWAYS_INLINE uint64_t rotate_left(uint64_t word, unsigned bits)
{
  return word << bits | word >> (-bits & 63);
}

ALWAYS_INLINE void keccak_round(uint64_t *out, const uint64_t *in, uint64_t round_constant)
{
  static const uint8_t sources[5][5] = {{KECCAK_SOURCES_0},
                                        {KECCAK_SOURCES_1},
                                        {KECCAK_SOURCES_2},
                                        {KECCAK_SOURCES_3},
                                        {KECCAK_SOURCES_4}};
  static const uint8_t rotations[5][5] = {{KECCAK_ROTATIONS_0},
                                          {KECCAK_ROTATIONS_1},
                                          {KECCAK_ROTATIONS_2},
                                          {KECCAK_ROTATIONS_3},
                                          {KECCAK_ROTATIONS_4}};
  static const uint8_t mod5[9] = {0, 1, 2, 3, 4, 0, 1, 2, 3};
  uint64_t parity[5], theta[KECCAK_WORDS], plane[5];

  UNROLL
  for (int x = 0; x < 5; x++) {
    parity[x] = in[x] ^ in[x + 5] ^ in[x + 10] ^ in[x + 15] ^ in[x + 20];
  }
  UNROLL
  for (int x = 0; x < 5; x++) {
    theta[x] = parity[mod5[x + 4]] ^ rotate_left(parity[mod5[x + 1]], 1);
    theta[x + 5] = theta[x + 10] = theta[x + 15] = theta[x + 20] = theta[x];
  }
  UNROLL
  for (int y = 0; y < 5; y++) {
    UNROLL
    for (int x = 0; x < 5; x++) {
      plane[x] = rotate_left(in[sources[y][x]] ^ theta[sources[y][x]], rotations[y][x]);
    }
    UNROLL
    for (int x = 0; x < 5; x++) {
      out[x + 5 * y] = plane[x] ^ (~plane[mod5[x + 1]] & plane[mod5[x + 2]]);
    }
  }
  out[0] ^= round_constant;
}

NEVER_INLINE void keccak_f1600(uint64_t state[KECCAK_WORDS])
{
  uint64_t other[KECCAK_WORDS];
  for (int round = 0; round < KECCAK_ROUNDS; round += 2) {
    keccak_round(other, state, round_constants[round]);
    keccak_round(state, other, round_constants[round + 1]);
  }
}
