/* How vector back ends arrange residues. ref/layout.h describes the last four functions.
 *
 * Butterflies in a group always join vector i with vector i + D/2. Between two layers a zip brings
 * the next partners there: first by chunks, then twice by pairs. The NTT never undoes the zips.
 * In the end pair k of vector s < D/2 holds coefficients 2s and 2s + 1 of the group's block 2k, and
 * vector D/2 + s the same of block 2k + 1. That suits vec_dot_pairs(). */
#ifndef CTRU_LAYOUT_H
#define CTRU_LAYOUT_H

#include "primes.h"

#define ZIPS (LANE_LAYERS - 1)

ALWAYS_INLINE void copy_group(vec to[D], const vec from[D])
{
  UNROLL
  for (int i = 0; i < D; i++) {
    to[i] = from[i];
  }
}

ALWAYS_INLINE void zip_group(vec v[D], int zip)
{
  vec zipped[D];
  UNROLL
  for (int i = 0; i < D / 2; i++) {
    if (zip < ZIPS - 2) {
      vec_zip_chunks(&zipped[2 * i], v[i], v[i + D / 2]);
    } else {
      zipped[2 * i] = VEC_BINARY(unpacklo_epi32, v[i], v[i + D / 2]);
      zipped[2 * i + 1] = VEC_BINARY(unpackhi_epi32, v[i], v[i + D / 2]);
    }
  }
  copy_group(v, zipped);
}

ALWAYS_INLINE void unzip_group(vec v[D], int zip)
{
  vec unzipped[D], halves[2];
  UNROLL
  for (int i = 0; i < D / 2; i++) {
    if (zip < ZIPS - 2) {
      vec_unzip_chunks(halves, v[2 * i], v[2 * i + 1]);
    } else {
      vec_unzip_pairs(halves, v[2 * i], v[2 * i + 1]);
    }
    unzipped[i] = halves[0];
    unzipped[i + D / 2] = halves[1];
  }
  copy_group(v, unzipped);
}

/* `evens` takes the even lanes of a and b in turn, and `odds` their odd lanes. */
ALWAYS_INLINE void transpose_pairs(vec *evens, vec *odds, vec a, vec b)
{
  *evens = vec_blend_pairs(a, VEC_SHIFT(slli_epi32, b, 16));
  *odds = vec_blend_pairs(VEC_SHIFT(srli_epi32, a, 16), b);
}

ALWAYS_INLINE void blocks_from_residues(vec block[D], const vec group[D])
{
  UNROLL
  for (int s = 0; s < D / 2; s++) {
    transpose_pairs(&block[2 * s], &block[2 * s + 1], group[s], group[s + D / 2]);
  }
}

ALWAYS_INLINE void residues_from_blocks(vec group[D], const vec block[D])
{
  UNROLL
  for (int s = 0; s < D / 2; s++) {
    transpose_pairs(&group[s], &group[s + D / 2], block[2 * s], block[2 * s + 1]);
  }
}

ALWAYS_INLINE vec group_gamma(const prime *field, int group)
{
  const vec twiddle = field->lanes_forward[group][LANE_LAYERS - 1].value;
  return vec_blend_pairs(twiddle, -twiddle);
}

ALWAYS_INLINE void transpose_eights(vec out[8], const vec coefficients[8])
{
  vec rows[8];
  UNROLL
  for (int i = 0; i < 8; i++) {
    out[i] = vec_load_chunks((const uint8_t *)coefficients + 16 * i, 8 * 16);
  }
  /* Zipping the two halves of 64 lanes three times over transposes them. */
  UNROLL
  for (int round = 0; round < 3; round++) {
    UNROLL
    for (int i = 0; i < 8; i++) {
      rows[i] = out[i];
    }
    UNROLL
    for (int i = 0; i < 4; i++) {
      out[2 * i] = VEC_BINARY(unpacklo_epi16, rows[i], rows[i + 4]);
      out[2 * i + 1] = VEC_BINARY(unpackhi_epi16, rows[i], rows[i + 4]);
    }
  }
}

#endif
