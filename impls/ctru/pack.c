/* The packed forms that keep coefficients in their order, over the back end's fields.h. */
#include "fields.h"
#include "poly.h"

void poly_pack_secret(uint8_t out[PACKED_SECRET_BYTES], const poly *a)
{
  pack_vectors(out, a->v, VECTORS, SECRET_BITS);
}

void poly_unpack_secret(poly *a, const uint8_t in[PACKED_SECRET_BYTES])
{
  unpack_vectors(a->v, in, VECTORS, SECRET_BITS);
}

void poly_pack_ciphertext(uint8_t out[CIPHERTEXT_BYTES], const poly *a)
{
  pack_vectors(out, a->v, VECTORS, CIPHERTEXT_BITS);
}

void poly_unpack_ciphertext(poly *a, const uint8_t in[CIPHERTEXT_BYTES])
{
  unpack_vectors(a->v, in, VECTORS, CIPHERTEXT_BITS);
}

void pack_message(uint8_t out[MESSAGE_BYTES], const vec nibbles[VECTORS / 8])
{
  pack_vectors(out, nibbles, VECTORS / 8, 4);
}
