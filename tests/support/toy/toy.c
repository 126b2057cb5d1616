/* A KEM with no security that builds in a moment. Each macro plants one fault or one feature. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "randombytes.h"
#include "sponge.h"

#ifdef SYNTAX_ERROR
#error "<b>planted</b> error"
#endif

#ifdef BALLAST
#ifndef CONSTANTS
#define CONSTANTS BALLAST
#endif
const uint8_t constants[CONSTANTS] = {1};
volatile uint8_t variables[BALLAST];
#endif

static void hash(uint8_t out[32], const uint8_t *a, const uint8_t *b, size_t b_length)
{
  uint8_t joined[96];
  memcpy(joined, a, 32);
  memcpy(joined + 32, b, b_length);
#ifdef EXTRA_HASHES
  for (int i = 0; i < EXTRA_HASHES; i++) {
    sponge_hash(out, 32, SHA3_256, joined, 32 + b_length, NULL);
  }
#endif
  sponge_hash(out, 32, SHA3_256, joined, 32 + b_length, NULL);
}

#if defined(TIRES) || defined(GIVES_UP)
static int made_a_key;
#endif

int crypto_kem_keypair(uint8_t *pk, uint8_t *sk)
{
#if defined(TIRES) || defined(GIVES_UP)
  made_a_key = 1;
#endif
  randombytes(sk, 64);
  memcpy(pk, sk, 32);
#ifdef BALLAST
  variables[0] = constants[sk[0]];
#endif
#ifdef FRAME
  volatile uint8_t frame[FRAME];
  for (size_t i = 0; i < sizeof frame; i++) {
    frame[i] = 0xA5; /* one of the harness's paints */
  }
#endif
#ifdef HEAP
  void *volatile block = malloc(HEAP);
  free(block);
#endif
#ifdef CHATTER
  printf("%4000d\n", 1);
  fflush(stdout);
#endif
#ifdef OVERRUN
  pk[32] ^= 1;
#endif
#ifdef LATE_CRASH /* only a timing process makes this many keys */
  static uint8_t *volatile nowhere;
  static int keys;
  if (++keys > 600) {
    *nowhere = 0;
  }
#endif
  return 0;
}

static void encapsulate(uint8_t *ct, uint8_t *ss, const uint8_t *pk, const uint8_t *m)
{
  for (int i = 0; i < 32; i++) {
    ct[i] = m[i] ^ pk[i];
  }
  hash(ct + 32, m, pk, 32);
  hash(ss, pk, m, 32);
}

__attribute__((noinline)) void misbehave(uint8_t *ct)
{
#ifdef CRASH
  *(volatile uint8_t *)(uintptr_t)(0x70000000 + (ct[0] & 1)) = 0;
#endif
#ifdef HANG
  for (volatile int forever = 1; forever;) {
  }
#endif
#ifdef RUNS_DATA
  ((void (*)(void))((uintptr_t)ct | 1))();
#endif
#ifdef ABORTS
  abort();
#endif
#ifdef DIVIDES
  __asm__ volatile("" : : "r"(ct[0] / (ct[1] + 1)));
#endif
#ifdef UNALIGNED_PAIR
  __asm__ volatile("ldrd r2, r3, [%0]" : : "r"(ct + 2) : "r2", "r3");
#endif
#ifdef CLOBBERS
  __asm__ volatile("vmov s17, %0" : : "r"(ct));
#endif
  __asm__ volatile("" : : "r"(ct));
}

int crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk)
{
  uint8_t m[32];
  randombytes(m, sizeof m);
#ifdef RARE_MISTAKE
  m[1] ^= m[0] < 16;
#endif
  encapsulate(ct, ss, pk, m);
  misbehave(ct);
  return 0;
}

#ifndef COMPARED
#define COMPARED 64
#endif
#ifndef MASK
#define MASK 0xFF
#endif

#ifndef MISSING_FUNCTION
int crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk)
{
  uint8_t m[32], expected[64], rejection[32];
  for (int i = 0; i < 32; i++) {
    m[i] = ct[i] ^ sk[i];
  }
  encapsulate(expected, ss, sk, m);
#ifdef WRONG_REJECTION
  hash(rejection, sk, ct, 64);
#else
  hash(rejection, sk + 32, ct, 64);
#endif
  const int rejected = memcmp(expected, ct, COMPARED) != 0;
  for (int i = 0; i < 32 && rejected; i++) {
    ss[i] ^= MASK & (ss[i] ^ rejection[i]);
  }
#ifdef WRONG_SECRET
  ss[31] ^= 0x80;
#endif
#if defined(TIRES) || defined(GIVES_UP)
  /* Spoil one call of a throughput run, which makes no key and at least 768 calls. */
  static int calls;
  if (!made_a_key && ++calls == 700) {
#ifdef GIVES_UP
    return 1;
#endif
    ss[17] ^= 1;
  }
#endif
#ifdef PACE_NANOSECONDS
  struct timespec start, now;
  clock_gettime(CLOCK_MONOTONIC, &start);
  do {
    clock_gettime(CLOCK_MONOTONIC, &now);
  } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec <
           PACE_NANOSECONDS);
#endif
  return 0;
}
#endif
