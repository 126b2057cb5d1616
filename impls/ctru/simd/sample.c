#include "fields.h"
#include "poly.h"

/* Each nibble of a coefficient's bits goes to the high byte of the lane and is looked up in a
 * register, which takes the same time for any index. The final shift drops the low byte.
 * Out: |r| <= ETA */
ALWAYS_INLINE vec sample_vector(const uint8_t *noise, int index, bool in_tail)
{
  const field_shuffles *const table = shuffles_for(NOISE_BITS);
  const vec bits = align_to_top(load_fields(noise, index, in_tail, NOISE_BITS), NOISE_BITS);
  vec sum = vec_shuffle_bytes(vec_repeat_chunk(table->weights[0]), vec_shr(bits, 4));
  UNROLL
  for (int k = 1; 4 * k < NOISE_BITS; k++) {
    const vec nibble = vec_shl(bits, 4 * k - 4) & vec_set(0x0F00);
    const vec weight = vec_shuffle_bytes(vec_repeat_chunk(table->weights[k]), nibble);
    sum = VEC_BINARY(add_epi8, sum, weight);
  }
  return vec_sar(sum, 8);
}

/* With a nibble to a coefficient, one register of noise is looked up at once and fills four. */
ALWAYS_INLINE void sample_nibbles(vec out[4], const uint8_t *noise)
{
  const vec weights = vec_repeat_chunk(shuffles_for(4)->weights[0]), low = vec_set(0x0F0F);
  vec bytes;
  memcpy(&bytes, noise, sizeof bytes);
  bytes = vec_scatter_pairs(bytes);
  const vec even = vec_shuffle_bytes(weights, bytes & low);
  const vec odd = vec_shuffle_bytes(weights, vec_shr(bytes, 4) & low);
  const vec halves[2] = {VEC_BINARY(unpacklo_epi8, even, odd),
                         VEC_BINARY(unpackhi_epi8, even, odd)};
  UNROLL
  for (int i = 0; i < 2; i++) {
    out[2 * i] = vec_sar(VEC_BINARY(unpacklo_epi8, halves[i], halves[i]), 8);
    out[2 * i + 1] = vec_sar(VEC_BINARY(unpackhi_epi8, halves[i], halves[i]), 8);
  }
}

void poly_sample(poly *a, const uint8_t noise[NOISE_BYTES])
{
  if (NOISE_BITS == 4) {
    for (int i = 0; i < VECTORS / 4; i++) {
      sample_nibbles(&a->v[4 * i], noise + sizeof(vec) * i);
    }
  } else {
    FOR_EACH_VECTOR(VECTORS, NOISE_BITS, a->v[i] = sample_vector(noise, i, in_tail));
  }
  ASSERT_BOUND(a, 1, ETA);
}
