/* One Keccak-f[1600] permutation on a CPU with AVX-512VL, by the back end that is faster there.
 *
 * On Skylake the vector code takes two thirds of the time of the BMI code. On Zen 5 the BMI code
 * wins. The choice depends on the CPU's vendor alone. */
#include "x86.inc"

#define GENU 0x756E6547 /* the start of "GenuineIntel" */

/* 1 on Intel, -1 elsewhere. It is kept, because cpuid leaves a virtual machine. */
.lcomm vendor, 1

begin_function keccak_f1600
  mov %rdi, %rsi /* both lanes take the same state */
  cmpb $0, vendor(%rip)
  jg keccak_f1600_lanes
  jl keccak_f1600_bmi

  push %rbx
  xor %eax, %eax
  cpuid
  cmp $(GENU), %ebx
  pop %rbx
  sete %al
  lea -1(%rax, %rax), %eax
  mov %al, vendor(%rip)
  cmpb $0, %al
  jg keccak_f1600_lanes
  jmp keccak_f1600_bmi
.size keccak_f1600, . - keccak_f1600
