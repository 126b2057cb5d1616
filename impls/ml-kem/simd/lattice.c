#include "lattice.h"

#include "copy.h"
#include "ct.h"

/* The NTT of a noise with ETA1. */
static void transform_noise(poly *a, const operation *op, int nonce)
{
  poly_noise(a, op->noise[nonce], ETA1);
  poly_ntt(a);
}

NEVER_INLINE void make_secret(column *s, uint8_t dk[VECTOR_BYTES], const operation *op)
{
  poly a;
  for (int i = 0; i < K; i++) {
    transform_noise(&a, op, i);
    column_set(s, i, &a);
    poly_encode(dk + i * POLY_BYTES(12), &a, NULL);
  }
}

NEVER_INLINE void make_public_row(uint8_t ek[VECTOR_BYTES], int index, const poly row[K],
                                  const column *s, const operation *op)
{
  poly sum, error;
  transform_noise(&error, op, K + index);
  poly_inner_product(&sum, row, s);
  poly_encode(ek + index * POLY_BYTES(12), &error, &sum);
}

void write_keys(uint8_t *ek, uint8_t *dk, const operation *op)
{
  copy_vectors(ek, op->long_input, PUBLIC_KEY_BYTES);
  copy_vectors(dk + EK_OFFSET, op->long_input, PUBLIC_KEY_BYTES);
  memcpy(dk + HASH_OFFSET, op->input + SEED_BYTES, SEED_BYTES);
}

NEVER_INLINE void lattice_encrypt(uint8_t ct[CIPHERTEXT_BYTES], const public_key *key,
                                  const operation *op)
{
  column y;
  poly sum, other;
  for (int i = 0; i < K; i++) {
    transform_noise(&other, op, i);
    column_set(&y, i, &other);
  }
  for (int i = 0; i < K; i++) {
    poly_inner_product(&sum, &key->matrix[K * i], &y);
    poly_inverse_ntt(&sum);
    poly_noise(&other, op->noise[K + i], ETA2);
    poly_encode_u(ct + i * POLY_BYTES(DU), &sum, &other);
  }
  poly_inner_product(&sum, key->t, &y);
  poly_inverse_ntt(&sum);
  poly_noise(&other, op->noise[2 * K], ETA2);
  poly_encode_v(ct + K * POLY_BYTES(DU), &sum, &other, op->input);
}

NEVER_INLINE void lattice_decrypt(operation *op, const poly s[K],
                                  const uint8_t ct[CIPHERTEXT_BYTES])
{
  column u;
  poly a;
  for (int i = 0; i < K; i++) {
    poly_decode_u(&a, ct + i * POLY_BYTES(DU));
    poly_ntt(&a);
    column_set(&u, i, &a);
  }
  poly_inner_product(&a, s, &u);
  poly_inverse_ntt(&a);
  poly_to_message(op->input, ct + K * POLY_BYTES(DU), &a);
}

void begin_rejection(operation *op, const uint8_t z[SEED_BYTES], const uint8_t ct[CIPHERTEXT_BYTES])
{
  memcpy(op->long_input, z, SEED_BYTES);
  copy_vectors(op->long_input + SEED_BYTES, ct, CIPHERTEXT_BYTES);
}

void accept_or_reject(uint8_t ss[SEED_BYTES], const uint8_t ct[CIPHERTEXT_BYTES],
                      const public_key *key, operation *op)
{
  lattice_encrypt(op->long_input, key, op);
  const uint32_t rejected = ct_differ_mask(op->long_input, ct, CIPHERTEXT_BYTES);
  ct_copy_if(op->digest, op->rejection, SEED_BYTES, rejected);
  memcpy(ss, op->digest, SEED_BYTES);
}

uint32_t key_hash_differs(const uint8_t hash[SEED_BYTES], const uint8_t *dk)
{
  return ct_declassify(ct_differ_mask(hash, dk + HASH_OFFSET, SEED_BYTES));
}
