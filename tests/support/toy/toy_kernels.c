#include "keccak/kernels.h"

/* The same permutation, at three times the cost. */
static void slow_run(void *work)
{
  keccak_f1600(work);
  keccak_f1600((uint64_t *)work + KECCAK_WORDS);
  keccak_f1600((uint64_t *)work + KECCAK_WORDS);
#ifdef WRONG_KERNEL
  *(uint8_t *)work ^= 1;
#endif
}

const kembench_kernel kembench_kernels[] = {
    KECCAK_KERNELS,
#ifndef MISSING_KERNEL
    {"slow", KECCAK_BYTES, KECCAK_BYTES, keccak_load, slow_run, keccak_store},
#endif
    {0},
};
