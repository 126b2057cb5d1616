"""Searches for the inputs of the check `edge-cases`, and records our own code's outputs for them.

Usage: python scripts/find_edge_cases.py [SET]...
Every search is seeded, so it writes the same files again. All sets take a few minutes.
"""

import hashlib
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from ml_kem_edges import boundary_keys

from kembench_core.checking.edge_cases import Case, EdgeCases, Edit, random_from
from kembench_core.checking.kem import Kem
from kembench_core.jobs.plan import JobSpec, plan_job
from kembench_core.schemes.catalog import Implementation, edge_case_path, known_catalog, known_sets
from kembench_worker.control import Control
from kembench_worker.harness.kem_harness import KemHarness
from kembench_worker.settings import RunnerSettings
from kembench_x86.standalone import running_harness

LONG_XOF_BYTES = {3329: 560, 7681: 596}
"""By modulus. Modulo 3329, about one stream in 500 million is that long."""
NOISY_KEYS = 4

Fields = tuple[int, int]
"""A count of coefficients, and their width."""


@dataclass(frozen=True)
class Shape:
    public_key: Fields
    modulus: int
    """Of the public key's coefficients."""
    ciphertext: tuple[Fields, ...]
    matrix_modulus: int = 0
    """For a matrix that is sampled by rejection from SHAKE128(seed, i, j)."""
    seed_suffix: bytes = b""
    """What key generation appends to its random bytes before it hashes them."""
    unit_error: tuple[int, ...] = ()
    """The fields that add 1 to the public key's constant term. They repeat if there are several."""


