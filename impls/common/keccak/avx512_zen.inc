/* A round of Keccak-f[1600] for AMD's cores, in the macros of avx512.inc.
 *
 * On Zen 5 a vector instruction takes two cycles, three operands cost more to read than two, and a
 * copy is free. So order matters more than number. This order, its operands and its registers were
 * found by simulated annealing, with each candidate timed on that core. Any change needs timing.
 *
 * The comments name each result. C is a column's parity, or a part of it, and D is what theta adds
 * to a column. T, B and A are a lane after theta, after rho and pi, and after chi. A round starts
 * and ends with the lanes in registers 0 to 24, and their parities in 25 to 29. */

/* a ^ (~b & c), with its operands in each order. The first is the one that is overwritten. */
.macro chi_abc operands:vararg
  ternary CHI, \operands
.endm

.macro chi_bca operands:vararg
  ternary 0xA6, \operands
.endm

.macro chi_cab operands:vararg
  ternary 0x9C, \operands
.endm

.macro copies to, from, rest:vararg
  copy \to, \from
  .ifnb \rest
    copies \rest
  .endif
.endm

.macro zen_round
  rotate 31, 29, 1         /* D3 */
  rotate 30, 26, 1         /* D0 */
  xor2 30, 30, 29          /* D0 */
  xor3 29, 27, 18, 31      /* T18 */
  xor3 18, 27, 23, 31      /* T23 */
  xor3 13, 13, 31, 27      /* T13 */
  rotate 23, 27, 1         /* D1 */
  xor3 3, 3, 31, 27        /* T3 */
  xor3 8, 8, 31, 27        /* T8 */
  rotate 31, 25, 1         /* D4 */
  rotate 27, 3, 28         /* B5 */
  rotate 3, 29, 21         /* B3 */
  xor3 6, 6, 23, 25        /* T6 */
  rotate 29, 6, 44         /* B1 */
  rotate 6, 28, 1          /* D2 */
  xor2 31, 31, 28          /* D4 */
  xor3 28, 6, 26, 12       /* T12 */
  xor2 10, 10, 30          /* T10 */
  xor3 12, 26, 7, 6        /* T7 */
  xor2 24, 24, 31          /* T24 */
  rotate 12, 12, 6         /* B11 */
  rotate 18, 18, 56        /* B19 */
  xor3 7, 26, 22, 6        /* T22 */
  xor2 9, 9, 31            /* T9 */
  xor3 22, 25, 1, 23       /* T1 */
  rotate 28, 28, 43        /* B2 */
  rotate 24, 24, 14        /* B4 */
  xor3 1, 23, 25, 21       /* T21 */
  rotate 21, 8, 55         /* B21 */
  xor2 0, 0, 30            /* T0 */
  rotate 9, 9, 20          /* B6 */
  xor2 20, 20, 30          /* T20 */
  rotate 8, 7, 61          /* B9 */
  xor2 5, 5, 30            /* T5 */
  rotate 13, 13, 25        /* B12 */
  xor2 4, 4, 31            /* T4 */
  xor3 17, 17, 6, 26       /* T17 */
  rotate 7, 10, 3          /* B7 */
  rotate 10, 4, 27         /* B15 */
  rotate 22, 22, 1         /* B10 */
  chi_bca 4, 28, 3, 29     /* A1 */
  xor2 19, 19, 31          /* T19 */
  xor3 16, 16, 23, 25      /* T16 */
  rotate 19, 19, 8         /* B13 */
  xor2 15, 15, 30          /* T15 */
  rotate 30, 20, 18        /* B14 */
  xor3 2, 2, 6, 26         /* T2 */
  rotate 26, 16, 45        /* B8 */
  rotate 16, 5, 36         /* B16 */
  chi_cab 20, 28, 0, 4     /* A0 */
  rotate 17, 17, 15        /* B18 */
  rotate 6, 1, 2           /* B24 */
  chi_abc 5, 19, 30, 22    /* A13 */
  xor3 25, 25, 11, 23      /* T11 */
  chi_bca 23, 24, 0, 3     /* A3 */
  chi_abc 11, 22, 12, 13   /* A10 */
  rotate 25, 25, 10        /* B17 */
  chi_abc 3, 30, 22, 12    /* A14 */
  rotate 22, 15, 41        /* B23 */
  chi_abc 15, 24, 0, 29    /* A4 */
  rotate 29, 2, 62         /* B20 */
  chi_abc 2, 16, 25, 17    /* A16 */
  chi_cab 1, 16, 18, 10    /* A19 */
  chi_cab 0, 19, 12, 13    /* A11 */
  xor2 14, 14, 31          /* T14 */
  chi_abc 31, 25, 17, 18   /* A17 */
  chi_cab 18, 26, 9, 7     /* A6 */
  chi_cab 9, 9, 8, 27      /* A9 */
  chi_cab 12, 8, 7, 26     /* A7 */
  rotate 14, 14, 39        /* B22 */
  chi_bca 19, 19, 30, 13   /* A12 */
  chi_bca 30, 23, 24, 28   /* A2 */
  chi_abc 28, 10, 16, 25   /* A15 */
  chi_bca 25, 1, 10, 17    /* A18 */
  chi_bca 24, 29, 21, 6    /* A24 */
  iota 20, 20              /* A0 */
  chi_abc 17, 29, 21, 14   /* A20 */
  chi_cab 16, 22, 21, 14   /* A21 */
  xor3 21, 24, 15, 1       /* C4 */
  chi_bca 13, 18, 7, 27    /* A5 */
  chi_abc 14, 14, 22, 6    /* A22 */
  chi_abc 22, 22, 6, 29    /* A23 */
  xor3 29, 19, 12, 30      /* C2 */
  chi_abc 26, 26, 8, 27    /* A8 */
  xor3 27, 2, 4, 18        /* C1 */
  xor3 10, 25, 5, 23       /* C3 */
  xor3 21, 21, 9, 3        /* C4 */
  xor3 8, 17, 11, 20       /* C0 */
  xor3 7, 13, 28, 8        /* C0 */
  xor3 27, 27, 0, 16       /* C1 */
  xor3 29, 29, 31, 14      /* C2 */
  xor3 10, 10, 22, 26      /* C3 */
  copies 6, 18, 8, 26, 18, 25, 25, 7, 26, 27, 27, 29, 29, 21, 7, 12, 12, 19, 19, 1
  copies 21, 16, 1, 4, 4, 15, 15, 28, 16, 2, 28, 10, 2, 30, 10, 11, 11, 0, 0, 20
  copies 20, 17, 17, 31, 31, 23, 23, 22, 22, 14, 14, 3, 3, 31, 31, 13, 13, 5, 5, 31
.endm
