/* Sampling, compression and encoding in vectors. poly.h states their bounds. */
#include "coding.h"

#include "ct.h"

#define XOF_BLOCK_BYTES 168
#define GROUP_BYTES 24 /* of 16 values */

/* Squeeze on, for the rare entry that needs more than ENTRY_BYTES. */
static NEVER_INLINE void sample_more(int16_t *out, size_t found, const uint8_t *last_state)
{
  uint64_t state[KECCAK_WORDS];
  memcpy(state, last_state, sizeof state);
  while (found < N) {
    keccak_f1600(state);
    for (int at = 0; at < XOF_BLOCK_BYTES && found < N; at += GROUP_BYTES) {
      found += store_16_below(out + found, unpack_vector((const uint8_t *)state + at, 12), Q);
    }
  }
}

/* It goes through all the bytes, since a loop that stopped at N would be mispredicted. */
NEVER_INLINE void poly_uniform(poly *a, uint8_t bytes[ENTRY_ROOM])
{
  static const poly refused_half = {{[16 ... 31] = 4095}};
  int16_t *out = (int16_t *)a;
  __asm__("" : "+r"(out)); /* it may run past the polynomial */
  ct_declassify_bytes(bytes, ENTRY_ROOM);
  size_t found = 0;
  UNROLL
  for (int at = 0; at < ENTRY_BYTES; at += PACKED_VECTOR(12)) {
    vec v = vec_unpack(bytes + at, 12);
    if (at + PACKED_VECTOR(12) > ENTRY_BYTES) {
      v |= vec_load(refused_half.c, 0);
    }
    found += store_below(out + found, v, Q);
  }
  if (found < N) {
    sample_more(out, found, bytes + ENTRY_BYTES - XOF_BLOCK_BYTES);
  }
  ASSERT_RANGE(a, 1, 0, Q - 1);
}

/* The weight of bits 0 to 2 of each lane, minus that of bits 3 to 5. */
ALWAYS_INLINE vec difference_of_threes(vec v)
{
  const vec weights = vec_repeat_chunk(_mm_set1_epi64x(0x0302020102010100)), three = vec_set(7);
  return vec_sub(VEC(shuffle_epi8)(weights, v & three),
                 VEC(shuffle_epi8)(weights, VEC(srli_epi16)(v, 3) & three));
}

void poly_noise(poly *a, const uint8_t *bytes, int eta)
{
  if (ETA1 == 2 || eta == 2) {
    binomial_of_two(a, bytes);
    return;
  }
  for (int i = 0; 2 * i < VECTORS; i++) {
    const vec twos = unpack(bytes, i, 12);
    const vec even = difference_of_threes(twos);
    const vec odd = difference_of_threes(VEC(srli_epi16)(twos, 6));
    vec low = VEC(unpacklo_epi16)(even, odd), high = VEC(unpackhi_epi16)(even, odd);
    vec_zip_chunks(&low, &high);
    vec_store(a, 2 * i, low);
    vec_store(a, 2 * i + 1, high);
  }
}

uint32_t vector_decode(poly a[K], const uint8_t in[VECTOR_BYTES])
{
  vec largest = vec_set(0);
  for (int k = 0; k < K; k++, in += POLY_BYTES(12)) {
    for (int i = 0; i < VECTORS; i++) {
      const vec v = unpack(in, i, 12);
      largest = VEC(max_epi16)(largest, v);
      vec_store(&a[k], i, v);
    }
  }
  return vec_any_above(largest, Q - 1);
}

void poly_encode(uint8_t out[POLY_BYTES(12)], const poly *a, const poly *b)
{
  ASSERT_BOUND(a, 1, BOUND_NTT);
  for (int i = 0; i < VECTORS; i++) {
    const vec v = vec_load(a->c, i);
    pack(out, i, canonical(b ? vec_add(v, vec_load(b->c, i)) : v), 12);
  }
}

void poly_encode_u(uint8_t out[POLY_BYTES(DU)], const poly *a, const poly *noise)
{
  ASSERT_BOUND(a, 1, 3 * Q / 4);
  ASSERT_BOUND(noise, 1, ETA2);
  for (int i = 0; i < VECTORS; i++) {
    pack(out, i, compress(vec_add(vec_load(a->c, i), vec_load(noise->c, i)), DU), DU);
  }
}

void poly_encode_v(uint8_t out[POLY_BYTES(DV)], const poly *a, const poly *noise,
                   const uint8_t message[SEED_BYTES])
{
  ASSERT_BOUND(a, 1, 3 * Q / 4);
  ASSERT_BOUND(noise, 1, ETA2);
  for (int i = 0; i < VECTORS; i++) {
    const vec sum = vec_add(vec_load(a->c, i), vec_load(noise->c, i));
    pack(out, i, compress(vec_add(sum, decompress_message(message, i)), DV), DV);
  }
}

void poly_decode_u(poly *a, const uint8_t in[POLY_BYTES(DU)])
{
  for (int i = 0; i < VECTORS; i++) {
    vec_store(a, i, decompress(unpack(in, i, DU), DU));
  }
}

void poly_to_message(uint8_t message[SEED_BYTES], const uint8_t v[POLY_BYTES(DV)], const poly *a)
{
  ASSERT_BOUND(a, 1, 3 * Q / 4);
  for (int i = 0; i < VECTORS; i++) {
    pack(message, i, compress(vec_sub(decompress(unpack(v, i, DV), DV), vec_load(a->c, i)), 1), 1);
  }
}
