/* Four or eight Keccak-f[1600] permutations at once, with AVX2. In each round, the states move
 * between the caller's buffer and the stack. */
#include "x86.inc"

#include "avx2_round.inc"

#define STATES_BYTES (32 * 25)

.section .rodata.keccak_f1600_x4, "a", @progbits
.balign 32
.Lrotate_8:
  .quad 0x0605040302010007, 0x0E0D0C0B0A09080F, 0x0605040302010007, 0x0E0D0C0B0A09080F
.Lrotate_56:
  .quad 0x0007060504030201, 0x080F0E0D0C0B0A09, 0x0007060504030201, 0x080F0E0D0C0B0A09
.Lwide_constants:
  .irp constant, KECCAK_ROUND_CONSTANTS
    .quad \constant, \constant, \constant, \constant
  .endr
.Lwide_constants_end:

.macro begin_frame bytes
  push %rbp
  mov %rsp, %rbp
  sub $(\bytes), %rsp
  and $-32, %rsp
  lea 128(%rsp), OUT
  add $128, IN
  lea .Lwide_constants(%rip), %rax
  lea .Lwide_constants_end(%rip), %rdx
.endm

.macro first_parities states
  .irp x, 0, 1, 2, 3, 4
    vmovdqa SLOT(\x)(\states), %ymm\x
    .irp y, 5, 10, 15, 20
      vpxor SLOT(\x + \y)(\states), %ymm\x, %ymm\x
    .endr
  .endr
.endm

begin_function keccak_f1600_x4
  begin_frame STATES_BYTES
  first_parities IN
  .balign 64
1:
  round
  xchg IN, OUT
  add $32, %rax
  cmp %rdx, %rax
  jne 1b
  vzeroupper
  leave
end_function keccak_f1600_x4

/* Two sets of four take turns, so that a round starts while the one before it still ends. That is a
 * twelfth faster on Zen 5. The set that waits has its buffers in %r8 and %r9. */
#define WAITING_PARITY(x) (2 * STATES_BYTES + 32 * (x))(%rsp)

begin_function keccak_f1600_x8
  begin_frame (2 * STATES_BYTES + 32 * 5)
  lea STATES_BYTES(IN), %r8
  lea STATES_BYTES(OUT), %r9
  first_parities %r8
  .irp x, 0, 1, 2, 3, 4
    vmovdqa %ymm\x, WAITING_PARITY(\x)
  .endr
  first_parities IN
  xor %ecx, %ecx
  .balign 64
1:
  round
  .irp x, 0, 1, 2, 3, 4
    vmovdqa WAITING_PARITY(\x), %ymm5
    vmovdqa %ymm\x, WAITING_PARITY(\x)
    vmovdqa %ymm5, %ymm\x
  .endr
  xchg IN, OUT
  xchg IN, %r8
  xchg OUT, %r9
  add %rcx, %rax /* the constant moves on after every second turn */
  xor $32, %ecx
  cmp %rdx, %rax
  jne 1b
  vzeroupper
  leave
end_function keccak_f1600_x8
