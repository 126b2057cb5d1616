/* The arithmetic of ML-KEM's tuned back ends, on coefficients that the test chooses. */
#include <string.h>

#include "kembench_kernel.h"
#include "poly.h"

typedef struct {
  poly a, b;
} probe;

static void load(void *work, const uint8_t *input)
{
  memcpy(work, input, sizeof(probe));
}

static void store(uint8_t *output, void *work)
{
  memcpy(output, work, sizeof(poly));
}

#ifdef __thumb2__
#define A ((pair *)&((probe *)work)->a)
#define B ((pair *)&((probe *)work)->b)

static void multiply(void *work)
{
  pair sum[PAIRS] = {0};
  for (int k = 0; k < K; k++) {
    add_product(&(product){sum, B, MINUS_RADIX}, A, 0, PAIRS);
  }
  poly_inverse_ntt(sum);
  memcpy(A, sum, sizeof sum);
}

static void compress_u(void *work)
{
  compress_runs(work, A, B, RUNS, DU);
}
#else
#define A (&((probe *)work)->a)
#define B (&((probe *)work)->b)

static void multiply(void *work)
{
  poly left[K];
  column right;
  for (int k = 0; k < K; k++) {
    left[k] = *A;
    column_set(&right, k, B);
  }
  poly_inner_product(A, left, &right);
  poly_inverse_ntt(A);
}

static void compress_u(void *work)
{
  const poly a = *A;
  poly_encode_u(work, &a, B);
}

/* The bytes lie as close after the result as poly.h allows. */
static void uniform(void *work)
{
  uint8_t *const bytes = (uint8_t *)work + SAMPLING_GAP;
  memmove(bytes, work, ENTRY_ROOM);
  poly_uniform(A, bytes);
}
#endif

static void forward(void *work)
{
  poly_ntt(A);
}

static void backward(void *work)
{
  poly_inverse_ntt(A);
}

#define KERNEL(name) {#name, sizeof(probe), sizeof(poly), load, name, store}

const kembench_kernel kembench_kernels[] = {
    KERNEL(forward),
    KERNEL(backward),
    KERNEL(multiply),
    KERNEL(compress_u),
#ifndef __thumb2__
    KERNEL(uniform),
#endif
    {0},
};
