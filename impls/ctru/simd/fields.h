/* Vectors of packed values, lowest bit first. A chunk of eight values takes `bits` bytes.
 * No byte outside the string is read or written. */
#ifndef CTRU_FIELDS_H
#define CTRU_FIELDS_H

#include <stdbool.h>

#include "debug.h"
#include "field_shuffles.h"
#include "vec.h"

/* How many vectors at the end must not touch 16 bytes from the start of each chunk. */
#define TAIL(bits) (1 + ((CHUNKS + 1) * (bits) < 16))

/* Run `statement` for each `i` below `count`, with `in_tail` as a constant. */
#define FOR_EACH_VECTOR(count, bits, statement)                                                    \
  do {                                                                                             \
    const int body = (count) - TAIL(bits);                                                         \
    UNROLL_BY_FOUR for (int i = 0; i < body; i++)                                                  \
    {                                                                                              \
      const bool in_tail = false;                                                                  \
      statement;                                                                                   \
    }                                                                                              \
    UNROLL for (int i = body; i < (count); i++)                                                    \
    {                                                                                              \
      const bool in_tail = true;                                                                   \
      statement;                                                                                   \
    }                                                                                              \
  } while (0)

ALWAYS_INLINE vec load_fields(const uint8_t *in, int index, bool in_tail, unsigned bits)
{
  in += (size_t)index * CHUNKS * bits;
  if (!in_tail) {
    return vec_load_chunks(in, bits);
  }
  uint8_t padded[16 * CHUNKS] = {0};
  memcpy(padded, in, CHUNKS * bits);
  return vec_load_chunks(padded, bits);
}

/* Each value in the top bits of its lane, with other bits below. Not for 11 bits, where a value can
 * touch three bytes. */
ALWAYS_INLINE vec align_to_top(vec chunks, unsigned bits)
{
  const field_shuffles *const table = shuffles_for(bits);
  const vec bytes = vec_shuffle_bytes(chunks, vec_repeat_chunk(table->gather[0]));
  return vec_mullo(bytes, vec_repeat_chunk(table->scale));
}

/* Out: 0 <= r < 2^bits */
ALWAYS_INLINE vec unpack_vector(const uint8_t *in, int index, bool in_tail, unsigned bits)
{
  const vec chunks = load_fields(in, index, in_tail, bits);
  if (bits != 11) {
    return vec_shr(align_to_top(chunks, bits), 16 - (int)bits);
  }
  const field_shuffles *const table = shuffles_for(bits);
  const vec first_byte = vec_shuffle_bytes(chunks, vec_repeat_chunk(table->gather[1]));
  const vec low = VEC_BINARY(mulhi_epu16, first_byte, vec_repeat_chunk(table->scale));
  return (low | align_to_top(chunks, bits)) & vec_set(0x7FF);
}

/* Call this with rising `index`, since it may write into the bytes of later vectors.
 * In: 0 <= a < 2^bits */
ALWAYS_INLINE void pack_vector(uint8_t *out, vec a, int index, bool in_tail, unsigned bits)
{
  ASSERT_RANGE(&a, 1, 0, (1 << bits) - 1);
  const field_shuffles *const table = shuffles_for(bits);
  a = vec_dot_pairs(a, vec_set_pairs(1, (int16_t)(1 << bits)));
  if (bits % 4 != 0) { /* two values do not fill whole bytes, so join four */
    a = VEC_BINARY(sllv_epi32, a, vec_repeat_chunk(table->close_gap));
    a = VEC_BINARY(srlv_epi64, a, vec_repeat_chunk(table->lower));
  }
  vec chunks = vec_shuffle_bytes(a, vec_repeat_chunk(table->squeeze[0]));
  if (bits % 2 != 0) { /* the two fours share a byte */
    chunks |= vec_shuffle_bytes(a, vec_repeat_chunk(table->squeeze[1]));
  }

  out += (size_t)index * CHUNKS * bits;
  if (!in_tail) {
    vec_store_chunks(out, bits, chunks);
    return;
  }
  const vec last = chunks;
  UNROLL
  for (unsigned k = 0; k < CHUNKS; k++) {
    memcpy(out + k * bits, (const uint8_t *)&last + 16 * k, bits);
  }
}

/* Four vectors of nibbles fill one register. In: 0 <= values < 16 */
ALWAYS_INLINE void pack_nibbles(uint8_t *out, const vec values[4])
{
  ASSERT_RANGE(values, 4, 0, 15);
  const vec weights = vec_set(0x1001);
  const vec low =
      VEC_BINARY(maddubs_epi16, VEC_BINARY(packus_epi16, values[0], values[1]), weights);
  const vec high =
      VEC_BINARY(maddubs_epi16, VEC_BINARY(packus_epi16, values[2], values[3]), weights);
  const vec bytes = vec_gather_pairs(VEC_BINARY(packus_epi16, low, high));
  memcpy(out, &bytes, sizeof bytes);
}

ALWAYS_INLINE void pack_vectors(uint8_t *out, const vec *values, int count, unsigned bits)
{
  if (bits == 4 && count % 4 == 0) {
    UNROLL_BY_FOUR
    for (int i = 0; i < count; i += 4) {
      pack_nibbles(out + (size_t)i * LANES / 2, &values[i]);
    }
    return;
  }
  FOR_EACH_VECTOR(count, bits, pack_vector(out, values[i], i, in_tail, bits));
}

ALWAYS_INLINE void unpack_vectors(vec *values, const uint8_t *in, int count, unsigned bits)
{
  FOR_EACH_VECTOR(count, bits, values[i] = unpack_vector(in, i, in_tail, bits));
}

#endif
