/* Counts the calls of a function with a breakpoint, so that the binary is the one that is timed. */
#define _GNU_SOURCE
#include "platform.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#define BREAKPOINT 0xCC
#define SINGLE_STEP 0x100 /* the trap flag */
#define PAGE_BYTES 4096

static volatile uint8_t *entry;
static uint8_t original;
static volatile uint64_t calls;

/* At the breakpoint, put the real instruction back for one step. After that step, take it away. */
static void on_trap(int number, siginfo_t *info, void *context)
{
  (void)number, (void)info;
  greg_t *const registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  if (registers[REG_EFL] & SINGLE_STEP) {
    *entry = BREAKPOINT;
  } else {
    calls++;
    *entry = original;
    registers[REG_RIP] = (greg_t)entry;
  }
  registers[REG_EFL] ^= SINGLE_STEP;
}

void platform_calls_begin(uintptr_t function)
{
  void *const page = (void *)(function / PAGE_BYTES * PAGE_BYTES);
  const struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
  entry = NULL;
  calls = 0;
  if (mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC) == 0 &&
      sigaction(SIGTRAP, &action, NULL) == 0) {
    entry = (volatile uint8_t *)function;
    original = *entry;
    *entry = BREAKPOINT;
  }
}

uint64_t platform_calls_end(void)
{
  if (!entry) {
    return UINT64_MAX;
  }
  *entry = original;
  return calls;
}
