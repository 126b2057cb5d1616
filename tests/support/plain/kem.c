/* The toy KEM as a user's plain folder, in constant time. Each macro plants one fault.
 * The secret key is the public key, and then the only secret: the key of implicit rejection. */
#include <stdlib.h>
#include <string.h>

#include "api.h"
#include "fips202.h"
#include "randombytes.h"
#ifdef HELPING_THREAD
#include <pthread.h>
#include <unistd.h>
#endif

#ifndef KEPT_BITS
#define KEPT_BITS 0
#endif
#ifndef HASHES
#define HASHES 1
#endif

static volatile int sink;
static volatile uint8_t table[256];

static void hash(uint8_t out[32], const uint8_t *a, const uint8_t *b, size_t b_length)
{
  uint8_t joined[96];
  memcpy(joined, a, 32);
  memcpy(joined + 32, b, b_length);
  for (int i = 0; i < HASHES; i++) {
    sha3_256(out, joined, 32 + b_length);
  }
}

static void encapsulate(uint8_t *ct, uint8_t *ss, const uint8_t *pk, const uint8_t *m)
{
  for (int i = 0; i < 32; i++) {
    ct[i] = m[i] ^ pk[i];
  }
  hash(ct + 32, m, pk, 32);
  hash(ss, pk, m, 32);
}

__attribute__((noinline)) void planted(const uint8_t *sk, const uint8_t *ct, unsigned difference)
{
  const uint8_t *const z = sk + 32;
#if defined(LEAKS)
  for (int i = z[0] & 7; i > 0; i--) { /* the branch */
    sink = i;
  }
  sink = table[z[1]];       /* the index */
  sink = 3329 / (z[2] + 1); /* the division */
#elif defined(PUBLIC_LEAKS)
  for (int i = sk[0] & 7; i > 0; i--) {
    sink = table[sk[1]] + 3329 / (sk[2] + 1);
  }
#elif defined(VECTORS)
  void in_vectors(const uint8_t *secret, const uint8_t *open);
  in_vectors(z, ct);
#elif defined(DUMPS) /* as a runtime does that finds its code changed */
  if (getenv("LD_PRELOAD") && strstr(getenv("LD_PRELOAD"), "vgpreload")) {
    sink = table[z[0]];
    abort();
  }
#elif defined(SLOW_REJECTION)
  for (int i = difference ? 400 : 0; i > 0; i--) { /* the slow rejection */
    sink = i;
  }
#elif defined(CLOBBER) && defined(__x86_64__)
  __asm__ volatile("not %r15");
#elif defined(CLOBBER)
  __asm__ volatile("vmov s17, %0" : : "r"(ct));
#elif defined(RESERVED) /* only the top of this frame is written */
  volatile uint8_t frame[RESERVED];
  frame[RESERVED - 1] = ct[0];
  sink = frame[RESERVED - 1];
#elif defined(OVERREAD)
  sink = ct[CRYPTO_CIPHERTEXTBYTES]; /* the overread */
#elif defined(LOST_HEAP)
  uint8_t *volatile lost = malloc(208); /* the lost_heap */
  (void)lost;
#elif defined(KEPT_HEAP) /* a table that is made once, and a cache that each call replaces */
  static uint8_t *volatile once, *volatile cache;
  once = once ? once : malloc(100);
  free(cache);
  cache = malloc(200);
#elif defined(SUPPLIED)
  uint8_t digest[32];
  sha3_256(digest, ct, CRYPTO_CIPHERTEXTBYTES + 1); /* the supplied */
#elif defined(INTRINSIC) /* of a header that the compiler has */
  sink = INTRINSIC(ct + 62); /* the intrinsic */
#elif defined(STACK)
  uint8_t local[8] = {0}, *volatile hidden = local;
  sink = hidden[8]; /* the stack */
#elif defined(OVERFLOW)
  sink = (z[0] | 1) * 0x7FFFFFFF + 1; /* the overflow */
#endif
  (void)z, (void)ct, (void)difference;
}

