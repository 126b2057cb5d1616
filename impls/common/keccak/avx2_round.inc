/* A round of four Keccak-f[1600] permutations, with AVX2. A register holds one lane of each state.
 * It reads the states at IN, writes those at OUT, and takes its constant from (%rax).
 *
 * Intel's cores are limited by their ports, whatever the order. On Zen 5 a vector instruction takes
 * two cycles, so the order matters. This one was found by simulated annealing, with each candidate
 * timed on that core. Any change needs timing.
 *
 * The comments name each result. C is a column's parity, or a part of it, and D is what theta adds
 * to a column. T, B and A are a lane after theta, after rho and pi, and after chi. A round starts
 * and ends with the parities in registers 0 to 4. */

/* The bias shortens most offsets. */
#define SLOT(index) (32 * (index) - 128)
#define IN %rdi
#define OUT %rsi

/* These take the numbers of registers, with the result first. */
.macro binary name, instruction
  .macro \name result, a, b
    \instruction %ymm\b, %ymm\a, %ymm\result
  .endm
.endm
binary xor2, vpxor
binary or2, vpor
binary add2, vpaddq
binary and_not, vpandn

.macro left result, a, bits
  vpsllq $(\bits), %ymm\a, %ymm\result
.endm

.macro right result, a, bits
  vpsrlq $(\bits), %ymm\a, %ymm\result
.endm

.macro turn result, a, bits
  vpshufb .Lrotate_\bits(%rip), %ymm\a, %ymm\result
.endm

.macro copy result, a
  vmovdqa %ymm\a, %ymm\result
.endm

.macro theta result, d, lane
  vpxor SLOT(\lane)(IN), %ymm\d, %ymm\result
.endm

.macro iota result, a
  vpxor (%rax), %ymm\a, %ymm\result
.endm

.macro keep a, lane
  vmovdqa %ymm\a, SLOT(\lane)(OUT)
.endm

