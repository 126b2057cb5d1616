/* Makes calls on behalf of the host, which judges every output. mailbox.py is the other end.
 * The clock stays as reset leaves it, where flash needs no wait state.
 * The build defines OPERAND_BYTES and POOL_BYTES. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define CFSR REGISTER(0xE000ED28)
#define CPACR REGISTER(0xE000ED88)
#define DEMCR REGISTER(0xE000EDFC)
#define DWT_CTRL REGISTER(0xE0001000)
#define FPCCR REGISTER(0xE000EF34)

#define KEPT_REGISTERS 24 /* r4 to r11, and s16 to s31 */

enum { STATUS_NONE, STATUS_READY, STATUS_DONE, STATUS_NEED_RANDOM, STATUS_FAULT };

/* The host writes a request and clears the status. The operands follow, so that one transfer can
 * carry both. */
__attribute__((section(".noinit"), aligned(8))) struct {
  uint32_t status, values[5];
  uint32_t call[4]; /* three arguments, and the function */
  uint32_t seed;    /* of the random bytes, or 0 to ask the host for them */
  uint32_t paint;   /* for the stack, or 0 to leave it unmeasured */
  uint8_t operands[OPERAND_BYTES];
} harness_mailbox;

extern uint32_t harness_stack_bottom[], harness_stack_top[];
extern uint8_t harness_data_image[], harness_data_start[], harness_data_end[], harness_bss_end[];
extern const uint32_t harness_constructors[], harness_constructors_end[];

void harness_halt(void);
int harness_spoil_registers(int result);
uint64_t harness_call(const uint32_t call[4], uint32_t kept[KEPT_REGISTERS]);

uint32_t harness_pool[POOL_BYTES / 4];
size_t harness_pool_used;

static void report(uint32_t status, uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
  const uint32_t values[4] = {a, b, c, d};
  memcpy(harness_mailbox.values, values, sizeof values);
  harness_mailbox.status = status;
  harness_halt();
}

/* The host can make this fail. randombytes() jumps here, so the return address is its caller's. */
static __attribute__((noinline)) int ask_for_random(uint8_t *out, size_t length)
{
  report(STATUS_NEED_RANDOM, (uintptr_t)out, length, (uintptr_t)__builtin_return_address(0), 0);
  return harness_spoil_registers((int)harness_mailbox.values[4]);
}

int randombytes(uint8_t *out, size_t length)
{
  if (harness_mailbox.seed == 0) {
    return ask_for_random(out, length);
  }
  while (length > 0) {
    const size_t left = POOL_BYTES - harness_pool_used;
    const size_t step = length < left ? length : left;
    memcpy(out, (const uint8_t *)harness_pool + harness_pool_used, step);
    harness_pool_used = (harness_pool_used + step) % POOL_BYTES;
    out += step;
    length -= step;
  }
  return 0;
}

/* Prepare random bytes with MurmurHash3's finaliser, so that a timed call pays only for a copy. */
static void fill_pool(uint32_t seed)
{
  for (size_t i = 0; i < POOL_BYTES / 4; i++) {
    uint32_t z = seed * (POOL_BYTES / 4) + i;
    z = (z ^ z >> 16) * 0x85EBCA6Bu;
    z = (z ^ z >> 13) * 0xC2B2AE35u;
    harness_pool[i] = z ^ z >> 16;
  }
  harness_pool_used = 0;
}

static uint32_t pattern_of_register(unsigned index)
{
  return 0x9E3779B9u * (index + 1);
}

/* Reply with the result, the cycles, the stack depth, and a bit for each register not restored. */
static void serve_call(void)
{
  const uint32_t paint = harness_mailbox.paint;
  uint32_t kept[KEPT_REGISTERS], clobbered = 0;
  for (unsigned i = 0; i < KEPT_REGISTERS; i++) {
    kept[i] = pattern_of_register(i);
  }
  if (harness_mailbox.seed != 0) {
    fill_pool(harness_mailbox.seed);
  }
  uint32_t *deepest = paint ? harness_stack_bottom : harness_stack_top;
  for (uint32_t *word = deepest; word != harness_stack_top; word++) {
    *word = paint;
  }

  const uint64_t outcome = harness_call(harness_mailbox.call, kept);

  while (deepest != harness_stack_top && *deepest == paint) {
    deepest++;
  }
  for (unsigned i = 0; i < KEPT_REGISTERS; i++) {
    clobbered |= (uint32_t)(kept[i] != pattern_of_register(i)) << i;
  }
  const uint32_t depth = (uintptr_t)harness_stack_top - (uintptr_t)deepest;
  report(STATUS_DONE, (uint32_t)outcome, (uint32_t)(outcome >> 32), depth, clobbered);
}

/* `frame` is where the core stacked its registers, or tried to. */
_Noreturn void harness_fault(uint32_t frame)
{
  for (;;) {
    report(STATUS_FAULT, frame, CFSR, 0, 0);
  }
}

_Noreturn void harness_reset(void)
{
  __asm__ volatile("cpsid i");
  CPACR |= 0xFu << 20;
  FPCCR = 0; /* a fault then stacks eight words, with no room for FPU registers */
  DEMCR |= 1u << 24;
  DWT_CTRL |= 1;
  __asm__ volatile("dsb; isb" : : : "memory");

  const uintptr_t data_end = (uintptr_t)harness_data_end;
  memcpy(harness_data_start, harness_data_image, data_end - (uintptr_t)harness_data_start);
  memset(harness_data_end, 0, (uintptr_t)harness_bss_end - data_end);

  /* Those of C++'s static objects, and C's with the attribute. They need the large stack. */
  for (const uint32_t *next = harness_constructors; next < harness_constructors_end; next++) {
    harness_call((const uint32_t[4]){0, 0, 0, *next}, (uint32_t[KEPT_REGISTERS]){0});
  }

  report(STATUS_READY, 0, 0, 0, 0);
  for (;;) {
    serve_call();
  }
}
