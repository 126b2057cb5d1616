"""The constants of the radix-3 layer in kernels/mixed_radix.c."""

from c_source import header_file, nested
from ring import BLOCKS, EXPONENTS, Q

CUBE_ROOT_OF_ZETA = 110
OMEGA = pow(CUBE_ROOT_OF_ZETA, 3 * BLOCKS, Q.p)


def _row(power: int, factor: int) -> list[int]:
    """factor * beta^power for each block, in Montgomery form."""
    betas = (pow(CUBE_ROOT_OF_ZETA, exponent, Q.p) for exponent in EXPONENTS[BLOCKS:])
    return [Q.montgomery(factor * pow(beta, power, Q.p)) for beta in betas]


def files() -> dict[str, str]:
    third = pow(3, -1, Q.p)
    tables = {
        "beta omega^k": ("quadratic_roots[3]", [_row(1, OMEGA**k) for k in range(3)]),
        "beta^2": ("beta_squared", _row(2, 1)),
        "1 / (3 beta^k)": ("thirds[3]", [_row(-k, third) for k in range(3)]),
    }
    text = header_file(
        __file__,
        "CTRU_CUBE_ROOTS_H",
        "#include <stdint.h>",
        f"#define OMEGA {OMEGA} /* a cube root of 1 */",
        *(
            f"/* {meaning}, by block, in Montgomery form */\n"
            f"static const int16_t {name}[{BLOCKS}] = {nested(values)};"
            for meaning, (name, values) in tables.items()
        ),
    )
    return {"ctru/kernels/cube_roots.h": text}
