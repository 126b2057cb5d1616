/* The key lists residues block by block, which is the order before the NTT's zips. */
#include "field.h"
#include "fields.h"
#include "layout.h"
#include "poly.h"

#define IS_LAST(g, i) ((i) == D - 1 && (g) == GROUPS - 1)
_Static_assert(TAIL(PUBLIC_BITS) == 1, "more than the last vector needs care");

void poly_pack_public(uint8_t out[PUBLIC_KEY_BYTES], const poly *residues)
{
  const modulus q = modulus_of(&prime_q);
  for (int g = 0; g < GROUPS; g++) {
    vec v[D];
    copy_group(v, &residues->v[D * g]);
    UNROLL
    for (int zip = ZIPS - 1; zip >= 0; zip--) {
      unzip_group(v, zip);
    }
    UNROLL
    for (int i = 0; i < D; i++) {
      pack_vector(out, to_unsigned(v[i], q), D * g + i, IS_LAST(g, i), PUBLIC_BITS);
    }
  }
}

void poly_unpack_public(poly *residues, const uint8_t in[PUBLIC_KEY_BYTES])
{
  for (int g = 0; g < GROUPS; g++) {
    vec v[D];
    UNROLL
    for (int i = 0; i < D; i++) {
      v[i] = unpack_vector(in, D * g + i, IS_LAST(g, i), PUBLIC_BITS);
    }
    UNROLL
    for (int zip = 0; zip < ZIPS; zip++) {
      zip_group(v, zip);
    }
    copy_group(&residues->v[D * g], v);
  }
}
