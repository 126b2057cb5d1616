#ifndef KEMBENCH_COPY_H
#define KEMBENCH_COPY_H

#include <string.h>

#include "vector.h"

/* memcpy() of a vector or more, with no call. The last vector may overlap the one before. */
ALWAYS_INLINE void copy_vectors(void *to, const void *from, size_t length)
{
  const size_t last = length - sizeof(vec);
  vec v;
  UNROLL_BY_FOUR
  for (size_t at = 0; at < last; at += sizeof v) {
    memcpy(&v, (const char *)from + at, sizeof v);
    __asm__("" : VEC_OPERAND(v)); /* or the compiler would make the loop a call */
    memcpy((char *)to + at, &v, sizeof v);
  }
  memcpy((char *)to + last, (const char *)from + last, sizeof v);
}

#endif
