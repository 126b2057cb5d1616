/* Makes calls on a stack of their own. Painted, it shows how deep a call went, and what it left. */
#define _GNU_SOURCE
#include "faults.h"
#include "platform.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define STACK_BYTES (8u << 20)
#define GUARD_BYTES (1u << 20)
#define KEPT_REGISTERS 6
#define DIRECTION_FLAG 0x400

/* Make the call with the stack pointer at `top`, a multiple of 16. The callee-saved
 * registers come from `kept` and go back there, followed by the flags. */
int call_on_stack(const kem_call *call, uint8_t *top, uint64_t *kept);
__asm__(".lcomm own_stack_pointer, 8\n"
        ".pushsection .text\n"
        "call_on_stack:\n"
        "  mov %rdx, %r9\n"
        "  .set .Lat, 0\n"
        "  .irp r, rbx, rbp, r12, r13, r14, r15\n"
        "    push %\\r\n"
        "    mov .Lat(%r9), %\\r\n"
        "    .set .Lat, .Lat + 8\n"
        "  .endr\n"
        "  push %r9\n"
        "  mov %rsp, own_stack_pointer(%rip)\n"
        "  mov %rsi, %rsp\n"
        "  mov %rdi, %rax\n"
        "  mov 8(%rax), %rdi; mov 16(%rax), %rsi; mov 24(%rax), %rdx; mov 32(%rax), %rcx\n"
        "  call *(%rax)\n"
        "  mov own_stack_pointer(%rip), %rsp\n"
        "  pop %r9\n"
        "  pushfq\n"
        "  popq .Lat(%r9)\n"
        "  cld\n"
        "  .irp r, r15, r14, r13, r12, rbp, rbx\n"
        "    .set .Lat, .Lat - 8\n"
        "    mov %\\r, .Lat(%r9)\n"
        "    pop %\\r\n"
        "  .endr\n"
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

static uint8_t *stack_bottom(void)
{
  static uint8_t *bottom;
  return bottom ? bottom : (bottom = map_stack());
}

static uint64_t pattern_of_register(unsigned index)
{
  return 0x9E3779B97F4A7C15u * (index + 1);
}

static int call_below(uint8_t *top, const kem_call *call, char lost[REGISTER_NAMES_BYTES])
{
  static const char *const names[] = {"rbx", "rbp", "r12", "r13", "r14", "r15"};
  uint64_t kept[KEPT_REGISTERS + 1];
  for (unsigned i = 0; i < KEPT_REGISTERS; i++) {
    kept[i] = pattern_of_register(i);
  }
  const int code = call_on_stack(call, top, kept);

  strcpy(lost, kept[KEPT_REGISTERS] & DIRECTION_FLAG ? "the direction flag" : "");
  for (unsigned i = 0; i < KEPT_REGISTERS; i++) {
    if (kept[i] != pattern_of_register(i)) {
      strcat(strcat(lost, lost[0] ? ", " : ""), names[i]);
    }
  }
  return code;
}

static const uint8_t *deepest_change(uint8_t paint)
{
  uint8_t untouched[256];
  memset(untouched, paint, sizeof untouched);
  const uint8_t *deepest = stack_bottom();
  while (memcmp(deepest, untouched, sizeof untouched) == 0) { /* stops at the return address */
    deepest += sizeof untouched;
  }
  while (*deepest == paint) {
    deepest++;
  }
  return deepest;
}

int platform_call(const kem_call *call, char lost[REGISTER_NAMES_BYTES])
{
  return call_below(stack_bottom() + STACK_BYTES, call, lost);
}

uint64_t platform_stack_depth(const kem_call *call, unsigned trial)
{
  /* Eight trials pair two paints, in case the code writes one of them, with the four alignments
   * that a function can meet when it rounds its frame to 64 bytes. */
  const uint8_t paint = trial % 2 ? 0xA5 : 0x3C;
  uint8_t *const top = stack_bottom() + STACK_BYTES - 16 * (trial / 2 % 4);
  char lost[REGISTER_NAMES_BYTES];

  memset(stack_bottom(), paint, STACK_BYTES);
  call_below(top, call, lost);
  return (uint64_t)(top - deepest_change(paint));
}

const uint8_t *platform_call_watched(const kem_call *call, uint8_t fill, call_report *report,
                                     char lost[REGISTER_NAMES_BYTES])
{
  uint8_t *const top = stack_bottom() + STACK_BYTES;
  memset(stack_bottom(), fill, STACK_BYTES);
  platform_heap_begin(fill);
  faults_begin(report, stack_bottom(), top);
  report->code = call_below(top, call, lost);
  faults_end();
  platform_heap_end();

  const uint8_t *const deepest = deepest_change(fill);
  report->stack_bytes = (uint64_t)(top - deepest);
  return deepest;
}
