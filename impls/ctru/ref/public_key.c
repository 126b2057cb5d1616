#include "field.h"
#include "fields.h"
#include "poly.h"

void poly_pack_public(uint8_t out[PUBLIC_KEY_BYTES], const poly *residues)
{
  const modulus q = modulus_of(&prime_q);
  for (int i = 0; i < N; i += 8, out += PUBLIC_BITS) {
    vec values[8];
    UNROLL
    for (int j = 0; j < 8; j++) {
      values[j] = to_unsigned(residues->v[i + j], q);
    }
    pack_eight(out, values, PUBLIC_BITS);
  }
}

void poly_unpack_public(poly *residues, const uint8_t in[PUBLIC_KEY_BYTES])
{
  unpack_vectors(residues->v, in, N, PUBLIC_BITS);
}
