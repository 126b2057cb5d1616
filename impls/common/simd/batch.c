/* The public functions for many operations, each with a key of its own. They return how many
 * failed, and the outputs of those are all zeros. The scheme's params.h gives the sizes. */
#include "batch.h"

#include <limits.h>

#include "params.h"
#include "wipe.h"

int crypto_kem_keypair_batch(uint8_t *pk, uint8_t *sk, size_t count);
int crypto_kem_enc_batch(uint8_t *ct, uint8_t *ss, const uint8_t *pk, size_t count);
int crypto_kem_dec_batch(uint8_t *ss, const uint8_t *ct, const uint8_t *sk, size_t count);

static size_t next_group(size_t left)
{
  return left >= HASH_LANES ? HASH_LANES : left >= kembench_batch_needs.fewest ? left : 1;
}

static void clear_failed(uint8_t *outputs, size_t size, unsigned failed)
{
  for (; failed != 0; failed &= failed - 1) {
    ct_wipe(outputs + size * (size_t)__builtin_ctz(failed), size);
  }
}

static int add_failed(int sum, unsigned failed)
{
  for (; failed != 0; failed &= failed - 1) {
    sum += sum < INT_MAX;
  }
  return sum;
}

int crypto_kem_keypair_batch(uint8_t *pk, uint8_t *sk, size_t count)
{
  int failures = 0;
  while (count > 0) {
    const size_t n = next_group(count);
    const unsigned failed = n > 1 ? kem_keypair_group(pk, sk, n) : kem_keypair(pk, sk, NULL) != 0;
    clear_failed(pk, PUBLIC_KEY_BYTES, failed);
    clear_failed(sk, SECRET_KEY_BYTES, failed);
    failures = add_failed(failures, failed);
    pk += n * PUBLIC_KEY_BYTES, sk += n * SECRET_KEY_BYTES, count -= n;
  }
  return wipe_after(failures, kembench_batch_needs.stack);
}

int crypto_kem_enc_batch(uint8_t *ct, uint8_t *ss, const uint8_t *pk, size_t count)
{
  int failures = 0;
  while (count > 0) {
    const size_t n = next_group(count);
    const unsigned failed =
        n > 1 ? kem_encapsulate_group(ct, ss, pk, n) : kem_encapsulate(ct, ss, pk, NULL) != 0;
    clear_failed(ct, CIPHERTEXT_BYTES, failed);
    clear_failed(ss, SHARED_SECRET_BYTES, failed);
    failures = add_failed(failures, failed);
    ct += n * CIPHERTEXT_BYTES, ss += n * SHARED_SECRET_BYTES, pk += n * PUBLIC_KEY_BYTES;
    count -= n;
  }
  return wipe_after(failures, kembench_batch_needs.stack);
}

int crypto_kem_dec_batch(uint8_t *ss, const uint8_t *ct, const uint8_t *sk, size_t count)
{
  int failures = 0;
  while (count > 0) {
    const size_t n = next_group(count);
    const unsigned failed =
        n > 1 ? kem_decapsulate_group(ss, ct, sk, n) : kem_decapsulate(ss, ct, sk) != 0;
    clear_failed(ss, SHARED_SECRET_BYTES, failed);
    failures = add_failed(failures, failed);
    ss += n * SHARED_SECRET_BYTES, ct += n * CIPHERTEXT_BYTES, sk += n * SECRET_KEY_BYTES;
    count -= n;
  }
  return wipe_after(failures, kembench_batch_needs.stack);
}
