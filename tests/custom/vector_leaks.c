/* Leaks and look-alikes that only the registers of a trace show. Each line with a comment is one.
 * `secret` has 32 bytes, and `open` has 64 that are public. */
#include <immintrin.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api.h"

#define APART __attribute__((noinline, target(FEATURES))) static void
#define LOAD(bytes) _mm256_loadu_si256((const __m256i *)(bytes))
#define KEEP(vector) __asm__ volatile("" : "+v"(vector))
#define IF_FLAGS(instruction, ...) __asm__ volatile(instruction "; jz 1f; nop; 1:" : : __VA_ARGS__)

static volatile int sink;
static volatile double real = 3;
static int words[256];
static volatile size_t length = 32;

#define FEATURES "avx2"
APART leak_in_avx2(const uint8_t *secret, const uint8_t *open)
{
  const __m256i bytes = LOAD(secret), indices = _mm256_srli_epi32(bytes, 24);
  if (secret[0] + 256 * secret[1] + 65536 * secret[2] == 77) { /* leak: rare branch */
    sink = 1;
  }
  __m256i got = _mm256_i32gather_epi32(words, indices, 4); /* leak: avx2 gather */
  KEEP(got);
  _mm256_maskstore_epi32(words, bytes, LOAD(open)); /* leak: avx2 masked store */
  IF_FLAGS("vptest %0, %0", "x"(bytes));            /* leak: vptest */
  __builtin_prefetch(&words[secret[3]]);            /* leak: prefetch */
  real = 1 / (secret[4] + 1.0);                     /* leak: float division */
  sink = memcmp(secret, open, length);              /* leak: memcmp */
}

APART look_alike_in_avx2(const uint8_t *secret, const uint8_t *open)
{
  const __m256i mixed = _mm256_blend_epi32(LOAD(secret), LOAD(open), 0x0F);
  const __m256i low_half = _mm256_setr_epi64x(-1, -1, 0, 0);
  IF_FLAGS("vptest %0, %1", "x"(mixed), "x"(low_half));
  IF_FLAGS("test $255, %0", "r"(secret[0] << 8 | open[0]));
  IF_FLAGS("cmp $7, %b0", "r"(secret[0] << 8 | open[0]));
  sink = words[_mm256_extract_epi8(mixed, 3)];
  uint8_t *const copy = memcpy(malloc(32), secret, 32);
  __asm__ volatile("" : : "r"(copy) : "memory");
  free(copy);
  static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  pthread_rwlock_rdlock(&lock);
  pthread_rwlock_unlock(&lock);
}

#undef FEATURES
#define FEATURES "avx512f,avx512bw,avx512vl,avx512dq"
APART leak_in_avx512(const uint8_t *secret, const uint8_t *open)
{
  const __m512i indices = _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)secret));
  const __mmask32 unequal = _mm256_cmpgt_epi8_mask(LOAD(secret), LOAD(open));
  __m512i got = _mm512_i32gather_epi32(indices, words, 4); /* leak: gather */
  KEEP(got);
  _mm512_i32scatter_epi32(words, indices, got, 4);     /* leak: scatter */
  _mm256_mask_storeu_epi8(words, unequal, LOAD(open)); /* leak: masked store */
  got = _mm512_maskz_loadu_epi16(unequal, open);       /* leak: masked load */
  KEEP(got);
  _mm512_mask_compressstoreu_epi32(words, (__mmask16)unequal, got); /* leak: compress */
  IF_FLAGS("kortestd %0, %0", "k"(unequal));                        /* leak: kortest */
}

APART look_alike_in_avx512(const uint8_t *secret, const uint8_t *open)
{
  const __mmask32 unequal = _mm256_cmpgt_epi8_mask(LOAD(secret), LOAD(open));
  const __mmask32 public_below = unequal << 8 | open[0];
  __m256i chosen = LOAD(open);
  KEEP(chosen);
  chosen = _mm256_mask_sub_epi8(chosen, unequal, chosen, LOAD(secret));
  _mm256_mask_storeu_epi8(words, 0x00FF00FF, chosen);
  __asm__ volatile("vmovdqu32 %0, (%1)%{%2%}" : : "v"(chosen), "r"(words), "Yk"(public_below));
  IF_FLAGS("kortestb %0, %0", "k"(public_below));
  IF_FLAGS("ktestd %0, %1", "k"(public_below), "k"((__mmask32)0xF0));
}

void in_vectors(const uint8_t *secret, const uint8_t *open);
void in_vectors(const uint8_t *secret, const uint8_t *open)
{
  const int is_wide = __builtin_cpu_supports("avx512bw");
#if defined(PROCESS_ID)
  if (getpid() == 77) { /* leak: process id */
    sink = is_wide;
  }
#elif defined(VECTOR_LEAKS)
  leak_in_avx2(secret, open);
  if (is_wide) {
    leak_in_avx512(secret, open);
  }
#else
  look_alike_in_avx2(secret, open);
  if (is_wide) {
    look_alike_in_avx512(secret, open);
  }
#endif
}
