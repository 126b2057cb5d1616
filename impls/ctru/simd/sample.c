#include "fields.h"
#include "poly.h"

/* Each nibble of a coefficient's bits goes to the high byte of the lane and is looked up in a
 * register, which takes the same time for any index. The final shift drops the low byte. */
void poly_sample(poly *a, const uint8_t noise[NOISE_BYTES])
{
  const field_shuffles *const table = shuffles_for(NOISE_BITS);
  for (int i = 0; i < VECTORS; i++) {
    const vec bits = align_to_top(load_fields(noise, i, VECTORS, NOISE_BITS), NOISE_BITS);
    vec sum = vec_shuffle_bytes(vec_repeat_chunk(table->weights[0]), vec_shr(bits, 4));
    UNROLL
    for (int k = 1; 4 * k < NOISE_BITS; k++) {
      const vec nibble = vec_shl(bits, 4 * k - 4) & vec_set(0x0F00);
      const vec weight = vec_shuffle_bytes(vec_repeat_chunk(table->weights[k]), nibble);
      sum = VEC_BINARY(add_epi8, sum, weight);
    }
    a->v[i] = vec_sar(sum, 8);
  }
  ASSERT_BOUND(a, 1, ETA);
}
