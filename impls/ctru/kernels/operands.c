#include "operands.h"

#include "field.h"
#include "fields.h"
#include "kembench_kernel.h"

_Static_assert(sizeof(operands) <= KEMBENCH_WORK_BYTES, "the operands do not fit");

void load_operands(void *work, const uint8_t *input)
{
  operands *const w = work;
  memcpy(w->bytes, input, INPUT_BYTES);
  poly_unpack_public(&w->a, input);
  poly_sample(&w->b, input + PUBLIC_KEY_BYTES);
  w->result = w->a;
}

void load_residues(void *work, const uint8_t *input)
{
  operands *const w = work;
  load_operands(w, input);
  poly_ntt_small(&w->b, &w->b, &prime_q);
}

void load_ciphertext(void *work, const uint8_t *input)
{
  operands *const w = work;
  load_operands(w, input);
  poly_unpack_ciphertext(&w->a, input);
  w->result = w->a;
}

void store_residues(uint8_t *output, void *work)
{
  poly_pack_public(output, &((operands *)work)->result);
}

void store_inverse(uint8_t *output, void *work)
{
  store_residues(output, work);
  if (!((operands *)work)->invertible) {
    memset(output, 0xFF, PUBLIC_KEY_BYTES);
  }
}

void store_coefficients(uint8_t *output, void *work)
{
  vec *const v = ((operands *)work)->result.v;
  for (int i = 0; i < VECTORS; i++) {
    v[i] = to_unsigned(v[i], modulus_of(&prime_q));
  }
  pack_vectors(output, v, VECTORS, PUBLIC_BITS);
}

void store_ciphertext(uint8_t *output, void *work)
{
  poly *const result = &((operands *)work)->result;
  for (int i = 0; i < VECTORS; i++) {
    result->v[i] &= vec_set(Q2 - 1);
  }
  poly_pack_ciphertext(output, result);
}
