/* Hints for gcc and clang. */
#ifndef KEMBENCH_COMPILER_H
#define KEMBENCH_COMPILER_H

/* For helpers whose sizes and indices must become constants in the caller, at -Os too. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Unroll the next loop completely, so that the arrays it indexes can live in registers. */
#if defined(__clang__)
#define UNROLL _Pragma("clang loop unroll(full)")
/* A helper's loop has no constant length until it is inlined, and at -O1 perhaps not then. */
#pragma clang diagnostic ignored "-Wpass-failed"
#elif defined(__OPTIMIZE__)
#define UNROLL _Pragma("GCC unroll 32")
#else
#define UNROLL
#endif

#endif
