/* The Cortex-M4's DSP instructions. Each takes one cycle, whatever its operands. */
#ifndef KEMBENCH_DSP_H
#define KEMBENCH_DSP_H

#include <stdint.h>

#include "compiler.h"

/* Two signed 16-bit lanes. In names of instructions, b is the bottom one and t the top one. */
typedef uint32_t __attribute__((may_alias)) pair;

#define BOTH(value) ((pair)(uint16_t)(value) * 0x10001u)

#define DSP_2(name, text)                                                                          \
  ALWAYS_INLINE uint32_t name(uint32_t a, uint32_t b)                                              \
  {                                                                                                \
    uint32_t result;                                                                               \
    __asm__(text : "=r"(result) : "r"(a), "r"(b));                                                 \
    return result;                                                                                 \
  }

#define DSP_3(name)                                                                                \
  ALWAYS_INLINE uint32_t name(uint32_t a, uint32_t b, uint32_t sum)                                \
  {                                                                                                \
    uint32_t result;                                                                               \
    __asm__(#name " %0, %1, %2, %3" : "=r"(result) : "r"(a), "r"(b), "r"(sum));                    \
    return result;                                                                                 \
  }

#define DSP_PLAIN(name) DSP_2(name, #name " %0, %1, %2")

/* clang-format off */
DSP_PLAIN(uadd16) DSP_PLAIN(usub16) DSP_PLAIN(usub8) DSP_PLAIN(ssax)
DSP_PLAIN(smulbb) DSP_PLAIN(smulbt) DSP_PLAIN(smultt) DSP_PLAIN(smultb) DSP_PLAIN(smulwb) DSP_PLAIN(smulwt)
DSP_PLAIN(smuad) DSP_PLAIN(smuadx) DSP_PLAIN(smusd)
DSP_3(smlabb) DSP_3(smlabt) DSP_3(smlatb) DSP_3(smlatt) DSP_3(smlawb) DSP_3(smlawt)
DSP_3(smlad) DSP_3(smladx) DSP_3(smlsd)

/* The bottom lane comes from a, and the top lane from b. */
DSP_2(bottom_and_top, "pkhbt %0, %1, %2")
DSP_2(bottoms, "pkhbt %0, %1, %2, lsl #16")
DSP_2(tops, "pkhtb %0, %2, %1, asr #16")
    /* clang-format on */

    /* Bytes 0 and 2, or bytes 1 and 3, as signed lanes. */
    ALWAYS_INLINE pair even_bytes(uint32_t a)
{
  __asm__("sxtb16 %0, %1" : "=r"(a) : "r"(a));
  return a;
}

ALWAYS_INLINE pair odd_bytes(uint32_t a)
{
  __asm__("sxtb16 %0, %1, ror #8" : "=r"(a) : "r"(a));
  return a;
}

/* The bottom lane of `a`, and as the top lane its bits from `first` on, which is a constant. */
ALWAYS_INLINE pair bottom_and_bits(uint32_t a, unsigned first)
{
#ifdef __OPTIMIZE__
  if (__builtin_constant_p(first)) {
    __asm__("pkhbt %0, %1, %1, lsl %2" : "=r"(a) : "r"(a), "i"(16 - first));
    return a;
  }
#endif
  return bottom_and_top(a, a << (16 - first));
}

/* An address that waits in an FPU register, in a loop that needs all the others. Fetching it takes
 * one cycle, and a load from the stack takes two or three. */
typedef float parked;

ALWAYS_INLINE parked park(uintptr_t value)
{
  parked place;
  __asm__("vmov %0, %1" : "=t"(place) : "r"(value));
  return place;
}

ALWAYS_INLINE uintptr_t fetch(parked place)
{
  uintptr_t value;
  __asm__ volatile("vmov %0, %1" : "=r"(value) : "t"(place));
  return value;
}

/* `sel` picks by flags that the instruction before it sets, so each such two are one statement. */

ALWAYS_INLINE pair pair_min(pair a, pair b)
{
  pair result;
  __asm__("ssub16 %0, %1, %2\n\tsel %0, %2, %1" : "=&r"(result) : "r"(a), "r"(b));
  return result;
}

/* |a - b|. In: that is below 2^15 */
ALWAYS_INLINE pair pair_distance(pair a, pair b)
{
  pair backwards;
  __asm__("ssub16 %1, %2, %0\n\tssub16 %0, %0, %2\n\tsel %0, %0, %1"
          : "+&r"(a), "=&r"(backwards)
          : "r"(b));
  return a;
}

/* In: a > -2^15 */
ALWAYS_INLINE pair pair_abs(pair a)
{
  pair result;
  __asm__("ssub16 %0, %2, %1\n\tsel %0, %0, %1" : "=&r"(result) : "r"(a), "r"(0));
  return result;
}

/* 1 in each lane that is negative, otherwise 0. */
ALWAYS_INLINE pair pair_is_negative(pair a)
{
  return a >> 15 & BOTH(1);
}

#endif
