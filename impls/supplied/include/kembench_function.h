/* The table of kembench_kernel.h for one function of a user's.
 *
 * A job declares the function, defines these, and then includes this file:
 *   KEMBENCH_FUNCTION, _NAME        the function, and its name as a string
 *   KEMBENCH_BYTES                  the size of `kembench_work`, which holds all arguments
 *   KEMBENCH_TYPES, _ARGUMENTS      the arguments' types, and their places in `kembench_work`
 *   KEMBENCH_RESULT_TYPE, _RESULT   the same for its result, if it has one
 *
 * Every name has a prefix, since the user's file comes first, with all its macros. */
#ifndef KEMBENCH_FUNCTION_H
#define KEMBENCH_FUNCTION_H

#include "kembench_kernel.h"

#ifdef KEMBENCH_RESULT
#define KEMBENCH_RETURN return
#else
#define KEMBENCH_RETURN
#define KEMBENCH_RESULT_TYPE void
#endif

#pragma GCC optimize("O2") /* so that the call is a jump, and takes no stack of its own */
typedef KEMBENCH_RESULT_TYPE (*kembench_type)(KEMBENCH_TYPES);
/* The compiler cannot look through this, so it neither inlines nor specialises the function. */
static const volatile kembench_type kembench_function = (kembench_type)KEMBENCH_FUNCTION;

static KEMBENCH_RESULT_TYPE kembench_run(uint8_t *kembench_work)
{
#ifdef __thumb__ /* assembly may not say that its function is Thumb code */
  KEMBENCH_RETURN((kembench_type)((uintptr_t)kembench_function | 1))(KEMBENCH_ARGUMENTS);
#else
  KEMBENCH_RETURN kembench_function(KEMBENCH_ARGUMENTS);
#endif
}

static void kembench_copy(void *kembench_to, const void *kembench_from)
{
  for (size_t kembench_i = 0; kembench_i < KEMBENCH_BYTES / 8; kembench_i++) {
    ((volatile uint64_t *)kembench_to)[kembench_i] = ((const uint64_t *)kembench_from)[kembench_i];
  }
}

static _Alignas(64) uint64_t kembench_kept[KEMBENCH_BYTES / 8];

static void kembench_load(void *kembench_work, const uint8_t *kembench_input)
{
  kembench_copy(kembench_work, kembench_input);
#ifdef KEMBENCH_RESULT
  kembench_copy(kembench_kept, kembench_input);
#endif
}

static void kembench_store(uint8_t *kembench_work, void *kembench_done)
{
  kembench_copy(kembench_work, kembench_done);
#ifdef KEMBENCH_RESULT /* the timed call drops it, so the function is called again */
  *KEMBENCH_RESULT = kembench_run((uint8_t *)kembench_kept);
#endif
}

static const char kembench_name[] = KEMBENCH_NAME;
const kembench_kernel kembench_kernels[] = {
    {kembench_name, KEMBENCH_BYTES, KEMBENCH_BYTES, kembench_load, (void (*)(void *))kembench_run,
     kembench_store},
    {0},
};

#endif