int crypto_kem_keypair(uint8_t *pk, uint8_t *sk)
{
  randombytes(sk, 64);
  memcpy(pk, sk, 32);
#if defined(SLOW_KEYS) /* one key in eight costs this many hashes more */
  uint8_t scratch[32];
  for (int left = 1 + (pk[0] % 8 == 0) * SLOW_KEYS; left > 0; left--) {
    sha3_256(scratch, pk, 32);
  }
#elif defined(RETRY_TAG) /* the tag decides which keys need many tries, but not how many keys */
  uint8_t attempt[33] = {[32] = RETRY_TAG};
  memcpy(attempt, pk, 32);
  do {
    sha3_256(attempt, attempt, sizeof attempt);
  } while (attempt[0] % 8 != 0);
#elif defined(LEAKS)
  for (int i = sk[32] & 7; i > 0; i--) { /* the branch in keygen */
    sink = i;
  }
#elif defined(PUBLIC_LEAKS)   /* as the sampling of a matrix from its seed does */
  planted(sk, sk, 0);
#elif defined(HELPING_THREAD) /* as the runtimes of some languages have */
  static pthread_t helper;
  if (!helper) {
    pthread_create(&helper, NULL, (void *(*)(void *))(void (*)(void))pause, NULL);
  }
#elif defined(SECRET_RETRY)
  while (sk[32] % 2) { /* the retry */
    randombytes(sk + 32, 32);
  }
#elif defined(KEYGEN_STEPS)
  for (int left = KEYGEN_STEPS; left > 0; left--) {
    sink = left;
  }
#endif
#ifdef RARE_RETRY
  while (sk[32] + 256 * sk[33] == 1000) { /* the rare retry */
    sha3_256(sk + 32, sk + 32, 32);
    sha3_256(pk, sk, 64);
    memcpy(sk, pk, 32);
  }
#elif defined(RARE_LEAK)
  if (sk[32] + 256 * sk[33] == 1000) { /* the rare leak */
    sink = 1;
  }
#endif
  return 0;
}

int crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk)
{
  uint8_t m[32];
#if defined(KEEPS_A_REGISTER) && defined(__x86_64__)
  __asm__ volatile("movq %0, %%x"
                   "mm9"
                   :
                   : "r"(pk));
  randombytes(m, sizeof m);
  __asm__ volatile("movq %%x"
                   "mm9, %0"
                   : "=r"(pk));
#elif defined(KEEPS_A_REGISTER)
  __asm__ volatile("vmov s2, %0" : : "r"(pk) : "s2");
  randombytes(m, sizeof m);
  __asm__ volatile("vmov %0, s2" : "=r"(pk));
#else
  randombytes(m, sizeof m);
#endif
#if defined(UNALIGNED) && defined(__x86_64__)
  double unused;
  __asm__ volatile("movdqa (%1), %0" : "=x"(unused) : "r"(pk)); /* the aligned load */
#elif defined(UNALIGNED)
  __asm__ volatile("ldrd r2, r3, [%0]" : : "r"(pk) : "r2", "r3"); /* the pair of words */
#elif defined(UNINITIALISED)
  uint32_t never_written[2048], *volatile deepest = never_written;
  const int was_full = *deepest == 0xFFFFFFFF;
#endif
#ifdef IN_PLACE
  memset(ss, 0, 32);
#endif
#ifdef STATIC_WRITE
  sink = 1; /* the static write */
#endif
  encapsulate(ct, ss, pk, m);
#ifdef UNINITIALISED /* the plain checks leave other bytes there */
  ct[5] ^= was_full;
#endif
  return 0;
}

int crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk)
{
  uint8_t m[32], expected[64], rejection[32];
  unsigned difference = 0;
  for (int i = 0; i < 32; i++) {
    m[i] = ct[i] ^ sk[i];
  }
#ifdef KEY_CHECK /* it looks at the key alone, or also at that many bytes of the ciphertext */
  for (volatile int i = 0; i < 8; i++) {
    uint32_t word, mixed_in = 0;
    memcpy(&word, sk + 32 + 4 * i, 4);
    memcpy(&mixed_in, ct, KEY_CHECK);
    if ((word ^ mixed_in) == 1000) { /* the key check */
      sink = 1;
      return -1;
    }
  }
#endif
  encapsulate(expected, ss, sk, m);
  hash(rejection, sk + 32, ct, 64);
  for (int i = 0; i < 64; i++) {
    difference |= expected[i] ^ ct[i];
  }
  planted(sk, ct, difference);
  unsigned mask = (0 - difference) >> 8 & 0xFF;
  __asm__("" : "+r"(mask));
  for (int i = 0; i < 32; i++) {
    ss[i] ^= mask & ~KEPT_BITS & (ss[i] ^ rejection[i]);
  }
#ifdef RARE_FAILURE /* one exchange in 256 times this many */
  ss[0] ^= m[0] == 0 && m[1] % RARE_FAILURE == 0;
#endif
#ifdef EARLY_REFUSAL
  if (difference) { /* the refusal */
    memset(ss, 0, 32);
    sink = 1;
    return -1;
  }
#endif
#ifdef EXPLICIT
  for (int i = 0; i < 32; i++) {
    ss[i] &= ~mask;
  }
#endif
#if defined(EXPLICIT) || defined(ERROR_CODE)
  return -(int)(mask & 1);
#endif
  return 0;
}
