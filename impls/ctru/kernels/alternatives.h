/* The methods of Zheng et al.'s AVX2 paper, for comparison. The KEM uses none of them.
 * They work modulo Q, and keep the contracts of poly_invert() and poly_multiply(). */
#ifndef CTRU_ALTERNATIVES_H
#define CTRU_ALTERNATIVES_H

#include "poly.h"

#define MONTGOMERY_FORM(value) (((value) * 65536 + Q / 2) % Q - Q / 2)

/* Bernstein and Yang's divsteps, and one power for each group. */
uint32_t poly_invert_divsteps(poly *a);

/* Each product has a reduction of its own: D (D + 1) / 2 of them, or D^2. */
void poly_multiply_karatsuba(poly *product, const poly *a, const poly *b);
void poly_multiply_schoolbook(poly *product, const poly *a, const poly *b);

#if N == 512
/* Cramer's rule, and one power for each group. */
uint32_t poly_invert_cramer(poly *a);
#endif

#if N == 768
/* A radix-3 layer splits each block into three of degree 2. In each group, vectors 2k and 2k + 1
 * then hold the coefficients of the k-th, with a block to a lane. */

/* In:  |a| <= b, where b <= BOUND_NTT
 * Out: |a| <= b + 2 BOUND_REDUCED */
void quadratics_from_residues(poly *a);

/* In:  |a| <= BOUND_QUADRATIC_PRODUCT
 * Out: |a| <= BOUND_REDUCED */
void residues_from_quadratics(poly *a);

/* In:  |a| <= BOUND_FIELD + 2 BOUND_REDUCED, |b| <= BOUND_NTT + 2 BOUND_REDUCED
 * Out: |product| <= BOUND_QUADRATIC_PRODUCT */
void quadratics_multiply(poly *product, const poly *a, const poly *b);

/* Cramer's rule, and three powers for each group.
 * In:  any a
 * Out: |a| <= BOUND_REDUCED */
uint32_t quadratics_invert_cramer(poly *a);

/* Lane i is the root, in Montgomery form, of the k-th factor x^2 - root of the group's block i. */
vec quadratic_root(int group, int k);
#endif

#endif
