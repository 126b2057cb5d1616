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

int main(int argc, char **argv)
{
  random_state = strtoull(argv[argc - 1], NULL, 10);
  offset = strtoul(argv[1], NULL, 10);
  buffer *const buffers[] = {&pk, &sk, &ct, &ss};
  __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
  for (int at_the_end = 1; at_the_end >= 0; at_the_end--) {
    for (int i = 0; i < 4; i++) {
      buffer *const b = buffers[i];
      b->pages =
          (uint8_t *)mmap(NULL, room(b) + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
          PAGE;
      b->bytes = b->pages + (at_the_end ? room(b) - b->length - offset : offset);
      fprintf(stderr, "kembench: %p %zu %s\n", (void *)b->bytes, b->length, b->name);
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
