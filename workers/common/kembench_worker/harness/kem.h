/* What the files of a KEM's harness share. kem.c calls the code for the checks, and kem_meter.c
 * measures it.
 * The build defines PK_BYTES, SK_BYTES, CT_BYTES and SS_BYTES. */
#ifndef KEMBENCH_HARNESS_KEM_H
#define KEMBENCH_HARNESS_KEM_H

#include "common.h"

int crypto_kem_keypair(uint8_t *pk, uint8_t *sk);
int crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk);
int crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk);
int randombytes(uint8_t *out, size_t length);

enum {
  KEYGEN,
  ENCAPS,
  DECAPS,
  OPERATIONS,
  KEYGEN_BATCH = OPERATIONS, /* this and those after it are optional */
  ENCAPS_BATCH,
  DECAPS_BATCH,
  PREPARE_PK,
  PREPARE_SK,
  ENCAPS_PREPARED,
  DECAPS_PREPARED,
  PREPARED_PK_BYTES,
  PREPARED_SK_BYTES,
  FUNCTIONS
};

/* Give the call of a function on these buffers. With a `count` other than 1, one of the three usual
 * functions is called in a loop, which keeps to the contract of a batch. */
kem_call call_of(unsigned function, void *const buffers[3], size_t count);

static inline int make_call(const kem_call *call)
{
  void *const *const with = call->arguments;
  return ((int (*)(void *, void *, void *, void *))call->function)(with[0], with[1], with[2],
                                                                   with[3]);
}

/* Give at least `length` bytes on a boundary of 64, in place of the `block` from an earlier call.
 */
uint8_t *reserve(uint8_t *block, size_t length);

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
