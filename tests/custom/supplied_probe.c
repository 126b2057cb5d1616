/* Reads a message, and writes what each supplied function makes of it. */
#include <stdio.h>

#include "aes.h"
#include "crypto_int16.h"
#include "fips202.h"
#include "nistseedexpander.h"
#include "sha2.h"

static uint8_t in[1024], out[512];

#define SHOW(length, ...) (__VA_ARGS__, fwrite(out, 1, length, stdout))

#define SHAKE(name, rate)                                                                          \
  {                                                                                                \
    name##ctx whole;                                                                               \
    name##incctx parts;                                                                            \
    SHOW(300, name(out, 300, in, length));                                                         \
    SHOW(2 * rate, name##_absorb(&whole, in, length), name##_squeezeblocks(out, 2, &whole));       \
    name##_inc_init(&parts);                                                                       \
    name##_inc_absorb(&parts, in, cut);                                                            \
    name##_inc_absorb(&parts, in + cut, length - cut);                                             \
    name##_inc_finalize(&parts);                                                                   \
    SHOW(cut, name##_inc_squeeze(out, cut, &parts));                                               \
    SHOW(300 - cut, name##_inc_squeeze(out, 300 - cut, &parts));                                   \
  }

#define AES(name)                                                                                  \
  {                                                                                                \
    name##ctx cipher;                                                                              \
    name##_ecb_keyexp(&cipher, in);                                                                \
    SHOW(80, name##_ecb(out, in + 32, 5, &cipher));                                                \
    SHOW(length, name##_ctr(out, length, in + 32, &cipher));                                       \
  }

int main(void)
{
  const size_t length = fread(in, 1, 500, stdin), cut = length / 3;
  SHAKE(shake128, SHAKE128_RATE)
  SHAKE(shake256, SHAKE256_RATE)
  SHOW(32, sha3_256(out, in, length));
  SHOW(48, sha3_384(out, in, length));
  SHOW(64, sha3_512(out, in, length));
  SHOW(28, sha224(out, in, length));
  SHOW(32, sha256(out, in, length));
  SHOW(48, sha384(out, in, length));
  SHOW(64, sha512(out, in, length));
  AES(aes128)
  AES(aes192)
  AES(aes256)

  AES_XOF_struct expander;
  seedexpander_init(&expander, in, in + 32, 1000);
  SHOW(cut, seedexpander(&expander, out, cut));
  SHOW(length - cut, seedexpander(&expander, out, length - cut));

  const int x = (int8_t)in[0] * 256, y = (int8_t)in[1] * 256;
  printf("%d %d %d %d %d", crypto_int16_smaller_mask(x, y), crypto_uint16_smaller_01(x, y),
         crypto_int16_negative_mask(x), crypto_int16_equal_01(x, y), crypto_int16_min(x, y));
  printf(" %d %d %d", crypto_int16_bitmod_01(x, in[1]), crypto_uint16_shlmod(in[0], in[1]),
         crypto_int16_shrmod(x, in[1]));
}
