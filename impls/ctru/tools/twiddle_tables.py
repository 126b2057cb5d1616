"""Each back end's tables.c, in the form that primes.h declares."""

from c_source import member, source_file
from ring import BLOCKS, P, Prime, Q, R

BACK_ENDS = {"ref": 1, "avx2": 16, "avx512": 32}
CHUNK_PAIRS = 4


def _interleave(a: list[int], b: list[int], size: int) -> list[int]:
    return [x for at in range(0, len(a), size) for x in a[at : at + size] + b[at : at + size]]


def _zip(a: list[int], b: list[int], by_chunks: bool) -> list[int]:
    """The first result of one zip in simd/layout.h, on lists of pairs."""
    if by_chunks:
        return _interleave(a, b, CHUNK_PAIRS)[: len(a)]
    low_halves = (slice(at, at + CHUNK_PAIRS // 2) for at in range(0, len(a), CHUNK_PAIRS))
    return [x for half in low_halves for x in _interleave(a[half], b[half], 1)]


def lane_nodes(group_node: int, lanes: int) -> list[list[int]]:
    """For each layer inside a group, the node that each pair of lanes splits."""
    layers = [[group_node] * (lanes // 2)]
    for remaining in range(lanes.bit_length() - 2, 0, -1):
        left, right = ([2 * node + side for node in layers[-1]] for side in (0, 1))
        layers.append(_zip(left, right, by_chunks=remaining > 2))
    return layers


def _lane_factors(prime: Prime, lanes: int, inverse: bool) -> list[list[list[list[int]]]]:
    def factor(nodes: list[int]) -> list[list[int]]:
        values = [prime.twiddle(node, inverse) for node in nodes for _ in range(2)]
        return [values, [prime.twisted(value) for value in values]]

    groups = BLOCKS // lanes
    return [list(map(factor, lane_nodes(groups + g, lanes))) for g in range(groups)]


def _definition(prime: Prime, lanes: int) -> str:
    p = prime.p
    nodes = range(1, BLOCKS // lanes)
    members = [
        member("p", p),
        member("p_inverse", prime.twisted(1)),
        member("barrett", prime.barrett),
        member("root", prime.root),
        member("join", [prime.montgomery(pow(BLOCKS * k, -1, p)) for k in (1, 2 * prime.root - 1)]),
        member("r_squared", prime.montgomery(R)),
        member("forward", [0, *(prime.twiddle(node) for node in nodes)]),
        member("inverse", [0, *(prime.twiddle(node, inverse=True) for node in nodes)]),
    ]
    if lanes > 1:
        members += [
            member(f"lanes_{name}", _lane_factors(prime, lanes, name == "inverse"))
            for name in ("forward", "inverse")
        ]
    return "\n".join([f"const prime {prime.name} = {{", *members, "};"])


def files() -> dict[str, str]:
    return {
        f"ctru/{folder}/tables.c": source_file(
            __file__, '#include "primes.h"', _definition(Q, lanes), _definition(P, lanes)
        )
        for folder, lanes in BACK_ENDS.items()
    }
