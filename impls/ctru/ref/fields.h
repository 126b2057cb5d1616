/* Eight values of up to 12 bits, packed into `bits` bytes with the lowest bit first. */
#ifndef CTRU_FIELDS_H
#define CTRU_FIELDS_H

#include "bytes.h"
#include "debug.h"
#include "vec.h"

/* In: 0 <= values < 2^bits */
ALWAYS_INLINE void pack_eight(uint8_t *out, const vec values[8], unsigned bits)
{
  ASSERT_RANGE(values, 8, 0, (1 << bits) - 1);
  uint32_t pending = 0;
  unsigned count = 0;
  UNROLL
  for (int i = 0; i < 8; i++) {
    pending |= (uint32_t)values[i] << count;
    count += bits;
    store_le(out, pending, count >> 3);
    out += count >> 3;
    pending >>= count & ~7u;
    count &= 7;
  }
}

/* Out: 0 <= values < 2^bits */
ALWAYS_INLINE void unpack_eight(vec values[8], const uint8_t *in, unsigned bits)
{
  UNROLL
  for (unsigned i = 0; i < 8; i++) {
    const unsigned first = bits * i >> 3, last = (bits * (i + 1) - 1) >> 3;
    uint32_t window = 0;
    UNROLL
    for (unsigned byte = first; byte <= last; byte++) {
      window |= (uint32_t)in[byte] << 8 * (byte - first);
    }
    values[i] = (vec)(window >> (bits * i & 7) & ((1u << bits) - 1));
  }
}

/* `count` is a multiple of 8. */
ALWAYS_INLINE void pack_vectors(uint8_t *out, const vec *values, int count, unsigned bits)
{
  for (int i = 0; i < count; i += 8, out += bits) {
    pack_eight(out, &values[i], bits);
  }
}

ALWAYS_INLINE void unpack_vectors(vec *values, const uint8_t *in, int count, unsigned bits)
{
  for (int i = 0; i < count; i += 8, in += bits) {
    unpack_eight(&values[i], in, bits);
  }
}

#endif
