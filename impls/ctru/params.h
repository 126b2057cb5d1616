/* Sizes that follow from the four macros by which impl.toml picks a parameter set. */
#ifndef CTRU_PARAMS_H
#define CTRU_PARAMS_H

#if !defined(CTRU_N) || !defined(CTRU_Q2) || !defined(CTRU_ETA) || !defined(CTRU_IS_CNTR)
#error "define CTRU_N, CTRU_Q2, CTRU_ETA and CTRU_IS_CNTR as impl.toml does"
#endif

/* The ring is Z[x] / (x^N - x^(N/2) + 1). Modulo Q it splits into BLOCKS rings of degree D. */
#define N CTRU_N
#define Q 3457
#define Q2 CTRU_Q2
#define ETA CTRU_ETA
#define BLOCKS 128
#define D (N / BLOCKS)

#define NOISE_BITS (2 * ETA)
#define PUBLIC_BITS 12
#define SECRET_BITS (ETA <= 3 ? 4 : 5) /* for an ETA of up to 7 */
#define CIPHERTEXT_BITS (6 + (Q2 > 64) + (Q2 > 128) + (Q2 > 256) + (Q2 > 512) + (Q2 > 1024))

#define NOISE_BYTES (N * NOISE_BITS / 8)
#define PUBLIC_KEY_BYTES (N * PUBLIC_BITS / 8)
#define PACKED_SECRET_BYTES (N * SECRET_BITS / 8)
#define CIPHERTEXT_BYTES (N * CIPHERTEXT_BITS / 8)
#define MESSAGE_BYTES (N / 16)
#define CODEWORD_BYTES (N / 8)

/* CTRU draws r and e. CNTR draws r alone, and lets rounding stand in for e. */
#define ENCRYPTION_NOISE_BYTES ((CTRU_IS_CNTR ? 1 : 2) * NOISE_BYTES)

#define SEED_BYTES 32
#define SHARED_SECRET_BYTES 32
#define ID_BYTES 33 /* the start of the public key, which stands for it in hashes */

/* Where the secret key has its copy of the public key, and the seed of rejection. */
#define PK_OFFSET PACKED_SECRET_BYTES
#define Z_OFFSET (PK_OFFSET + PUBLIC_KEY_BYTES)
#define SECRET_KEY_BYTES (Z_OFFSET + SEED_BYTES)

#endif
