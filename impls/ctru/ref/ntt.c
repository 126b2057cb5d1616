#include "butterfly.h"
#include "poly.h"

ALWAYS_INLINE void transform(poly *out, const poly *in, bool small, const prime *field)
{
  const modulus m = modulus_of(field);
  for (int i = 0; i < N / 2; i++) {
    vec a = in->v[i], b = in->v[i + N / 2];
    split_ring(&a, &b, small, field, m);
    out->v[i] = a;
    out->v[i + N / 2] = b;
  }
  UNROLL
  for (int layer = 2; layer <= LAYERS; layer++) {
    const int nodes = 1 << (layer - 1), half = N >> layer;
    for (int node = 0; node < nodes; node++) {
      const factor twiddle = factor_of(field->forward[nodes + node], m);
      vec *const v = &out->v[2 * half * node];
      for (int i = 0; i < half; i++) {
        split(&v[i], &v[i + half], twiddle, m);
      }
    }
  }
  ASSERT_BOUND(out, 1, BOUND_NTT);
}

void poly_ntt_small(poly *residues, const poly *a, const prime *field)
{
  ASSERT_BOUND(a, 1, BOUND_SMALL);
  transform(residues, a, true, field);
}

void poly_ntt_wide(poly *residues, const poly *a, const prime *field)
{
  ASSERT_BOUND(a, 1, BOUND_WIDE);
  transform(residues, a, false, field);
  const modulus m = modulus_of(field);
  for (int i = 0; i < N; i++) {
    residues->v[i] = reduce(residues->v[i], m);
  }
}

void poly_intt(poly *a, int16_t scale, const prime *field)
{
  ASSERT_BOUND(a, 1, BOUND_PRODUCT);
  const modulus m = modulus_of(field);
  UNROLL
  for (int layer = LAYERS; layer >= 2; layer--) {
    const int nodes = 1 << (layer - 1), half = N >> layer;
    for (int node = 0; node < nodes; node++) {
      const factor twiddle = factor_of(field->inverse[nodes + node], m);
      vec *const v = &a->v[2 * half * node];
      for (int i = 0; i < half; i++) {
        join(&v[i], &v[i + half], twiddle, layer, m);
      }
    }
  }
  const join_factors factors = join_factors_of(scale, field, m);
  for (int i = 0; i < N / 2; i++) {
    join_ring(&a->v[i], &a->v[i + N / 2], factors, m);
  }
  ASSERT_BOUND(a, 1, BOUND_INTT);
}