def shape_of(known: Implementation) -> Shape:
    macros = {name: int(value) for name, value in known.parameters.defines.items()}
    if k := macros.get("MLKEM_K"):
        fields = ((256 * k, 10 + (k == 4)), (256, 4 + (k == 4)))
        suffix = bytes([k]) if known.family == "ml-kem" else b""
        return Shape((256 * k, 12), 3329, fields, 3329, suffix)
    if n := macros.get("CTRU_N"):
        one = (pow(2, 16, 3457), *[0] * (n // 128 - 1))  # in Montgomery form, in each block
        return Shape((n, 12), 3457, ((n, macros["CTRU_Q2"].bit_length() - 1),), unit_error=one)
    if k := macros.get("SABER_L"):
        fields = ((256 * k, 10), (256, 6 if k == 4 else k + 1))
        return Shape((256 * k, 10), 1024, fields, unit_error=(1,))
    if n := macros.get("NFLLWE_N"):
        return Shape((2 * n, 14), 15361, ((2 * n, 14),))
    return {
        "akcn-mlwe": Shape((768, 10), 1024, ((768, 10), (256, 3)), 7681, unit_error=(1,)),
        "ntru": Shape((700, 13), 8192, ((700, 13),)),
    }[known.family]


def _seed(number: int) -> bytes:
    return number.to_bytes(32, "little")


def _bytes_needed(stream: bytes, modulus: int) -> int:
    """Count the bytes of a stream that a polynomial's rejection sampling reads."""
    (step, mask), number = (
        (12, 4095) if modulus == 3329 else (16, 8191),
        int.from_bytes(stream, "little"),
    )
    ends = [at + step for at in range(0, 8 * len(stream), step) if number >> at & mask < modulus]
    return -(-ends[255] // 8)


@cache
def unlucky_seed(modulus: int, suffix: bytes | None) -> tuple[int, bytes]:
    """Find a seed that needs long XOF output. With no `suffix`, it is the matrix's own."""
    with TemporaryDirectory() as folder:
        source, program = Path(__file__).with_name("long_xof.c"), Path(folder, "long_xof")
        subprocess.run(["gcc", "-O3", "-march=native", source, "-o", program], check=True)
        words = [modulus, LONG_XOF_BYTES[modulus], *([] if suffix is None else suffix or [-1])]
        number, i, j, needed = map(
            int, subprocess.check_output([program, *map(str, words)]).split()
        )
    seed = _seed(number)
    rho = seed if suffix is None else hashlib.sha3_512(seed + suffix).digest()[:32]
    assert needed == _bytes_needed(hashlib.shake_128(rho + bytes([i, j])).digest(672), modulus)
    return needed, seed


def long_xof_cases(shape: Shape) -> Iterator[Case]:
    kind, (number, bits) = "with long XOF output", shape.public_key
    needed, seed = unlucky_seed(shape.matrix_modulus, shape.seed_suffix)
    about = f"a key with a matrix entry that needs {needed} bytes of XOF output"
    yield Case(kind=kind, about=about, key_bytes=seed.hex())
    needed, seed = unlucky_seed(shape.matrix_modulus, None)
    edit = Edit(buffer="pk", byte=number * bits // 8, bits=8, count=32, values=tuple(seed))
    about = f"a matrix seed that needs {needed} bytes of XOF output"
    yield Case(kind=kind, about=about, edits=(edit,))


def _patterns(top: int) -> dict[str, tuple[int, ...]]:
    """Give the extremes of both representations, and the worst signs for some layers of an NTT."""
    low, high = top // 2, top // 2 + 1
    patterns: dict[str, tuple[int, ...]] = {
        f"all {value}": (value,) for value in (0, 1, low, high, top)
    }
    for run in (1, 2, 16, 128):
        patterns[f"{low} and {high} in runs of {run}"] = (low,) * run + (high,) * run
    return patterns | {f"0 and {top} in turn": (0, top)}


def extreme_cases(known: Implementation, shape: Shape) -> Iterator[Case]:
    kind, (number, bits) = "with extreme coefficients", shape.public_key
    for name, values in _patterns(shape.modulus - 1).items():
        edit = Edit(buffer="pk", bits=bits, count=number, values=values)
        yield Case(kind=kind, about=f"a public key of {name}", edits=(edit,))
    number, bits = shape.ciphertext[0]
    top = shape.modulus - 1 if known.parameters.notion == "IND-CPA" else (1 << bits) - 1
    for name, values in _patterns(top).items():
        edit = Edit(buffer="ct", bits=bits, count=number, values=values)
        yield Case(kind=kind, about=f"a ciphertext of {name}", edits=(edit,))
    for byte in ("00", "ff"):
        about = f"32 random bytes of 0x{byte}"
        yield Case(
            kind="with constant seeds", about=about, key_bytes=32 * byte, message_bytes=32 * byte
        )


def retry_case(kem: Kem) -> Case:
    """Find random bytes that key generation throws away. About one seed in 31,000 is such."""

    def draws(seed: bytes) -> int:
        source, lengths = random_from(seed.hex(), b"key"), []

        def counted(length: int) -> bytes:
            lengths.append(length)
            return source(length)

        kem.keygen(counted)
        return len(lengths)

    seed = next(seed for seed in map(_seed, count()) if draws(seed) > 2)
    return Case(kind="with a retry", about="a seed whose f has no inverse", key_bytes=seed.hex())


def noisy_cases(kem: Kem, shape: Shape) -> Iterator[Case]:
    """Add ever more error to a public key, up to where decryption just works, and just fails."""

    def case(key: int, error: int) -> Case:
        values = tuple(error * one % shape.modulus for one in shape.unit_error)
        number, bits = shape.public_key
        number = number if values[1:] else 1
        edit = Edit(buffer="pk", bits=bits, count=number, values=values, add_modulo=shape.modulus)
        about = f"key {key} with an error of {error}"
        seeds = {"key_bytes": f"{key:02x}", "message_bytes": f"{key:02x}"}
        return Case.model_validate(
            {"kind": "at rounding boundaries", "about": about, "edits": [edit], **seeds}
        )

    def fails(one: Case) -> bool:
        _, (_, sent), (received,) = one.outputs(kem)
        return sent != received

    for key in range(NOISY_KEYS):
        error = next(error for error in range(1, shape.modulus) if fails(case(key, error)))
        yield from (case(key, error - 1), case(key, error))


def boundary_cases(kem: Kem, shape: Shape) -> Iterator[Case]:
    (_, sk), (ct, sent), _ = Case(kind="", about="").outputs(kem)
    for about, edits in boundary_keys(sk, ct, shape.ciphertext, Random(0)):
        case = Case(kind="at rounding boundaries", about=about, edits=edits)
        assert case.outputs(kem)[2] == (sent,), about
        yield case


def search(known: Implementation, kem: Kem) -> EdgeCases:
    shape = shape_of(known)
    searches: list[tuple[object, Callable[[], Iterator[Case] | list[Case]]]] = [
        (True, lambda: extreme_cases(known, shape)),
        (shape.matrix_modulus, lambda: long_xof_cases(shape)),
        (known.parameters.defines.get("CTRU_N") == 768, lambda: [retry_case(kem)]),
        (shape.unit_error, lambda: noisy_cases(kem, shape)),
        (shape.modulus == 3329, lambda: boundary_cases(kem, shape)),
    ]
    cases = [case for applies, find in searches if applies for case in find()]
    done = tuple(case.model_copy(update={"digests": case.digests_of(kem)}) for case in cases)
    return EdgeCases(ciphertext_fields=shape.ciphertext, cases=done)


def render(found: EdgeCases) -> str:
    """Write JSON with a case on each line."""
    head = found.model_dump_json(exclude={"cases"}).removesuffix("}")
    lines = ",\n".join(case.model_dump_json(exclude_defaults=True) for case in found.cases)
    return f'{head},"cases":[\n{lines}\n]}}\n'


def main(names: list[str]) -> None:
    for known in (known_sets()[name] for name in names or known_sets()):
        plan = plan_job(JobSpec(implementations=[known.name]), known_catalog())
        with running_harness(plan.runs[0], plan.sources, RunnerSettings(), Control()) as harness:
            found = search(known, KemHarness(harness, known.parameters.sizes))
        edge_case_path(known).write_text(render(found))
        print(f"{known.set_name}: {len(found.cases)} cases")


if __name__ == "__main__":
    main(sys.argv[1:])
