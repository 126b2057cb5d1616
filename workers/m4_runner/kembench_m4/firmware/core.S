/* What the firmware cannot say in C: the vectors, the breakpoint and the measured call. */
.syntax unified
.thumb

#define OWN_STACK_BYTES 512
#define DWT_CYCCNT 0xE0001004
#define SYSTEM_EXCEPTIONS 14 /* the vectors after reset; no interrupt is ever enabled */

.macro function name
  .globl \name
  .type \name, %function
  .balign 4
\name:
.endm

.section .noinit, "aw", %nobits
.balign 8
  .space OWN_STACK_BYTES
.Lown_stack_top:

.bss
.balign 4
.Lsaved_sp: .space 4
.Lstart: .space 4

.section .vectors, "a"
  .word .Lown_stack_top, harness_reset
  .rept SYSTEM_EXCEPTIONS
    .word harness_exception
  .endr

.text

/* The stack pointer may be what caused the fault. */
function harness_exception
  mov r0, sp
  ldr r2, =.Lown_stack_top
  mov sp, r2
  b harness_fault

/* The only breakpoint. The host reads the mailbox, and resumes after it. */
function harness_halt
  bkpt
  bx lr

function harness_nothing
  bx lr

/* Returns its argument, with other values in every register that a call need not keep. */
function harness_spoil_registers
  ldr r1, =0xDEADBEEF
  mov r2, r1
  mov r3, r1
  mov r12, r1
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    vmov d\n, r1, r1
  .endr
  msr APSR_nzcvqg, r1
  bx lr

/* uint64_t harness_call(const uint32_t call[4], uint32_t kept[24])
 *
 * Calls call[3] with the other three as arguments, on the measured stack. The callee-saved
 * registers come from `kept` and go back there. Returns the result, and above it the cycles. */
function harness_call
  push {r1, r4-r11, lr}
  vpush {s16-s31}
  ldmia r1!, {r4-r11}
  vldmia r1, {s16-s31}
  ldr r12, =.Lsaved_sp
  str sp, [r12]
  ldr lr, =harness_stack_top
  mov sp, lr
  ldmia r0, {r0-r3}
  ldr lr, =DWT_CYCCNT
  ldr lr, [lr]
  str lr, [r12, #.Lstart - .Lsaved_sp]
  blx r3
  ldr r1, =DWT_CYCCNT
  ldr r1, [r1]
  ldr r12, =.Lsaved_sp
  ldmia r12, {r2, r3}
  mov sp, r2
  subs r1, r3
  ldr r2, [sp, #16 * 4]
  stmia r2!, {r4-r11}
  vstmia r2, {s16-s31}
  vpop {s16-s31}
  pop {r2, r4-r11, pc}
