/* The static data of the code under test is made read-only, so that a write to it is a fault too.
 */
#define _GNU_SOURCE
#include "faults.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

/* The linker puts the code's sections between those of code_start.c and code_end.c. */
extern uint8_t __executable_start[], code_text_start[], code_text_end[];
extern uint8_t code_data_start[], code_data_end[], code_bss_start[], code_bss_end[];

static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
static call_report *report;
static const uint8_t *stack_bottom, *stack_top;

uint64_t platform_file_address(const void *address)
{
  return (uintptr_t)address - (uintptr_t)__executable_start;
}

static bool lies_in(const void *address, const uint8_t *start, const uint8_t *end)
{
  return (uintptr_t)address >= (uintptr_t)start && (uintptr_t)address < (uintptr_t)end;
}

static void protect_static_data(int protection)
{
  mprotect(code_data_start, (uintptr_t)code_data_end - (uintptr_t)code_data_start, protection);
  mprotect(code_bss_start, (uintptr_t)code_bss_end - (uintptr_t)code_bss_start, protection);
}

/* Give the instruction if it is the code's own, and else the call that led into the C library. */
static void locate(const greg_t *registers, uint64_t places[2])
{
  const void *const instruction = (const void *)registers[REG_RIP];
  const bool is_own = lies_in(instruction, code_text_start, code_text_end);
  places[0] = is_own ? platform_file_address(instruction) : 0;
  places[1] = 0;
  for (void *const *word = (void *const *)(registers[REG_RSP] & -8);
       !places[1] && lies_in(word, stack_bottom, stack_top); word++) {
    if (lies_in(*word, code_text_start, code_text_end)) {
      places[1] = platform_file_address(*word) - 1;
    }
  }
}

static void on_fault(int number, siginfo_t *info, void *context)
{
  uint64_t places[2];
  locate(((ucontext_t *)context)->uc_mcontext.gregs, places);
  if (number == SIGSEGV && (lies_in(info->si_addr, code_data_start, code_data_end) ||
                            lies_in(info->si_addr, code_bss_start, code_bss_end))) {
    /* Several threads may have got here before the data is writable again. */
    report->static_write[0] = places[0];
    report->static_write[1] = places[1];
    report->written = platform_file_address(info->si_addr);
    protect_static_data(PROT_READ | PROT_WRITE);
  } else {
    dprintf(STDERR_FILENO, "kembench: stopped at %lu %lu\n", places[0], places[1]);
    signal(number, SIG_DFL); /* the instruction runs again, and ends the program */
  }
}

void faults_begin(call_report *to_fill, const uint8_t *bottom, const uint8_t *top)
{
  static uint8_t own_stack[1 << 16];
  const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  *(report = to_fill) = (call_report){0};
  stack_bottom = bottom;
  stack_top = top;
  sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL);
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
    sigaction(signals[i], &action, NULL);
  }
  protect_static_data(PROT_READ);
}

void faults_end(void)
{
  protect_static_data(PROT_READ | PROT_WRITE);
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
    signal(signals[i], SIG_DFL);
  }
}
