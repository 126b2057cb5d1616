/* Words in byte strings of any alignment. */
#ifndef KEMBENCH_BYTES_H
#define KEMBENCH_BYTES_H

#include <stdint.h>
#include <string.h>

#include "compiler.h"

#define HOST_IS_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

/* The little-endian number in `length` bytes, at most 8. */
ALWAYS_INLINE uint64_t load_le(const uint8_t *bytes, size_t length)
{
  uint64_t word = 0;
  memcpy(&word, bytes, length);
  return HOST_IS_LITTLE_ENDIAN ? word : __builtin_bswap64(word);
}

/* Write the low `length` bytes of `word`, at most 8. */
ALWAYS_INLINE void store_le(uint8_t *bytes, uint64_t word, size_t length)
{
  word = HOST_IS_LITTLE_ENDIAN ? word : __builtin_bswap64(word);
  memcpy(bytes, &word, length);
}

ALWAYS_INLINE uint64_t load_be64(const uint8_t bytes[8])
{
  return __builtin_bswap64(load_le(bytes, 8));
}

ALWAYS_INLINE void store_be64(uint8_t bytes[8], uint64_t word)
{
  store_le(bytes, __builtin_bswap64(word), 8);
}

/* memcpy() of a kilobyte or so. With a known length gcc emits `rep movs`, which is slower. */
ALWAYS_INLINE void copy_long(uint8_t *to, const uint8_t *from, size_t length)
{
  __asm__("" : "+r"(length));
  memcpy(to, from, length);
}

#endif
