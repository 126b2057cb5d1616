/* Batches and prepared keys for the plain toy, through wrapped.py. Each macro plants one fault.
 * The toy's single calls refuse a key that starts with three bytes of ones. */
#ifndef NAMED
#define NAMED(name) crypto_kem_##name
#endif

int crypto_kem_keypair(uint8_t *pk, uint8_t *sk);
int crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk);
int crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk);

static const uint8_t ballast[5000] = {1}; /* which only a batch reaches */

static int is_bad(const uint8_t *key)
{
  return (key[0] & key[1] & key[2]) == 0xFF;
}

static int failure(int code, uint8_t *ss)
{
  if (code) {
    memset(ss, 0, 32);
  }
  return code != 0;
}

int NAMED(keypair_batch)(uint8_t *pk, uint8_t *sk, size_t count)
{
  __asm__ volatile("" : : "r"(ballast));
#ifdef ROUNDS_UP
  count = (count + 3) & ~(size_t)3;
#endif
#ifdef NEVER_EMPTY
  count += count == 0;
#endif
  for (size_t i = 0; i < count; i++) {
#ifdef DRAWS_BACKWARDS
    crypto_kem_keypair(pk + 32 * (count - 1 - i), sk + 64 * (count - 1 - i));
#else
    crypto_kem_keypair(pk + 32 * i, sk + 64 * i);
#endif
#ifdef KEYGEN_LEAKS
    sink = table[sk[64 * i + 32]]; /* the index in a batch of keys */
#endif
  }
  return 0;
}

int NAMED(enc_batch)(uint8_t *ct, uint8_t *ss, const uint8_t *pk, size_t count)
{
  int failures = 0;
  for (size_t i = 0; i < count; i++) {
#ifdef SHARES_A_KEY
    const uint8_t *const key = pk + 32 * (i % 8);
#else
    const uint8_t *const key = pk + 32 * i;
#endif
    failures += failure(crypto_kem_enc(ct + 64 * i, ss + 32 * i, key), ss + 32 * i);
#ifdef STOPS_AT_A_BAD_KEY
    if (failures) {
      break;
    }
#endif
#ifdef TAIL_LEAKS
    if (i >= (count & ~(size_t)7) && ss[32 * i] & 1) { /* the branch after the last whole batch */
      sink = 1;
    }
#endif
  }
#ifdef READS_PAST
  sink = pk[32 * count]; /* the read past a batch */
#endif
#ifdef MINUS_ONE
  return -(failures > 0);
#endif
  return failures;
}

int NAMED(dec_batch)(uint8_t *ss, const uint8_t *ct, const uint8_t *sk, size_t count)
{
  int failures = 0;
  for (size_t i = 0; i < count; i++) {
    const int code = crypto_kem_dec(ss + 32 * i, ct + 64 * i, sk + 64 * i);
#ifdef KEEPS_FAILED_SECRET
    failures += code != 0;
#else
    failures += failure(code, ss + 32 * i);
#endif
#ifdef LANE_LEAKS
    if (i == 6) {
      sink = table[sk[64 * i + 32]]; /* the index in one lane */
    }
#endif
  }
#ifdef WRITES_INPUT
  *(volatile uint8_t *)ct ^= count > 0;
#endif
  return failures;
}

size_t NAMED(prepared_pk_bytes)(void)
{
#ifdef NO_SIZE
  return 0;
#endif
  return 40;
}

int NAMED(prepare_pk)(void *prepared, const uint8_t *pk)
{
  memcpy((uint8_t *)prepared + 8, pk, 32);
#ifdef TAKES_BAD_KEYS
  return 0;
#endif
  return -is_bad(pk);
}

int NAMED(enc_prepared)(uint8_t *ct, uint8_t *ss, const void *prepared)
{
#ifdef NEEDS_ALIGNMENT
  double unused;
  __asm__ volatile("movdqa (%1), %0" : "=x"(unused) : "r"(prepared));
#endif
  return crypto_kem_enc(ct, ss, (const uint8_t *)prepared + 8);
}

#ifndef LACKS_A_SIZE
size_t NAMED(prepared_sk_bytes)(void)
{
#ifdef TOO_SMALL
  return 63;
#endif
  return 64;
}
#endif

int NAMED(prepare_sk)(void *prepared, const uint8_t *sk)
{
  memcpy(prepared, sk, 64);
#ifdef LOSES_REGISTER
  __asm__ volatile("not %r15");
#endif
#ifdef PREPARING_LEAKS
  sink = table[sk[33]]; /* the index while preparing */
#endif
  return -is_bad(sk);
}

int NAMED(dec_prepared)(uint8_t *ss, const uint8_t *ct, const void *prepared)
{
  uint8_t sk[64];
  memcpy(sk, prepared, 64);
#ifdef LOSES_REJECTION_KEY
  memset(sk + 32, 0, 32);
#endif
#ifdef PREPARED_LEAKS
  sink = table[sk[34]]; /* the index of a prepared key */
#endif
  return crypto_kem_dec(ss, ct, sk);
}
