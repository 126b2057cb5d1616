/* The public functions for prepared keys. A key may be copied and may lie anywhere. One that is not
 * aligned for vectors is first copied to the stack. A key that is refused becomes all zeros,
 * and the calls that use it fail. */
#include "prepared.h"

#include "wipe.h"

size_t crypto_kem_prepared_pk_bytes(void);
size_t crypto_kem_prepared_sk_bytes(void);
int crypto_kem_prepare_pk(void *prepared, const uint8_t *pk);
int crypto_kem_prepare_sk(void *prepared, const uint8_t *sk);
int crypto_kem_enc_prepared(uint8_t *ct, uint8_t *ss, const void *prepared);
int crypto_kem_dec_prepared(uint8_t *ss, const uint8_t *ct, const void *prepared);

#define IS_ALIGNED(pointer) (((uintptr_t)(pointer) & (POLY_ALIGNMENT - 1)) == 0)
#define STACK(call) kembench_prepared_needs.call##_stack

/* What a function with a key of this type on its stack adds. */
#define FRAME(type) (sizeof(type) + 2 * POLY_ALIGNMENT)

size_t crypto_kem_prepared_pk_bytes(void)
{
  return sizeof(prepared_public);
}

size_t crypto_kem_prepared_sk_bytes(void)
{
  return sizeof(prepared_secret);
}

static int hand_over(void *prepared, const void *key, size_t size, int result)
{
  if (result == 0) {
    copy_long(prepared, key, size);
  } else {
    ct_wipe(prepared, size);
  }
  return result;
}

static NEVER_INLINE int prepare_public(void *prepared, const uint8_t *pk)
{
  prepared_public key;
  return hand_over(prepared, &key, sizeof key, kem_prepare_public(&key, pk));
}

static NEVER_INLINE int prepare_secret(void *prepared, const uint8_t *sk)
{
  prepared_secret key;
  return hand_over(prepared, &key, sizeof key, kem_prepare_secret(&key, sk));
}

static NEVER_INLINE int encapsulate_copy(uint8_t *ct, uint8_t *ss, const void *prepared)
{
  prepared_public key;
  copy_long((uint8_t *)&key, prepared, sizeof key);
  return kem_encapsulate_prepared(ct, ss, &key);
}

static NEVER_INLINE int decapsulate_copy(uint8_t *ss, const uint8_t *ct, const void *prepared)
{
  prepared_secret key;
  copy_long((uint8_t *)&key, prepared, sizeof key);
  return kem_decapsulate_prepared(ss, ct, &key);
}

int crypto_kem_prepare_pk(void *prepared, const uint8_t *pk)
{
  return wipe_after(prepare_public(prepared, pk), STACK(preparation) + FRAME(prepared_public));
}

int crypto_kem_prepare_sk(void *prepared, const uint8_t *sk)
{
  return wipe_after(prepare_secret(prepared, sk), STACK(preparation) + FRAME(prepared_secret));
}

int crypto_kem_enc_prepared(uint8_t *ct, uint8_t *ss, const void *prepared)
{
  const int in_place = IS_ALIGNED(prepared);
  return wipe_after(in_place ? kem_encapsulate_prepared(ct, ss, prepared)
                             : encapsulate_copy(ct, ss, prepared),
                    STACK(encapsulation) + (in_place ? 0 : FRAME(prepared_public)));
}

int crypto_kem_dec_prepared(uint8_t *ss, const uint8_t *ct, const void *prepared)
{
  const int in_place = IS_ALIGNED(prepared);
  return wipe_after(in_place ? kem_decapsulate_prepared(ss, ct, prepared)
                             : decapsulate_copy(ss, ct, prepared),
                    STACK(decapsulation) + (in_place ? 0 : FRAME(prepared_secret)));
}
