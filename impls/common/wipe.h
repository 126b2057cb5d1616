/* Clears what a call has left in the stack and in the vector registers. */
#ifndef KEMBENCH_WIPE_H
#define KEMBENCH_WIPE_H

#include "ct.h"

/* What is wiped beyond a scheme's own figure. Compilers for large processors differ much in what
 * they spill. Without optimisation, every value of every inlined function has a slot of its own. */
#if defined(__thumb2__) && defined(__OPTIMIZE__) && defined(KEMBENCH_CHANGED_SET)
#define SPARE_STACK 128 /* the figures are for the built-in sets, and others spill differently */
#elif defined(__thumb2__) && defined(__OPTIMIZE__)
#define SPARE_STACK 16
#elif defined(__thumb2__) || defined(__OPTIMIZE__)
#define SPARE_STACK 2048
#elif defined(__AVX2__)
#define SPARE_STACK (96 << 10)
#else
#define SPARE_STACK (12 << 10)
#endif

#if defined(__thumb2__) && defined(__ARM_FP)

/* Store zeros, 64 bytes at a time, from the FPU's registers that a call may change. The last store
 * ends at the top, and may overlap the one before. */
ALWAYS_INLINE void wipe_below(size_t bytes)
{
  uint32_t next = 0;
  __asm__ volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n\t"
                   "vmov d\\n, %1, %1\n\t"
                   ".endr\n\t"
                   "sub %1, sp, %0\n\t"
                   "sub %0, sp, #64\n\t"
                   "mov sp, %1\n"
                   "1:\n\t"
                   "vstmia %1!, {s0-s15}\n\t"
                   "cmp %1, %0\n\t"
                   "blo 1b\n\t"
                   "vstmia %0!, {s0-s15}\n\t"
                   "mov sp, %0"
                   : "+r"(bytes), "+r"(next)
                   :
                   : "d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7", "cc", "memory");
}

#else

#define ZERO_TO_15 "0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15"
#define SIXTEEN_TO_31 "16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31"
#define FOR_EACH(numbers, instruction) ".irp n, " numbers "\n\t" instruction "\n\t.endr\n\t"

/* No vector is live here, and a caller expects none to survive. So none is named as changed. */
ALWAYS_INLINE void wipe_vectors(void)
{
#ifdef __AVX512F__
  __asm__ volatile(FOR_EACH(SIXTEEN_TO_31, "vpxord %xmm\\n, %xmm\\n, %xmm\\n")
                       FOR_EACH("0, 1, 2, 3, 4, 5, 6, 7", "kxorw %k\\n, %k\\n, %k\\n"));
#endif
#ifdef __AVX__
  __asm__ volatile(FOR_EACH(ZERO_TO_15, "vpxor %xmm\\n, %xmm\\n, %xmm\\n"));
#elif defined(__x86_64__)
  __asm__ volatile(FOR_EACH(ZERO_TO_15, "pxor %xmm\\n, %xmm\\n"));
#endif
}

/* `bytes` is at least 2048. */
ALWAYS_INLINE void wipe_below(size_t bytes)
{
  __asm__ volatile("" : "+r"(bytes) : : "memory"); /* or the space could be taken before the call */
#ifdef __x86_64__ /* alloca() leaves a gap for alignment above its space */
  uintptr_t top;
  __asm__ volatile("mov %%rsp, %0" : "=r"(top), "+r"(bytes));
#endif
  uint8_t *const frames = __builtin_alloca(bytes);
#ifdef __AVX512F__ /* alloca() aligns to 16 bytes, and whole cache lines are twice as fast */
  __asm__ volatile("vpxor %%xmm0, %%xmm0, %%xmm0\n\t"
                   "vmovdqu64 %%zmm0, (%1)\n\t"
                   "vmovdqu64 %%zmm0, -64(%2)\n\t"
                   "lea 64(%1), %0\n\t"
                   "and $-64, %0\n"
                   "1:\n\t"
                   "vmovdqa64 %%zmm0, (%0)\n\t"
                   "add $64, %0\n\t"
                   "cmp %3, %0\n\t"
                   "jb 1b"
                   : "=&r"(bytes)
                   : "r"(frames), "r"(frames + bytes), "r"(frames + bytes - 64)
                   : "xmm0", "cc", "memory");
#else
  ct_wipe(frames, bytes);
#endif
#ifdef __x86_64__
  __asm__ volatile(FOR_EACH(ZERO_TO_15, "movq $0, -8 - 8 * \\n(%0)") : : "r"(top) : "memory");
#endif
#ifndef __AVX512F__
  /* The C library may copy through registers that this build cannot name. Give it zeros to copy. */
  copy_long(frames, frames + 1024, 1024);
#endif
  __asm__ volatile("" : : "r"(frames) : "memory");
  wipe_vectors();
}

#endif

/* Zero at least `bytes` of the stack below the caller's frame, and return `result`. */
ALWAYS_INLINE int wipe_after(int result, size_t bytes)
{
  wipe_below((bytes + SPARE_STACK + 15) & ~(size_t)15);
  return result;
}

#endif
