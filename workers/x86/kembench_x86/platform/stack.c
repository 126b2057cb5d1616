/* Stack depth: run a call on a painted stack of its own, and find the deepest byte that changed. */
#define _GNU_SOURCE
#include "platform.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define STACK_BYTES (8u << 20)
#define GUARD_BYTES (1u << 20)

/* Call function(a, b, c) with the stack pointer at `top`, a multiple of 16. */
void call_on_stack(void *a, void *b, void *c, void (*function)(void), uint8_t *top);
__asm__(".pushsection .text\n"
        "call_on_stack:\n"
        "  push %rbp\n"
        "  mov %rsp, %rbp\n"
        "  mov %r8, %rsp\n"
        "  call *%rcx\n"
        "  leave\n"
        "  ret\n"
        ".popsection\n");

static uint8_t *map_stack(void)
{
  uint8_t *const area =
      mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (area == MAP_FAILED || mprotect(area + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE)) {
    perror("cannot map a stack");
    exit(EXIT_FAILURE);
  }
  return area + GUARD_BYTES;
}

uint64_t platform_stack_depth(const kem_call *call, unsigned trial)
{
  static uint8_t *bottom;
  if (!bottom) {
    bottom = map_stack();
  }
  /* Eight trials pair two paints, in case the code writes one of them, with the four alignments
   * that a function can meet when it rounds its frame to 64 bytes. */
  const uint8_t paint = trial % 2 ? 0xA5 : 0x3C;
  uint8_t *const top = bottom + STACK_BYTES - 16 * (trial / 2 % 4);

  memset(bottom, paint, STACK_BYTES);
  call_on_stack(call->arguments[0], call->arguments[1], call->arguments[2], call->function, top);

  uint8_t untouched[256];
  memset(untouched, paint, sizeof untouched);
  const uint8_t *deepest = bottom;
  while (memcmp(deepest, untouched, sizeof untouched) == 0) { /* stops at the return address */
    deepest += sizeof untouched;
  }
  while (*deepest == paint) {
    deepest++;
  }
  return (uint64_t)(top - deepest);
}
