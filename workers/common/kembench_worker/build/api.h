#ifndef KEMBENCH_API_H
#define KEMBENCH_API_H

#include <stddef.h>
#include <stdint.h>

#define CRYPTO_ALGNAME ""
#define CRYPTO_PUBLICKEYBYTES 0
#define CRYPTO_SECRETKEYBYTES 0
#define CRYPTO_CIPHERTEXTBYTES 0
#define CRYPTO_BYTES 0

#ifdef __cplusplus
extern "C" {
#endif

/* Each returns 0 on success. */
int crypto_kem_keypair(uint8_t *pk, uint8_t *sk);
int crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk);
int crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk);

/* For tests only: FIPS 203 forbids offering these to applications. They are the same calls, with
 * the random bytes given as coins. */
#define CRYPTO_KEYPAIRCOINBYTES 0
#define CRYPTO_ENCCOINBYTES 0
int crypto_kem_keypair_derand(uint8_t *pk, uint8_t *sk, const uint8_t *coins);
int crypto_kem_enc_derand(uint8_t *ct, uint8_t *ss, const uint8_t *pk, const uint8_t *coins);

/* `count` operations on contiguous arrays, each with its own key, and with the bytes of as many
 * single calls. They return how many failed. A failed operation's shared secret is all zeros. */
int crypto_kem_keypair_batch(uint8_t *pk, uint8_t *sk, size_t count);
int crypto_kem_enc_batch(uint8_t *ct, uint8_t *ss, const uint8_t *pk, size_t count);
int crypto_kem_dec_batch(uint8_t *ss, const uint8_t *ct, const uint8_t *sk, size_t count);

/* For a key that is used many times. Preparing makes the key's checks, and returns 0 if it is
 * good. A prepared key needs no alignment, and a prepared secret key is a secret. */
size_t crypto_kem_prepared_pk_bytes(void);
int crypto_kem_prepare_pk(void *prepared, const uint8_t *pk);
int crypto_kem_enc_prepared(uint8_t *ct, uint8_t *ss, const void *prepared);
size_t crypto_kem_prepared_sk_bytes(void);
int crypto_kem_prepare_sk(void *prepared, const uint8_t *sk);
int crypto_kem_dec_prepared(uint8_t *ss, const uint8_t *ct, const void *prepared);

/* You supply this. It fills the buffer with random bytes and returns 0. */
int randombytes(uint8_t *out, size_t length);

#ifdef __cplusplus
}
#endif

#endif
