/* The kernels that impl.toml declares. */
#include "keccak/kernels.h"
#include "alternatives.h"
#include "e8.h"
#include "exact.h"
#include "field.h"
#include "invert.h"
#include "operands.h"

#define KERNEL(name, load, store, output_bytes)                                                    \
  {#name, INPUT_BYTES, output_bytes, load, run_##name, store}

/* Define run_NAME(), in which `w` points to the operands. */
#define RUN(name, ...)                                                                             \
  static void run_##name(void *work)                                                               \
  {                                                                                                \
    operands *const w = work;                                                                      \
    __VA_ARGS__;                                                                                   \
  }

RUN(sample, poly_sample(&w->result, w->bytes + PUBLIC_KEY_BYTES))
RUN(ntt, poly_ntt_small(&w->result, &w->b, &prime_q))
RUN(intt, poly_intt(&w->result, MONTGOMERY_FORM(1), &prime_q))
RUN(multiply, poly_multiply(&w->result, &w->a, &w->b, &prime_q))
RUN(multiply_karatsuba, poly_multiply_karatsuba(&w->result, &w->a, &w->b))
RUN(multiply_schoolbook, poly_multiply_schoolbook(&w->result, &w->a, &w->b))
RUN(invert, w->invertible = poly_invert(&w->result))
RUN(invert_divsteps, w->invertible = poly_invert_divsteps(&w->result))
RUN(pack, poly_pack_public(w->bytes, &w->a))
RUN(unpack, poly_unpack_public(&w->result, w->bytes))
RUN(decode, e8_decode(w->bytes, &w->a))

static void run_polymul(void *work)
{
  run_ntt(work);
  operands *const w = work;
  poly_multiply(&w->result, &w->a, &w->result, &prime_q);
  run_intt(work);
}

/* The product overwrites its operands, so the time includes two copies. */
static void run_exact_product(void *work)
{
  operands *const w = work;
  poly half_f = w->b;
  w->result = w->a;
  poly_multiply_exact(&w->result, &half_f);
}

static void store_packed(uint8_t *output, void *work)
{
  memcpy(output, ((operands *)work)->bytes, PUBLIC_KEY_BYTES);
}

static void store_message(uint8_t *output, void *work)
{
  memcpy(output, ((operands *)work)->bytes, MESSAGE_BYTES);
}

#if N == 512
RUN(invert_cramer, w->invertible = poly_invert_cramer(&w->result))
#elif N == 768
RUN(ntt_mixed_radix, run_ntt(w), quadratics_from_residues(&w->result))
RUN(intt_mixed_radix, residues_from_quadratics(&w->result), run_intt(w))
RUN(multiply_mixed_radix, quadratics_multiply(&w->result, &w->a, &w->b))
RUN(invert_cramer, w->invertible = quadratics_invert_cramer(&w->result))

static void run_polymul_mixed_radix(void *work)
{
  run_ntt_mixed_radix(work);
  operands *const w = work;
  quadratics_multiply(&w->result, &w->a, &w->result);
  run_intt_mixed_radix(work);
}

static void load_quadratic(void *work, const uint8_t *input)
{
  operands *const w = work;
  load_operands(w, input);
  quadratics_from_residues(&w->a);
  w->result = w->a;
}

static void load_quadratics(void *work, const uint8_t *input)
{
  operands *const w = work;
  load_quadratic(w, input);
  poly_ntt_small(&w->b, &w->b, &prime_q);
  quadratics_from_residues(&w->b);
}

static void store_quadratics(uint8_t *output, void *work)
{
  poly *const result = &((operands *)work)->result;
  for (int i = 0; i < VECTORS; i++) {
    result->v[i] = reduce(result->v[i], modulus_of(&prime_q));
  }
  residues_from_quadratics(result);
  store_residues(output, work);
}

static void store_quadratic_inverse(uint8_t *output, void *work)
{
  residues_from_quadratics(&((operands *)work)->result);
  store_inverse(output, work);
}
#endif

const kembench_kernel kembench_kernels[] = {
    KERNEL(sample, load_operands, store_coefficients, PUBLIC_KEY_BYTES),
    KERNEL(ntt, load_operands, store_residues, PUBLIC_KEY_BYTES),
    KERNEL(intt, load_operands, store_coefficients, PUBLIC_KEY_BYTES),
    KERNEL(multiply, load_residues, store_residues, PUBLIC_KEY_BYTES),
    KERNEL(multiply_karatsuba, load_residues, store_residues, PUBLIC_KEY_BYTES),
    KERNEL(multiply_schoolbook, load_residues, store_residues, PUBLIC_KEY_BYTES),
    KERNEL(polymul, load_operands, store_coefficients, PUBLIC_KEY_BYTES),
    KERNEL(invert, load_operands, store_inverse, PUBLIC_KEY_BYTES),
    KERNEL(invert_divsteps, load_operands, store_inverse, PUBLIC_KEY_BYTES),
    KERNEL(exact_product, load_ciphertext, store_ciphertext, CIPHERTEXT_BYTES),
    KERNEL(pack, load_operands, store_packed, PUBLIC_KEY_BYTES),
    KERNEL(unpack, load_ciphertext, store_residues, PUBLIC_KEY_BYTES),
    KERNEL(decode, load_ciphertext, store_message, MESSAGE_BYTES),
#if N == 512
    KERNEL(invert_cramer, load_operands, store_inverse, PUBLIC_KEY_BYTES),
#elif N == 768
    KERNEL(ntt_mixed_radix, load_operands, store_quadratics, PUBLIC_KEY_BYTES),
    KERNEL(intt_mixed_radix, load_quadratic, store_coefficients, PUBLIC_KEY_BYTES),
    KERNEL(multiply_mixed_radix, load_quadratics, store_quadratics, PUBLIC_KEY_BYTES),
    KERNEL(polymul_mixed_radix, load_quadratic, store_coefficients, PUBLIC_KEY_BYTES),
    KERNEL(invert_cramer, load_quadratic, store_quadratic_inverse, PUBLIC_KEY_BYTES),
#endif
    KECCAK_KERNELS,
    {0},
};
