/* guarded OFFSET SEED: exchanges and rejections, with a guard page OFFSET bytes after each buffer,
 * and then as far before it. The inputs of a call are read-only.
 *
 * LeakSanitizer needs ptrace, which the sandbox refuses, so the heap is watched here. */
#define _DEFAULT_SOURCE
#include "driver.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#define PAGE ((size_t)4096)
#define EXCHANGES 4
#define WATCHED_BLOCKS 256

typedef struct {
  const char *name;
  size_t length;
  uint8_t *pages, *bytes;
} buffer;

static buffer pk = {"the public key", PK_BYTES, 0, 0}, sk = {"the secret key", SK_BYTES, 0, 0},
              ct = {"the ciphertext", CT_BYTES, 0, 0}, ss = {"the shared secret", SS_BYTES, 0, 0};

static size_t offset;

int randombytes(uint8_t *out, size_t length)
{
  fill_randomly(out, length);
  return 0;
}

int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                              void (*)(const volatile void *));

/* The blocks of one exchange that are not yet freed. A table that is filled once comes earlier, and
 * a cache is replaced by a later exchange. */
static struct {
  const volatile void *start;
  size_t length;
} watched[WATCHED_BLOCKS];
static int is_watching;

static void on_malloc(const volatile void *start, size_t length)
{
  for (int i = 0; is_watching && i < WATCHED_BLOCKS; i++) {
    if (!watched[i].start) {
      watched[i].start = start, watched[i].length = length;
      return;
    }
  }
}

static void on_free(const volatile void *start)
{
  for (int i = 0; i < WATCHED_BLOCKS; i++) {
    watched[i].start = watched[i].start == start ? NULL : watched[i].start;
  }
}

static size_t room(const buffer *b)
{
  return (b->length + offset + PAGE - 1) & ~(PAGE - 1);
}

static uint8_t *allowing(const buffer *b, int protection)
{
  if (mprotect(b->pages, room(b), protection) != 0) {
    abort();
  }
  return b->bytes;
}

#define INPUT(b) allowing(&b, PROT_READ)
#define OUTPUT(b) allowing(&b, PROT_READ | PROT_WRITE)

