"""The constants of ML-KEM's NTT."""

import twiddles
from c_source import header_file
from twiddles import RADIX, factor_table, montgomery, plantard, table

Q = 3329


def files(q: int = Q) -> dict[str, str]:
    zeta = next(root for root in range(q) if pow(root, 128, q) == q - 1)
    transform = (q, zeta, 7)
    factors = [sign * root for root in twiddles.roots(*transform)[64:] for sign in (1, -1)]
    guard = f'_Static_assert(Q == {q}, "these tables are for another Q");'
    scale = f"#define ONE_OVER_128 {montgomery(pow(128, -1, q), q)} /* times 2^16 */"
    twists = [montgomery(RADIX * value, q) for gamma in factors for value in (1, gamma)]
    gammas = f"{zeta}^(2 br(i) + 1)"
    back_ends = {
        "ref": [
            scale,
            table(
                f"{zeta}^br(i), times 2^16 and centred on zero. br reverses seven bits.",
                "int16_t mlkem_zetas[128]",
                twiddles.zetas(*transform),
            ),
            table(
                f"{gammas}, likewise",
                "int16_t mlkem_gammas[128]",
                [montgomery(gamma, q) for gamma in factors],
            ),
        ],
        **{
            name: [
                scale,
                *twiddles.vector_tables(*transform, lanes),
                factor_table("1 and each gamma in turn, times 2^32", "twists", twists, lanes, q),
            ]
            for name, lanes in twiddles.VECTOR_LANES.items()
        },
        "m4": [
            *twiddles.m4_tables(*transform),
            table(gammas, "uint32_t gammas[128]", [plantard(gamma, q) for gamma in factors]),
        ],
    }
    return {
        f"ml-kem/{name}/tables.h": header_file(
            __file__, "MLKEM_TABLES_H", '#include "params.h"', guard, *tables
        )
        for name, tables in back_ends.items()
    }
