/* What the x86-64 back ends share. They follow the System V calling convention. */
#include "keccak_constants.h"

.section .note.GNU-stack, "", @progbits

.section .rodata.keccak_round_constants, "a", @progbits
.balign 8
.Lround_constants:
  .quad KECCAK_ROUND_CONSTANTS
.Lround_constants_end:

/* Open a function, in a section of its own that the linker can drop. */
.macro begin_function name
  .section .text.\name, "ax", @progbits
  .globl \name
  .type \name, @function
  .balign 64
\name:
.endm

.macro end_function name
  ret
  .size \name, . - \name
.endm

/* In the loop over rounds, %rax points to the round's constant and %rdx past the last one. */
.macro begin_rounds
  lea .Lround_constants(%rip), %rax
  lea .Lround_constants_end(%rip), %rdx
  .balign 64
1:
.endm

.macro end_rounds count
  add $(8 * \count), %rax
  cmp %rdx, %rax
  jne 1b
.endm
