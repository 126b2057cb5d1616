/* driver MILLISECONDS: writes where a timer finds each operation of a KEM, over varying inputs.
 * profiling.py reads that, and brings the file `inputs`, whose keys are new to this process.
 * An address is one of the program's file, or 0 in a shared library. */
#define _GNU_SOURCE
#include "driver.h"

#include <signal.h>
#include <stdbool.h>
#include <time.h>
#include <ucontext.h>

#define OPERATIONS 3
#define MOST_INPUTS 256
#define POOL_BYTES 65536
#define MOST_ADDRESSES 1000000
#define SAMPLE_NANOSECONDS 53000

extern const char __executable_start[], etext[];

typedef struct {
  _Alignas(64) uint8_t pk[PK_BYTES];
  _Alignas(64) uint8_t sk[SK_BYTES];
  _Alignas(64) uint8_t ct[CT_BYTES];
  _Alignas(64) uint8_t ss[SS_BYTES];
} exchange;

static exchange inputs[MOST_INPUTS], live;
static uint8_t pool[POOL_BYTES];
static size_t pool_used;
static uint32_t addresses[MOST_ADDRESSES];
static volatile size_t count;
static volatile bool recording;

int randombytes(uint8_t *out, size_t length)
{
  while (length > 0) {
    const size_t left = POOL_BYTES - pool_used;
    const size_t step = length < left ? length : left;
    memcpy(out, pool + pool_used, step);
    pool_used = (pool_used + step) % POOL_BYTES;
    out += step;
    length -= step;
  }
  return 0;
}

static void on_timer(int number, siginfo_t *info, void *context)
{
  (void)number, (void)info;
  const greg_t instruction = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  const uintptr_t address = (uintptr_t)instruction - (uintptr_t)__executable_start;
  const bool is_own = address < (uintptr_t)etext - (uintptr_t)__executable_start;
  if (recording && count < MOST_ADDRESSES) {
    addresses[count++] = is_own ? (uint32_t)address : 0;
  }
}

/* Everything that this calls is part of the operation. */
__attribute__((noinline)) void kembench_operation(int operation, exchange *e)
{
  recording = true;
  if (operation == 0) {
    crypto_kem_keypair(e->pk, e->sk);
  } else if (operation == 1) {
    crypto_kem_enc(e->ct, e->ss, e->pk);
  } else {
    crypto_kem_dec(e->ss, e->ct, e->sk);
  }
  recording = false;
}

static double milliseconds(void)
{
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Return how many inputs there are. Each has the public key of one pair, and the secret key and a
 * ciphertext of another. */
static size_t load(void)
{
  FILE *const file = fopen("inputs", "rb");
  exchange *next = inputs;
  while (file && next < inputs + MOST_INPUTS && fread(next->pk, PK_BYTES, 1, file) &&
         fread(next->sk, SK_BYTES, 1, file) && fread(next->ct, CT_BYTES, 1, file)) {
    next++;
  }
  return (size_t)(next - inputs);
}

static bool save(int operation)
{
  char name[32];
  snprintf(name, sizeof name, "addresses-%d", operation);
  FILE *const file = fopen(name, "wb");
  const size_t noted = count;
  count = 0;
  return file && fwrite(addresses, sizeof *addresses, noted, file) == noted && fclose(file) == 0;
}

int main(int argc, char **argv)
{
  const struct sigaction action = {.sa_sigaction = on_timer, .sa_flags = SA_SIGINFO | SA_RESTART};
  const struct itimerspec period = {{0, SAMPLE_NANOSECONDS}, {0, SAMPLE_NANOSECONDS}};
  timer_t timer;
  const size_t usable = load();
  if (argc != 2 || !usable || sigaction(SIGALRM, &action, NULL)) {
    return EXIT_FAILURE;
  }
  fill_randomly(pool, sizeof pool);

  /* A first exchange does what a library does only once. */
  crypto_kem_keypair(live.pk, live.sk);
  crypto_kem_enc(live.ct, live.ss, live.pk);
  crypto_kem_dec(live.ss, live.ct, live.sk);
  if (timer_create(CLOCK_MONOTONIC, NULL, &timer) || timer_settime(timer, 0, &period, NULL)) {
    return EXIT_FAILURE;
  }
  for (int operation = 0; operation < OPERATIONS; operation++) {
    const double end = milliseconds() + atof(argv[1]);
    size_t calls = 0;
    do {
      live = inputs[calls++ % usable];
      kembench_operation(operation, &live);
    } while (milliseconds() < end);
    if (!save(operation)) {
      return EXIT_FAILURE;
    }
  }
  puts("kembench: done");
  return EXIT_SUCCESS;
}
