"""The twiddles of AKCN-MLWE."""

import twiddles
from c_source import header_file
from twiddles import RADIX, WORD, centred, factor_table, montgomery, plantard, table

Q = 7681
TRANSFORM = (Q, 62, 8)
ZETAS = twiddles.zetas(*TRANSFORM)


def _last_layer() -> list[str]:
    last = twiddles.roots(*TRANSFORM)[128:]
    forward = [f"0x{-WORD * z % Q << 16 | -WORD % Q:08X}" for z in last]
    inverse = [plantard(-pow(z, -1, Q), Q) for z in last]
    return [
        table("Layer 7, as pairs of 1 and zeta, times -2^32", "uint32_t last_layer[128]", forward),
        table("-1 / zeta, for layer 7", "uint32_t last_layer_inverse[128]", inverse),
    ]


def files() -> dict[str, str]:
    factors = (
        "/* 2^32 / 2^layers, which undoes the transform's doubling and the product's 2^-16 */\n"
        + "\n".join(
            f"#define INVERSE_FACTOR_{n} {montgomery(RADIX * pow(2, -n, Q), Q)}" for n in (7, 8)
        )
    )
    moduli = [centred(ZETAS[64 + residue // 2] * (-1) ** residue, Q) for residue in range(128)]
    back_ends = {
        "ref": [
            f"#define BARRETT_FACTOR {round((1 << 27) / Q)} /* 2^27 / Q */",
            factors,
            table("62^br(i), times 2^16", "int16_t akcn_zetas[256]", ZETAS),
        ],
        **{
            name: [
                factors,
                *twiddles.vector_tables(*TRANSFORM, lanes),
                factor_table("The zeta of each residue", "akcn_moduli", moduli, lanes, Q),
            ]
            for name, lanes in twiddles.VECTOR_LANES.items()
        },
        "m4": [*twiddles.m4_tables(*TRANSFORM), *_last_layer()],
    }
    return {
        f"akcn-mlwe/{name}/tables.h": header_file(
            __file__, "AKCN_TABLES_H", "#include <stdint.h>", *tables
        )
        for name, tables in back_ends.items()
    }
