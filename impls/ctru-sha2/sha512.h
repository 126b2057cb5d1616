/* SHA-512 (FIPS 180-4). Lengths are public. */
#ifndef KEMBENCH_SHA512_H
#define KEMBENCH_SHA512_H

#include <stddef.h>
#include <stdint.h>

#define SHA512_BYTES 64
#define SHA512_BLOCK_BYTES 128

typedef struct {
  uint64_t state[8];
  uint64_t length;
  uint8_t block[SHA512_BLOCK_BYTES];
} sha512;

void sha512_init(sha512 *s);
void sha512_absorb(sha512 *s, const uint8_t *in, size_t length);
void sha512_finish(uint8_t out[SHA512_BYTES], sha512 *s);

#endif
