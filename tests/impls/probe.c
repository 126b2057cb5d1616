/* Kernels for the tests alone. They take raw 16-bit values, so they can reach each bound. */
#include "alternatives.h"
#include "e8.h"
#include "exact.h"
#include "invert.h"
#include "kembench_kernel.h"
#include "layout.h"
#include "pke.h"
#include "rounding.h"

typedef struct {
  poly a, b;
  uint8_t codewords[CODEWORD_BYTES];
  int16_t option; /* in: which prime; out: whether there was an inverse */
} probe;

#define PROBE_BYTES (offsetof(probe, option) + sizeof(int16_t))

static void load(void *work, const uint8_t *input)
{
  memcpy(work, input, PROBE_BYTES);
}

static void store(uint8_t *output, void *work)
{
  memcpy(output, work, PROBE_BYTES);
}

/* From residues block by block to the back end's order, or back. */
static poly *reorder(poly *a, int back)
{
  for (int g = 0; g < GROUPS; g++) {
    vec *const group = &a->v[D * g], block[D];
    int16_t by_block[LANES][D], by_lane[D][LANES];
    blocks_from_residues(block, group);
    memcpy(by_lane, block, sizeof block);
    memcpy(by_block, group, sizeof block);
    for (int lane = 0; lane < LANES; lane++) {
      for (int i = 0; i < D; i++) {
        by_block[lane][i] = by_lane[i][lane] = back ? by_lane[i][lane] : by_block[lane][i];
      }
    }
    memcpy(block, by_lane, sizeof block);
    residues_from_blocks(group, block);
    if (back) {
      memcpy(group, by_block, sizeof block);
    }
  }
  return a;
}

static uint8_t keys[PUBLIC_KEY_BYTES + PACKED_SECRET_BYTES];

#define IN(a) reorder(a, 0)
#define OUT(a) reorder(a, 1)
#define FIELD (w->option ? &prime_1153 : &prime_q)

#define COMMON_PROBES(X)                                                                           \
  X(ntt_small, poly_ntt_small(a, a, FIELD), OUT(a))                                                \
  X(ntt_wide, poly_ntt_wide(a, a, FIELD), OUT(a))                                                  \
  X(intt, poly_intt(IN(a), FIELD->r_squared, FIELD))                                               \
  X(multiply, poly_multiply(a, IN(a), IN(b), FIELD), OUT(a))                                       \
  X(multiply_karatsuba, poly_multiply_karatsuba(a, IN(a), IN(b)), OUT(a))                          \
  X(multiply_schoolbook, poly_multiply_schoolbook(a, IN(a), IN(b)), OUT(a))                        \
  X(invert, w->option = (int16_t)poly_invert(IN(a)), OUT(a))                                       \
  X(invert_divsteps, w->option = (int16_t)poly_invert_divsteps(IN(a)), OUT(a))                     \
  X(round, poly_round(a, b, w->codewords))                                                         \
  X(exact, poly_multiply_exact(a, b))                                                              \
  X(decode, e8_decode(w->codewords, a))                                                            \
  X(encode, e8_encode(w->codewords, (uint8_t *)a))                                                 \
  X(pack_public, poly_pack_public((uint8_t *)b, IN(a)))                                            \
  X(keygen, w->option = (int16_t)pke_keygen(keys, keys + PUBLIC_KEY_BYTES, work))

#if N == 512
#define PROBES(X)                                                                                  \
  COMMON_PROBES(X)                                                                                 \
  X(invert_cramer, w->option = (int16_t)poly_invert_cramer(IN(a)), OUT(a))
#elif N == 768
#define PROBES(X)                                                                                  \
  COMMON_PROBES(X)                                                                                 \
  X(invert_cramer, quadratics_from_residues(IN(a)),                                                \
    w->option = (int16_t)quadratics_invert_cramer(a), residues_from_quadratics(a), OUT(a))         \
  X(multiply_mixed_radix, quadratics_from_residues(IN(a)), quadratics_from_residues(IN(b)),        \
    quadratics_multiply(a, a, b), residues_from_quadratics(a), OUT(a))
#else
#define PROBES COMMON_PROBES
#endif

#define DEFINE(name, ...)                                                                          \
  static void run_##name(void *work)                                                               \
  {                                                                                                \
    probe *const w = work;                                                                         \
    poly *const a = &w->a, *const b = &w->b;                                                       \
    (void)a, (void)b, __VA_ARGS__;                                                                 \
  }
PROBES(DEFINE)

#define ENTRY(name, ...) {#name, PROBE_BYTES, PROBE_BYTES, load, run_##name, store},
const kembench_kernel kembench_kernels[] = {PROBES(ENTRY){0}};
