"""The Cortex-M4 back end's constants, in the form that m4/ring.h declares, and its bounds."""

from c_source import header_file, member, source_file
from m4_bounds import prove
from ring import BLOCKS, P, Prime, Q, centred

WORD = 1 << 32


def _constant(value: int, p: int) -> str:
    return f"0x{centred(-value * WORD, p) * pow(p, -1, WORD) % WORD:08X}"


def _subtrees(roots: range) -> list[int]:
    """Each node with its children and grandchildren."""
    return [
        n for root in roots for size in (1, 2, 4) for n in range(root * size, (root + 1) * size)
    ]


def _definition(prime: Prime) -> str:
    p, top, bottom = prime.p, _subtrees(range(2, 4)), _subtrees(range(16, 32))
    tables = {
        "forward": [prime.roots[2 * node] for node in (1, *top, *bottom)],
        "inverse": [1, *(pow(prime.roots[2 * node], -1, p) for node in (*bottom, *top))],
        "gammas": prime.gammas,
    }
    for name, scale in (("product_scale", -WORD), ("public_scale", -(1 << 16))):
        tables[name] = [scale * pow(BLOCKS * k, -1, p) for k in (1, 2 * prime.root - 1)]
    members = [member("m", [p, f"0x{pow(p, -1, WORD):08X}"])]
    members += [member(name, [_constant(v, p) for v in values]) for name, values in tables.items()]
    return "\n".join([f"const prime {prime.name} = {{", *members, "};"])


def files() -> dict[str, str]:
    garner = f"const uint32_t garner_constant = {_constant(pow(Q.p, -1, P.p), P.p)};"
    bounds = "\n".join(f"#define BOUND_{name} {value}" for name, value in prove().items())
    return {
        "ctru/m4/tables.c": source_file(
            __file__, '#include "ring.h"', _definition(Q), _definition(P), garner
        ),
        "ctru/m4/m4_bounds.h": header_file(
            __file__,
            "CTRU_M4_BOUNDS_H",
            "/* The largest magnitudes, over every set and both primes. ring.h says of what. */\n"
            + bounds,
        ),
    }
