/* Vectors of packed values, lowest bit first. A chunk of eight values takes `bits` bytes.
 * The vector is number `index` of `count`. No byte outside those vectors is read or written. */
#ifndef CTRU_FIELDS_H
#define CTRU_FIELDS_H

#include <stdbool.h>

#include "debug.h"
#include "field_shuffles.h"
#include "vec.h"

/* Whether 16 bytes from the vector's last chunk would pass the end. */
ALWAYS_INLINE bool near_the_end(int index, int count, unsigned bits)
{
  return (unsigned)(count - 1 - index) * CHUNKS * bits + bits < 16;
}

ALWAYS_INLINE vec load_fields(const uint8_t *in, int index, int count, unsigned bits)
{
  in += (unsigned)index * CHUNKS * bits;
  if (!near_the_end(index, count, bits)) {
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
ALWAYS_INLINE vec unpack_vector(const uint8_t *in, int index, int count, unsigned bits)
{
  const vec chunks = load_fields(in, index, count, bits);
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
ALWAYS_INLINE void pack_vector(uint8_t *out, vec a, int index, int count, unsigned bits)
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

  out += (unsigned)index * CHUNKS * bits;
  if (!near_the_end(index, count, bits)) {
    vec_store_chunks(out, bits, chunks);
    return;
  }
  const vec last = chunks;
  UNROLL
  for (unsigned k = 0; k < CHUNKS; k++) {
    memcpy(out + k * bits, (const uint8_t *)&last + 16 * k, bits);
  }
}

ALWAYS_INLINE void pack_vectors(uint8_t *out, const vec *values, int count, unsigned bits)
{
  for (int i = 0; i < count; i++) {
    pack_vector(out, values[i], i, count, bits);
  }
}

ALWAYS_INLINE void unpack_vectors(vec *values, const uint8_t *in, int count, unsigned bits)
{
  for (int i = 0; i < count; i++) {
    values[i] = unpack_vector(in, i, count, bits);
  }
}

#endif
