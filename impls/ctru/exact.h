#ifndef CTRU_EXACT_H
#define CTRU_EXACT_H

#include "poly.h"

/* c = c (2 half_f + 1) modulo Q2 (PKE.Dec 1). It overwrites half_f.
 * In:  0 <= c < Q2, |half_f| <= BOUND_SMALL. The result is right if |half_f| <= ETA, as in any key
 *      that pke_keygen() makes.
 * Out: any representative */
void poly_multiply_exact(poly *c, poly *half_f);

/* The residues of half_f modulo both primes, for many products.
 * They are at most BOUND_NTT. */
typedef struct {
  poly mod_q, mod_p;
} exact_factor;

/* `half_f` may be the factor's `mod_p`. */
void exact_factor_of(exact_factor *f, const poly *half_f);

/* As poly_multiply_exact(). */
void poly_multiply_by_factor(poly *c, const exact_factor *f);

#endif