.macro round
  add2 15, 3, 3            /* D2 */
  right 14, 0, 63          /* D4 */
  add2 13, 1, 1            /* D0 */
  xor2 14, 14, 3           /* D4 */
  right 12, 1, 63          /* D0 */
  add2 11, 0, 0            /* D4 */
  xor2 14, 14, 11          /* D4 */
  right 11, 2, 63          /* D1 */
  add2 10, 2, 2            /* D1 */
  xor2 11, 10, 11          /* D1 */
  xor2 11, 11, 0           /* D1 */
  xor2 15, 15, 1           /* D2 */
  right 10, 3, 63          /* D2 */
  theta 9, 14, 24          /* T24 */
  theta 8, 11, 6           /* T6 */
  theta 7, 11, 16          /* T16 */
  xor2 15, 15, 10          /* D2 */
  add2 10, 4, 4            /* D3 */
  right 6, 8, 20           /* B1 */
  right 5, 4, 63           /* D3 */
  xor2 10, 10, 2           /* D3 */
  xor2 13, 13, 4           /* D0 */
  left 4, 9, 14            /* B4 */
  left 8, 8, 44            /* B1 */
  left 3, 7, 45            /* B8 */
  xor2 10, 10, 5           /* D3 */
  right 9, 9, 50           /* B4 */
  theta 5, 10, 18          /* T18 */
  left 2, 5, 21            /* B3 */
  xor2 13, 13, 12          /* D0 */
  theta 12, 15, 12         /* T12 */
  right 5, 5, 43           /* B3 */
  or2 8, 8, 6              /* B1 */
  left 6, 12, 43           /* B2 */
  right 12, 12, 21         /* B2 */
  theta 1, 13, 10          /* T10 */
  or2 12, 6, 12            /* B2 */
  or2 6, 2, 5              /* B3 */
  or2 9, 4, 9              /* B4 */
  right 7, 7, 19           /* B8 */
  or2 7, 3, 7              /* B8 */
  and_not 5, 8, 12         /* A0 */
  left 4, 1, 3             /* B7 */
  and_not 3, 6, 9          /* A2 */
  theta 2, 13, 0           /* T0 */
  and_not 0, 2, 8          /* A4 */
  xor2 5, 5, 2             /* A0 */
  right 1, 1, 61           /* B7 */
  or2 4, 4, 1              /* B7 */
  and_not 1, 12, 6         /* A1 */
  xor2 8, 1, 8             /* A1 */
  xor2 1, 0, 9             /* A4 */
  theta 0, 14, 9           /* T9 */
  and_not 9, 9, 2          /* A3 */
  xor2 9, 9, 6             /* A3 */
  xor2 12, 3, 12           /* A2 */
  left 6, 0, 20            /* B6 */
  right 3, 0, 44           /* B6 */
  keep 8, 1
  iota 5, 5                /* A0 */
  theta 2, 10, 3           /* T3 */
  right 0, 2, 36           /* B5 */
  keep 1, 4
  left 2, 2, 28            /* B5 */
  or2 2, 2, 0              /* B5 */
  or2 6, 6, 3              /* B6 */
  theta 3, 15, 22          /* T22 */
  left 0, 3, 61            /* B9 */
  right 3, 3, 3            /* B9 */
  or2 3, 0, 3              /* B9 */
  and_not 0, 6, 4          /* A5 */
  keep 5, 0
  xor2 0, 0, 2             /* A5 */
  keep 0, 5
  keep 12, 2
  xor2 0, 5, 0             /* C0 */
  and_not 5, 4, 7          /* A6 */
  keep 9, 3
  xor2 5, 5, 6             /* A6 */
  and_not 6, 2, 6          /* A9 */
  and_not 2, 3, 2          /* A8 */
  xor2 8, 5, 8             /* C1 */
  xor2 2, 2, 7             /* A8 */
  xor2 9, 9, 2             /* C3 */
  xor2 6, 6, 3             /* A9 */
  and_not 7, 7, 3          /* A7 */
  theta 3, 11, 1           /* T1 */
  xor2 1, 6, 1             /* C4 */
  keep 6, 9
  xor2 7, 7, 4             /* A7 */
  theta 6, 10, 13          /* T13 */
  theta 4, 13, 20          /* T20 */
  keep 2, 8
  left 2, 6, 25            /* B12 */
  keep 5, 6
  keep 7, 7
  xor2 12, 12, 7           /* C2 */
  left 7, 4, 18            /* B14 */
  right 6, 6, 39           /* B12 */
  right 5, 4, 46           /* B14 */
  theta 4, 15, 7           /* T7 */
  or2 7, 7, 5              /* B14 */
  theta 5, 14, 19          /* T19 */
  or2 6, 2, 6              /* B12 */
  left 2, 4, 6             /* B11 */
  right 4, 4, 58           /* B11 */
  or2 4, 2, 4              /* B11 */
  add2 2, 3, 3             /* B10 */
  right 3, 3, 63           /* B10 */
  turn 5, 5, 8             /* B13 */
  or2 3, 2, 3              /* B10 */
  and_not 2, 4, 6          /* A10 */
  xor2 2, 2, 3             /* A10 */
  keep 2, 10
  xor2 0, 0, 2             /* C0 */
  and_not 2, 6, 5          /* A11 */
  xor2 2, 2, 4             /* A11 */
  and_not 4, 3, 4          /* A14 */
  and_not 3, 7, 3          /* A13 */
  xor2 5, 3, 5             /* A13 */
  theta 3, 15, 17          /* T17 */
  xor2 9, 9, 5             /* C3 */
  keep 5, 13
  theta 15, 15, 2          /* T2 */
  xor2 4, 4, 7             /* A14 */
  and_not 7, 5, 7          /* A12 */
  xor2 7, 7, 6             /* A12 */
  keep 2, 11
  theta 6, 11, 11          /* T11 */
  xor2 12, 12, 7           /* C2 */
  left 5, 15, 62           /* B20 */
  xor2 8, 8, 2             /* C1 */
  keep 4, 14
  right 2, 3, 49           /* B18 */
  theta 11, 11, 21         /* T21 */
  left 3, 3, 15            /* B18 */
  keep 7, 12
  or2 7, 3, 2              /* B18 */
  xor2 4, 1, 4             /* C4 */
  right 3, 6, 54           /* B17 */
  theta 2, 13, 15          /* T15 */
  left 6, 6, 10            /* B17 */
  or2 6, 6, 3              /* B17 */
  right 15, 15, 2          /* B20 */
  theta 13, 13, 5          /* T5 */
  left 3, 11, 2            /* B24 */
  right 11, 11, 62         /* B24 */
  right 1, 13, 28          /* B16 */
  left 13, 13, 36          /* B16 */
  or2 11, 3, 11            /* B24 */
  right 3, 2, 23           /* B23 */
  left 2, 2, 41            /* B23 */
  or2 3, 2, 3              /* B23 */
  theta 2, 14, 4           /* T4 */
  or2 15, 5, 15            /* B20 */
  or2 13, 13, 1            /* B16 */
  right 5, 2, 37           /* B15 */
  and_not 1, 6, 7          /* A16 */
  left 2, 2, 27            /* B15 */
  or2 5, 2, 5              /* B15 */
  xor2 2, 1, 13            /* A16 */
  theta 1, 10, 23          /* T23 */
  theta 14, 14, 14         /* T14 */
  turn 1, 1, 56            /* B19 */
  and_not 13, 5, 13        /* A19 */
  xor2 13, 13, 1           /* A19 */
  xor2 4, 4, 13            /* C4 */
  and_not 1, 7, 1          /* A17 */
  theta 10, 10, 8          /* T8 */
  keep 13, 19
  xor2 1, 1, 6             /* A17 */
  and_not 6, 2, 6          /* A15 */
  xor2 6, 6, 5             /* A15 */
  xor2 12, 12, 1           /* C2 */
  and_not 13, 13, 5        /* A18 */
  left 5, 14, 39           /* B22 */
  xor2 13, 13, 7           /* A18 */
  keep 13, 18
  left 7, 10, 55           /* B21 */
  right 14, 14, 25         /* B22 */
  keep 1, 17
  right 10, 10, 9          /* B21 */
  or2 10, 7, 10            /* B21 */
  or2 14, 5, 14            /* B22 */
  and_not 7, 3, 11         /* A22 */
  and_not 5, 14, 3         /* A21 */
  xor2 5, 5, 10            /* A21 */
  xor2 1, 8, 2             /* C1 */
  and_not 8, 15, 10        /* A24 */
  keep 2, 16
  xor2 7, 7, 14            /* A22 */
  and_not 14, 10, 14       /* A20 */
  and_not 10, 11, 15       /* A23 */
  xor2 11, 8, 11           /* A24 */
  xor2 2, 12, 7            /* C2 */
  keep 11, 24
  keep 7, 22
  xor2 12, 10, 3           /* A23 */
  keep 5, 21
  xor2 1, 1, 5             /* C1 */
  xor2 3, 9, 12            /* C3 */
  xor2 4, 4, 11            /* C4 */
  xor2 15, 14, 15          /* A20 */
  keep 6, 15
  xor2 0, 0, 6             /* C0 */
  xor2 3, 3, 13            /* C3 */
  xor2 0, 0, 15            /* C0 */
  keep 15, 20
  keep 12, 23
.endm
