/* The permutations as kernels, for the table of a scheme that hashes with them. */
#ifndef KEMBENCH_KECCAK_KERNELS_H
#define KEMBENCH_KECCAK_KERNELS_H

#include "bytes.h"
#include "keccak.h"
#include "kembench_kernel.h"

#define KECCAK_BYTES (8 * KECCAK_WORDS)

/* Defines NAME_load() and NAME_store() for that many states. */
#define KECCAK_CONVERSIONS(name, states)                                                           \
  static void name##_load(void *work, const uint8_t *input)                                        \
  {                                                                                                \
    for (int i = 0; i < (states) * KECCAK_WORDS; i++) {                                            \
      ((uint64_t *)work)[i] = keccak_word_of_lane(load_le(input + 8 * i, 8));                      \
    }                                                                                              \
  }                                                                                                \
  static void name##_store(uint8_t *output, void *work)                                            \
  {                                                                                                \
    for (int i = 0; i < (states) * KECCAK_WORDS; i++) {                                            \
      store_le(output + 8 * i, keccak_lane_of_word(((uint64_t *)work)[i]), 8);                     \
    }                                                                                              \
  }

#define KECCAK_KERNEL(name, states)                                                                \
  {#name, (states) * KECCAK_BYTES, (states) * KECCAK_BYTES, name##_load, name##_run, name##_store}

KECCAK_CONVERSIONS(keccak, 1)

static void keccak_run(void *work)
{
  keccak_f1600(work);
}

#ifdef KECCAK_X2
KECCAK_CONVERSIONS(keccak_x2, 2)

static void keccak_x2_run(void *work)
{
  keccak_f1600_x2(work, (uint64_t *)work + KECCAK_WORDS);
}

#define KECCAK_KERNELS KECCAK_KERNEL(keccak, 1), KECCAK_KERNEL(keccak_x2, 2)
#else
#define KECCAK_KERNELS KECCAK_KERNEL(keccak, 1)
#endif

#endif
