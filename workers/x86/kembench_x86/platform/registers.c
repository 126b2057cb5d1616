/* Shows code that keeps a value across a call in a register that the callee may overwrite. */
#include "platform.h"

int platform_spoil_registers(void)
{
  static const uint32_t junk = 0xDEADBEEF;
  /* This file is compiled without AVX-512, so the compiler keeps nothing in its registers. */
  if (__builtin_cpu_supports("avx512f")) {
    __asm__ volatile(".irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
                     "  vpbroadcastd %0, %%zmm\\n\n"
                     ".endr\n"
                     ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
                     "  kmovw %0, %%k\\n\n"
                     ".endr"
                     :
                     : "m"(junk));
  }
  if (__builtin_cpu_supports("avx")) {
    __asm__ volatile("vzeroupper");
  }
  /* Nothing follows that could use these. */
  __asm__ volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
                   "  movq %0, %%xmm\\n\n"
                   "  punpcklqdq %%xmm\\n, %%xmm\\n\n"
                   ".endr\n"
                   ".irp r, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
                   "  mov %0, %%\\r\n"
                   ".endr"
                   :
                   : "a"(junk * 0x100000001u)
                   : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
  return 0;
}
