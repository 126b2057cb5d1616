/* impl.toml defines MLKEM_K. The other parameters are those of FIPS 203, table 2, unless it defines
 * them all. tools/ml_kem_for_set.py says which values each variant takes. */
#ifndef MLKEM_PARAMS_H
#define MLKEM_PARAMS_H

#include <stdint.h>

#include "compiler.h"

#define N 256
#define K MLKEM_K
#ifdef MLKEM_Q
#define Q MLKEM_Q
#define ETA1 MLKEM_ETA1
#define ETA2 MLKEM_ETA2
#define DU MLKEM_DU
#define DV MLKEM_DV
#elif defined(MLKEM_ETA1) || defined(MLKEM_ETA2) || defined(MLKEM_DU) || defined(MLKEM_DV)
#error "define all parameters, as kembench init --with does"
#else
#define Q 3329
#define ETA1 (K == 2 ? 3 : 2)
#define ETA2 2
#define DU (K == 4 ? 11 : 10)
#define DV (K == 4 ? 5 : 4)
#endif
#define Q_INVERSE (65538u - Q) /* modulo 2^16, because Q is 1 modulo 2^8 */
#define Q_BITS (9 + (Q > 512) + (Q > 1024) + (Q > 2048) + (Q > 4096))
#define MOST_ETA (ETA1 > ETA2 ? ETA1 : ETA2)

#define SEED_BYTES 32
#define POLY_BYTES(bits) (N / 8 * (bits))
#define VECTOR_BYTES (K * POLY_BYTES(Q_BITS))
#define PKE_SECRET_BYTES VECTOR_BYTES
#define PUBLIC_KEY_BYTES (VECTOR_BYTES + SEED_BYTES)
#define CIPHERTEXT_BYTES (K * POLY_BYTES(DU) + POLY_BYTES(DV))

/* At least what a buffer of noise has beyond those of FIPS 203, for the figures of stack.h. */
#define MORE_NOISE_BYTES (ETA1 > 3 || ETA2 > 2 ? POLY_BYTES(2 * (MOST_ETA - 2)) : 0)

/* The parts of ML-KEM's dk that follow the key of K-PKE. */
#define EK_OFFSET VECTOR_BYTES
#define HASH_OFFSET (EK_OFFSET + PUBLIC_KEY_BYTES)
#define Z_OFFSET (HASH_OFFSET + SEED_BYTES)
#define SECRET_KEY_BYTES (Z_OFFSET + SEED_BYTES)
#define SHARED_SECRET_BYTES 32

typedef struct {
  _Alignas(POLY_ALIGNMENT) int16_t c[N];
} poly;

#endif