static void place(buffer *b, int at_the_end)
{
  b->pages =
      (uint8_t *)mmap(NULL, room(b) + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
      PAGE;
  b->bytes = b->pages + (at_the_end ? room(b) - b->length - offset : offset);
  fprintf(stderr, "kembench: %p %zu %s\n", (void *)b->bytes, b->length, b->name);
}

static buffer placed(const char *name, size_t length, int at_the_end)
{
  buffer b = {name, length, 0, 0};
  place(&b, at_the_end);
  return b;
}

#define OPTIONAL __attribute__((weak))
OPTIONAL int crypto_kem_keypair_batch(uint8_t *, uint8_t *, size_t);
OPTIONAL int crypto_kem_enc_batch(uint8_t *, uint8_t *, const uint8_t *, size_t);
OPTIONAL int crypto_kem_dec_batch(uint8_t *, const uint8_t *, const uint8_t *, size_t);
OPTIONAL size_t crypto_kem_prepared_pk_bytes(void), crypto_kem_prepared_sk_bytes(void);
OPTIONAL int crypto_kem_prepare_pk(void *, const uint8_t *),
    crypto_kem_prepare_sk(void *, const uint8_t *);
OPTIONAL int crypto_kem_enc_prepared(uint8_t *, uint8_t *, const void *);
OPTIONAL int crypto_kem_dec_prepared(uint8_t *, const uint8_t *, const void *);

/* Single calls fill the arrays first, since the code may have only some of the batches. */
static void call_batches(size_t count, int at_the_end)
{
  buffer pks = placed("the public keys", count * PK_BYTES, at_the_end);
  buffer sks = placed("the secret keys", count * SK_BYTES, at_the_end);
  buffer cts = placed("the ciphertexts", count * CT_BYTES, at_the_end);
  buffer secrets = placed("the shared secrets", count * SS_BYTES, at_the_end);
  if (crypto_kem_keypair_batch) {
    crypto_kem_keypair_batch(OUTPUT(pks), OUTPUT(sks), count);
  }
  for (size_t i = 0; i < count; i++) {
    crypto_kem_keypair(OUTPUT(pks) + i * PK_BYTES, OUTPUT(sks) + i * SK_BYTES);
    crypto_kem_enc(OUTPUT(cts) + i * CT_BYTES, OUTPUT(ss), pks.bytes + i * PK_BYTES);
  }
  if (crypto_kem_enc_batch) {
    crypto_kem_enc_batch(OUTPUT(cts), OUTPUT(secrets), INPUT(pks), count);
  }
  if (crypto_kem_dec_batch) {
    flip_a_bit(OUTPUT(cts));
    crypto_kem_dec_batch(OUTPUT(secrets), INPUT(cts), INPUT(sks), count);
  }
}

static void call_optional_functions(int at_the_end)
{
  static const size_t counts[] = {1, 3, 8, 13};
  const int has_batches = crypto_kem_keypair_batch || crypto_kem_enc_batch || crypto_kem_dec_batch;
  for (size_t i = 0; has_batches && i < sizeof counts / sizeof *counts; i++) {
    call_batches(counts[i], at_the_end);
  }
  if (crypto_kem_prepare_pk) {
    buffer key = placed("the prepared public key", crypto_kem_prepared_pk_bytes(), at_the_end);
    crypto_kem_prepare_pk(OUTPUT(key), INPUT(pk));
    crypto_kem_enc_prepared(OUTPUT(ct), OUTPUT(ss), INPUT(key));
  }
  if (crypto_kem_prepare_sk) {
    buffer key = placed("the prepared secret key", crypto_kem_prepared_sk_bytes(), at_the_end);
    crypto_kem_prepare_sk(OUTPUT(key), INPUT(sk));
    crypto_kem_dec_prepared(OUTPUT(ss), INPUT(ct), INPUT(key));
    flip_a_bit(OUTPUT(ct));
    crypto_kem_dec_prepared(OUTPUT(ss), INPUT(ct), INPUT(key));
  }
}

int main(int argc, char **argv)
{
  random_state = strtoull(argv[argc - 1], NULL, 10);
  offset = strtoul(argv[1], NULL, 10);
  buffer *const buffers[] = {&pk, &sk, &ct, &ss};
  __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
  for (int at_the_end = 1; at_the_end >= 0; at_the_end--) {
    for (int i = 0; i < 4; i++) {
      place(buffers[i], at_the_end);
    }
    for (int i = 0; i < EXCHANGES; i++) {
      is_watching = at_the_end && i == EXCHANGES - 2;
      crypto_kem_keypair(OUTPUT(pk), OUTPUT(sk));
      crypto_kem_enc(OUTPUT(ct), OUTPUT(ss), INPUT(pk));
      crypto_kem_dec(OUTPUT(ss), INPUT(ct), INPUT(sk));
      flip_a_bit(OUTPUT(ct));
      crypto_kem_dec(OUTPUT(ss), INPUT(ct), INPUT(sk));
      fill_randomly(OUTPUT(ct), CT_BYTES);
      crypto_kem_dec(OUTPUT(ss), INPUT(ct), INPUT(sk));
    }
    for (is_watching = 0; is_watching <= at_the_end; is_watching++) {
      call_optional_functions(at_the_end);
    }
  }
  for (int i = 0; i < WATCHED_BLOCKS; i++) {
    if (watched[i].start) {
      fprintf(stderr, "kembench: never freed %zu\n", watched[i].length);
      __asan_describe_address((void *)watched[i].start);
      return EXIT_FAILURE;
    }
  }
  puts("kembench: done");
}
