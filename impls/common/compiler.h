/* Hints for gcc and clang. */
#ifndef KEMBENCH_COMPILER_H
#define KEMBENCH_COMPILER_H

/* For helpers whose sizes and indices must become constants in the caller, at -Os too. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

#define NEVER_INLINE __attribute__((noinline))

/* What the widest load of a polynomial needs. */
#ifdef __x86_64__
#define POLY_ALIGNMENT 64
#else
#define POLY_ALIGNMENT 4
#endif

/* Unroll the next loop completely, so that the arrays it indexes can live in registers.
 * Unroll by four a loop whose body is so short that counting would cost as much. */
#if defined(__clang__)
#define UNROLL _Pragma("clang loop unroll(full)")
#define UNROLL_BY_FOUR _Pragma("clang loop unroll_count(4)")
/* A helper's loop has no constant length until it is inlined, and at -O1 perhaps not then. */
#pragma clang diagnostic ignored "-Wpass-failed"
#elif defined(__OPTIMIZE__)
#define UNROLL _Pragma("GCC unroll 32")
#define UNROLL_BY_FOUR _Pragma("GCC unroll 4")
#else
#define UNROLL
#define UNROLL_BY_FOUR
#endif

#endif
