/* The kernels' operands, and their way from random bytes and back to canonical bytes. */
#ifndef CTRU_OPERANDS_H
#define CTRU_OPERANDS_H

#include "poly.h"

/* Input: 12-bit residues for `a`, then the noise of `b`. */
#define INPUT_BYTES (PUBLIC_KEY_BYTES + NOISE_BYTES)

typedef struct {
  poly a, b, result;
  uint8_t bytes[INPUT_BYTES];
  uint32_t invertible;
} operands;

/* `bytes` is the input, `a` and `result` its residues, and `b` its sampled coefficients. */
void load_operands(void *work, const uint8_t *input);

/* The same with `b` in residue form. */
void load_residues(void *work, const uint8_t *input);

/* The same with `a` and `result` a ciphertext's coefficients. */
void load_ciphertext(void *work, const uint8_t *input);

/* `result` as a public key. */
void store_residues(uint8_t *output, void *work);

/* `result` as a public key, or bytes of 0xFF if there was no inverse. */
void store_inverse(uint8_t *output, void *work);

/* `result` in [0, Q), as 12-bit values. */
void store_coefficients(uint8_t *output, void *work);

/* `result` modulo Q2, as a ciphertext. */
void store_ciphertext(uint8_t *output, void *work);

#endif
