/* secrets SEED: runs under Memcheck, and marks the secrets of each operation as undefined.
 *
 * Breakpoints add three things to the unchanged code. The first time that it passes each call,
 * copies of its public outputs become defined. A division is made in a stub that branches on the
 * quotient, so that Memcheck reports it if an operand is secret. And each function that runs is
 * noted, since Valgrind's processor is not the host's. */
#define _GNU_SOURCE
#include "public_values.h"

#define KEYS 2
#define STUB_BYTES 32
#define MOST_DIVISIONS 5000 /* at one site */
#define RED_ZONE_BYTES 128

extern uint8_t __data_start[], _end[];
static const uint8_t *stack_top;
static uint8_t *stubs;
static int randomness_is_secret;

int randombytes(uint8_t *out, size_t length)
{
  fill_randomly(out, length);
  if (randomness_is_secret) {
    kembench_mark_secret(out, length);
  }
  return 0;
}

static void add_to_displacement(uint8_t *end, int64_t amount)
{
  int32_t displacement;
  memcpy(&displacement, end - 4, 4);
  displacement += (int32_t)amount;
  memcpy(end - 4, &displacement, 4);
}

static void write_stubs(void)
{
  /* test %al, %al; jz 1f; nop; 1: jmp back. A division leaves the flags undefined anyway. */
  static const uint8_t tail[] = {0x84, 0xC0, 0x74, 0x01, 0x90, 0xE9, 0, 0, 0, 0};
  stubs = mmap(NULL, STUB_BYTES * (site_count + 1), PROT_READ | PROT_WRITE | PROT_EXEC,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
  for (const site *s = sites; s < sites + site_count; s++) {
    uint8_t *const stub = stubs + STUB_BYTES * (s - sites), *const after = stub + s->length;
    const int64_t distance = (intptr_t)s->address - (intptr_t)stub;
    memcpy(stub, s->address, s->length);
    memcpy(after, tail, sizeof tail);
    add_to_displacement(after + sizeof tail, distance - (int64_t)sizeof tail);
    if (s->is_relative) {
      add_to_displacement(after, distance);
    }
  }
}

static void on_breakpoint(int number, siginfo_t *info, void *context)
{
  (void)number, (void)info;
  greg_t *const registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  site *const s = site_before(registers[REG_RIP]--);
  if (++s->hits < MOST_DIVISIONS && s->is_division) {
    registers[REG_RIP] = (greg_t)(stubs + STUB_BYTES * (s - sites));
    return;
  }
  disarm(s);
  if (s->searches) {
    release_public_values((const uint8_t *)registers[REG_RSP] - RED_ZONE_BYTES, stack_top);
    release_public_values(__data_start, _end);
  }
}

static void call_with_secrets(int operation)
{
  if (operation == DECAPS) {
    kembench_mark_secret(sk, sizeof sk);
    for (size_t i = 0; i < stretch_count; i++) {
      const uint64_t start = public_stretches[i][0], end = public_stretches[i][1];
      kembench_mark_public(sk + start, end - start);
    }
  }
  for (site *s = sites; s < sites + site_count; s++) {
    s->hits = s->hits > 0;
  }
  scanned = 0;
  release_public_values(sk, sk + sizeof sk);
  randomness_is_secret = 1; /* decapsulation may draw masks */
  arm_all(1);
  invoke(operation);
  arm_all(0);
  randomness_is_secret = 0;
  kembench_mark_public(__data_start, (size_t)(_end - __data_start));
}

static void track_secrets(int operation)
{
  static const char *const names[] = {"keygen", "encaps", "decaps"};
  fprintf(stderr, "kembench: %s %lu\n", names[operation], (uintptr_t)stubs);
  for (int key = 0; key < KEYS; key++) {
    /* A first call, with nothing secret, shows what the second will output. */
    forget_public_values();
    uint64_t before = random_state;
    crypto_kem_keypair(pk, sk);
    add_public_value(pk, sizeof pk);
    if (operation != KEYGEN) {
      before = random_state;
      crypto_kem_enc(ct, ss, pk);
    }
    if (operation == ENCAPS) { /* in decaps, a second encryption that equals it is a secret */
      add_public_value(ct, sizeof ct);
    }
    random_state = before;
    call_with_secrets(operation);
    if (operation == DECAPS) {
      flip_a_bit(ct);
      call_with_secrets(operation);
    }
    random_state = next_random();
  }
}

int main(int argc, char **argv)
{
  stack_top = __builtin_frame_address(0);
  random_state = strtoull(argv[argc - 1], NULL, 10);
  read_plan(on_breakpoint);
  write_stubs();
  /* Memcheck reports a place once. The operations that can excuse a branch come last. */
  track_secrets(ENCAPS);
  track_secrets(DECAPS);
  track_secrets(KEYGEN);
  for (const site *s = sites; s < sites + site_count; s++) {
    if (s->hits) {
      printf("kembench: reached %lu\n", (uintptr_t)s->address);
    }
  }
  puts("kembench: done");
}
