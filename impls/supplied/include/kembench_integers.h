/* SUPERCOP's integer types, with the constant-time functions that code most often calls.
 * A mask is all ones or 0. A count of bits is taken modulo the type's width. */
#ifndef KEMBENCH_INTEGERS_H
#define KEMBENCH_INTEGERS_H

#include <stdint.h>

static inline uint64_t kembench_mask_of_top_bit(uint64_t x)
{
  uint32_t bit = (uint32_t)(x >> 63);
  __asm__("" : "+r"(bit));
  return 0 - (uint64_t)bit;
}

#define KEMBENCH_TEST(type, name, parameters, top_bit)                                             \
  static inline type type##_##name##_mask parameters                                               \
  {                                                                                                \
    return (type)kembench_mask_of_top_bit(top_bit);                                                \
  }                                                                                                \
  static inline type type##_##name##_01 parameters                                                 \
  {                                                                                                \
    return (type)(kembench_mask_of_top_bit(top_bit) & 1);                                          \
  }

#define KEMBENCH_NONZERO(x) ((uint64_t)(x) | (0 - (uint64_t)(x)))
/* The borrow of x - y, for widened operands. `bias` makes a signed order an unsigned one. */
#define KEMBENCH_BORROW(x, y) ((~(x) & (y)) | ((~(x) | (y)) & ((x) - (y))))
#define KEMBENCH_SMALLER(x, y, bias) KEMBENCH_BORROW((uint64_t)(x) ^ bias, (uint64_t)(y) ^ bias)

#define KEMBENCH_INTEGER(type, standard, bias)                                                     \
  typedef standard type;                                                                           \
  KEMBENCH_TEST(type, topbit, (type x), (uint64_t)x << (64 - 8 * sizeof x))                        \
  KEMBENCH_TEST(type, bottombit, (type x), (uint64_t)x << 63)                                      \
  KEMBENCH_TEST(type, bitmod, (type x, type s), (uint64_t)x >> (s & (8 * sizeof x - 1)) << 63)     \
  static inline type type##_shlmod(type x, type s)                                                 \
  {                                                                                                \
    return (type)((uint64_t)x << (s & (8 * sizeof x - 1)));                                        \
  }                                                                                                \
  static inline type type##_shrmod(type x, type s)                                                 \
  {                                                                                                \
    return (type)(x >> (s & (8 * sizeof x - 1)));                                                  \
  }                                                                                                \
  KEMBENCH_TEST(type, negative, (type x), KEMBENCH_SMALLER(x, 0, bias))                            \
  KEMBENCH_TEST(type, positive, (type x), KEMBENCH_SMALLER(0, x, bias))                            \
  KEMBENCH_TEST(type, nonzero, (type x), KEMBENCH_NONZERO(x))                                      \
  KEMBENCH_TEST(type, zero, (type x), ~KEMBENCH_NONZERO(x))                                        \
  KEMBENCH_TEST(type, unequal, (type x, type y), KEMBENCH_NONZERO(x ^ y))                          \
  KEMBENCH_TEST(type, equal, (type x, type y), ~KEMBENCH_NONZERO(x ^ y))                           \
  KEMBENCH_TEST(type, smaller, (type x, type y), KEMBENCH_SMALLER(x, y, bias))                     \
  KEMBENCH_TEST(type, leq, (type x, type y), ~KEMBENCH_SMALLER(y, x, bias))                        \
  static inline void type##_minmax(type *low, type *high)                                          \
  {                                                                                                \
    const type difference = (type)((*low ^ *high) & type##_smaller_mask(*high, *low));             \
    *low = (type)(*low ^ difference);                                                              \
    *high = (type)(*high ^ difference);                                                            \
  }                                                                                                \
  static inline type type##_min(type x, type y)                                                    \
  {                                                                                                \
    type##_minmax(&x, &y);                                                                         \
    return x;                                                                                      \
  }                                                                                                \
  static inline type type##_max(type x, type y)                                                    \
  {                                                                                                \
    type##_minmax(&x, &y);                                                                         \
    return y;                                                                                      \
  }

#define KEMBENCH_INTEGERS(bits)                                                                    \
  KEMBENCH_INTEGER(crypto_int##bits, int##bits##_t, ((uint64_t)1 << 63))                           \
  KEMBENCH_INTEGER(crypto_uint##bits, uint##bits##_t, 0)

KEMBENCH_INTEGERS(8)
KEMBENCH_INTEGERS(16)
KEMBENCH_INTEGERS(32)
KEMBENCH_INTEGERS(64)

#endif
