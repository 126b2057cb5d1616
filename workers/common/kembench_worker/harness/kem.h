/* What the two files of a KEM's harness share: kem.c calls the code, and kem_meter.c measures it.
 * The build defines PK_BYTES, SK_BYTES, CT_BYTES and SS_BYTES. */
#ifndef KEMBENCH_HARNESS_KEM_H
#define KEMBENCH_HARNESS_KEM_H

#include "common.h"

int crypto_kem_keypair(uint8_t *pk, uint8_t *sk);
int crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk);
int crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk);
int randombytes(uint8_t *out, size_t length);

enum { KEYGEN, ENCAPS, DECAPS, OPERATIONS };

#define POOL_BYTES 65536
extern uint8_t pool[POOL_BYTES];
extern size_t pool_used;

/* Prepare random bytes, so that a measured call pays only for a copy. */
void fill_pool(uint64_t seed);

/* Tell the host about a call that did not return 0, with the secret that decapsulation left. */
bool succeeded(unsigned operation, int code);

/* The commands of kem_meter.c. */
void time_block(void);
void observe_call(void);
void time_function(void);

#endif
