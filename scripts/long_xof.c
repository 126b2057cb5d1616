/* long_xof MODULUS BYTES [SUFFIX]: finds a seed for which rejection sampling of one entry in the
 * top left 2 x 2 of a matrix reads at least BYTES of SHAKE128(rho, i, j). It prints the seed's
 * number, i, j and the bytes that are read.
 *
 * A seed is its number in 32 bytes. Without SUFFIX it is rho, and with one rho is the start of
 * SHA3-512(seed, SUFFIX), where a negative SUFFIX stands for no byte. find_edge_cases.py checks
 * the result. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WAYS 8
#define RATE_WORDS 21
#define BLOCKS 4
#define COEFFICIENTS 256
#define PROMISING 79 /* of the first block's 112 candidates modulo 3329; 0.4% take as few */
#define UNROLLED _Pragma("GCC unroll 128") for

typedef uint64_t words __attribute__((vector_size(8 * WAYS)));

static uint64_t round_constants[24];

static inline words rotated(words x, int by)
{
  return by ? x << by | x >> (64 - by) : x;
}

static void permute(words state[25])
{
  words a[25], b[25], parity[5];
  memcpy(a, state, sizeof a);
  for (int round = 0; round < 24; round++) {
    UNROLLED(int x = 0; x < 5; x++)
    {
      parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
    }
    UNROLLED(int i = 0; i < 25; i++)
    {
      a[i] ^= parity[(i + 4) % 5] ^ rotated(parity[(i + 1) % 5], 1);
    }
    b[0] = a[0];
    int x = 1, y = 0;
    UNROLLED(int t = 0; t < 24; t++)
    {
      const int next = (2 * x + 3 * y) % 5;
      b[y + 5 * next] = rotated(a[x + 5 * y], (t + 1) * (t + 2) / 2 % 64);
      x = y, y = next;
    }
    UNROLLED(int i = 0; i < 25; i++)
    {
      a[i] = b[i] ^ (~b[i - i % 5 + (i + 1) % 5] & b[i - i % 5 + (i + 2) % 5]);
    }
    a[0] ^= round_constants[round];
  }
  memcpy(state, a, sizeof a);
}

static words taken_of_12_bits(const words block[RATE_WORDS], uint64_t modulus)
{
  words taken = {0};
  UNROLLED(int at = 0; at < 64 * RATE_WORDS; at += 12)
  {
    words candidate = block[at / 64] >> at % 64;
    if (at % 64 > 52) {
      candidate |= block[at / 64 + 1] << (64 - at % 64);
    }
    taken += ((candidate & 0xFFF) - modulus) >> 63;
  }
  return taken;
}

/* `first` has the first block. Candidates have 12 bits, or 13 in 16. */
static int bytes_read(const words first[25], int way, unsigned modulus)
{
  uint8_t stream[BLOCKS * RATE_WORDS * 8 + 1] = {0};
  words state[25];
  memcpy(state, first, sizeof state);
  for (int word = 0; word < BLOCKS * RATE_WORDS; word++) {
    if (word > 0 && word % RATE_WORDS == 0) {
      permute(state);
    }
    memcpy(stream + 8 * word, &(uint64_t){state[word % RATE_WORDS][way]}, 8);
  }
  const unsigned step = modulus < 4096 ? 12 : 16, mask = modulus < 4096 ? 0xFFF : 0x1FFF;
  unsigned bits = 0;
  for (int taken = 0; taken < COEFFICIENTS && bits + step < 8 * sizeof stream; bits += step) {
    taken +=
        ((unsigned)(stream[bits / 8] | stream[bits / 8 + 1] << 8) >> bits % 8 & mask) < modulus;
  }
  return (int)(bits + 7) / 8;
}

int main(int argc, char **argv)
{
  const unsigned modulus = (unsigned)atoi(argv[1]);
  const int wanted = atoi(argv[2]), suffix = argc > 3 ? atoi(argv[3]) : 0;
  for (unsigned bit = 0, lfsr = 1; bit < 24 * 7; bit++, lfsr = lfsr << 1 ^ (lfsr >> 7) * 0x171) {
    round_constants[bit / 7] |= (uint64_t)(lfsr & 1) << ((1 << bit % 7) - 1);
  }
  for (words numbers = {0, 1, 2, 3, 4, 5, 6, 7};; numbers += WAYS) {
    words rho[25] = {numbers};
    if (argc > 3) {
      rho[4] += suffix < 0 ? 0x06 : 0x0600 | (uint64_t)suffix;
      rho[8] += 1ull << 63;
      permute(rho);
    }
    for (uint64_t entry = 0; entry < 4; entry++) {
      words state[25] = {rho[0], rho[1], rho[2], rho[3]};
      state[4] += entry % 2 | entry / 2 << 8 | 0x1F0000;
      state[RATE_WORDS - 1] += 1ull << 63;
      permute(state);
      const words taken = taken_of_12_bits(state, modulus);
      for (int way = 0; way < WAYS; way++) {
        const int read =
            modulus > 4096 || taken[way] <= PROMISING ? bytes_read(state, way, modulus) : 0;
        if (read >= wanted) {
          return printf("%lu %lu %lu %d\n", numbers[way], entry % 2, entry / 2, read) < 0;
        }
      }
    }
  }
}
