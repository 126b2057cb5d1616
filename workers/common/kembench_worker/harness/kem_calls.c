/* The functions that a KEM may have, and loops of single calls that stand in for batches. */
#include "kem.h"

#include <stdlib.h>

/* The host asks only for those that the code has. */
__attribute__((weak)) void crypto_kem_keypair_batch(void), crypto_kem_enc_batch(void),
    crypto_kem_dec_batch(void), crypto_kem_prepare_pk(void), crypto_kem_prepare_sk(void),
    crypto_kem_enc_prepared(void), crypto_kem_dec_prepared(void),
    crypto_kem_prepared_pk_bytes(void), crypto_kem_prepared_sk_bytes(void);

static int keygen_loop(uint8_t *pk, uint8_t *sk, size_t count)
{
  int failures = 0;
  for (size_t i = 0; i < count; i++) {
    failures += crypto_kem_keypair(pk + i * PK_BYTES, sk + i * SK_BYTES) != 0;
  }
  return failures;
}

static int failure(int code, uint8_t *ss)
{
  if (code != 0) {
    memset(ss, 0, SS_BYTES);
  }
  return code != 0;
}

static int encaps_loop(uint8_t *ct, uint8_t *ss, const uint8_t *pk, size_t count)
{
  int failures = 0;
  for (size_t i = 0; i < count; i++, ss += SS_BYTES) {
    failures += failure(crypto_kem_enc(ct + i * CT_BYTES, ss, pk + i * PK_BYTES), ss);
  }
  return failures;
}

static int decaps_loop(uint8_t *ss, const uint8_t *ct, const uint8_t *sk, size_t count)
{
  int failures = 0;
  for (size_t i = 0; i < count; i++, ss += SS_BYTES) {
    failures += failure(crypto_kem_dec(ss, ct + i * CT_BYTES, sk + i * SK_BYTES), ss);
  }
  return failures;
}

kem_call call_of(unsigned function, void *const buffers[3], size_t count)
{
  typedef void (*any)(void);
  static const any loops[OPERATIONS] = {(any)keygen_loop, (any)encaps_loop, (any)decaps_loop};
  static const any functions[FUNCTIONS] = {
      (any)crypto_kem_keypair,  (any)crypto_kem_enc,          (any)crypto_kem_dec,
      crypto_kem_keypair_batch, crypto_kem_enc_batch,         crypto_kem_dec_batch,
      crypto_kem_prepare_pk,    crypto_kem_prepare_sk,        crypto_kem_enc_prepared,
      crypto_kem_dec_prepared,  crypto_kem_prepared_pk_bytes, crypto_kem_prepared_sk_bytes,
  };
  kem_call call = {function < OPERATIONS && count != 1 ? loops[function] : functions[function],
                   {buffers[0], buffers[1], buffers[2], NULL}};
  call.arguments[function == KEYGEN || function == KEYGEN_BATCH ? 2 : 3] = (void *)count;
  return call;
}

uint8_t *reserve(uint8_t *block, size_t length)
{
  free(block);
  block = aligned_alloc(64, (length + 64) & ~(size_t)63);
  if (!block) {
    abort();
  }
  return block;
}
