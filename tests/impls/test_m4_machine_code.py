"""What the Arm compiler makes of our code: right, free of warnings, small, and constant-time."""

from itertools import product

import pytest

from kembench_core.checking import kat
from kembench_core.checking.drbg import Drbg
from kembench_core.schemes.catalog import ENTRY_POINTS
from kembench_m4.build import GCC
from kembench_m4.decoding import instructions_of
from kembench_m4.kem import FirmwareKem
from kembench_worker.build.elf import footprint
from support.builds import CATALOG, STRICT, build
from support.firmware import emulated

OURS = [name for name, i in CATALOG.implementations.items() if "m4-emu" in i.variant.targets]
LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os", "-O3 -flto")
QUICK = {
    ("ctru-768/m4", "-O3"),
    ("ctru-1024/m4", "-O3"),
    ("cntr-512/m4", "-Os"),
    ("ml-kem-512/ref", "-Os"),
    ("ml-kem-512/m4", "-Os"),
    ("lightsaber/m4-stack", "-Os"),
    ("ntruhrss701/m4", "-O3"),
    ("cntr-768/ref-asm-keccak", "-Os"),
}
SAMPLES_BY_REJECTION = ("ml-kem", "kyber", "akcn")
SECRET_INDEX = "notes[j].earlier + 0 * ((volatile pair *)a)[running & 1], q"


def matrix():
    for case in product(OURS, LEVELS):
        yield pytest.param(*case, marks=[] if case in QUICK else [pytest.mark.slow])


def varying_calls(name, image):
    """The entry points whose instruction or data addresses depend on their input."""
    seen = {entry_point: set() for entry_point in ENTRY_POINTS}
    with emulated(image, traced=True) as mailbox:
        kem = FirmwareKem(mailbox, CATALOG.implementation(name).parameters.sizes)
        random = Drbg(bytes(48))

        def noted(result):
            nodes = mailbox.trace.nodes
            seen[nodes[0].chain[0]].add(tuple(nodes))
            return result

        for _ in range(4):
            # Where the time depends on the public seed of a matrix, only the messages and the
            # secret polynomials vary.
            pk, sk = noted(kem.keygen(bytes if name.startswith(SAMPLES_BY_REJECTION) else random))
            if name.startswith(SAMPLES_BY_REJECTION):
                sk = random(384) + sk[384:]
            ct, _ = noted(kem.encaps(pk, random))
            for variant in (ct, ct[::-1]):
                noted(kem.decaps(sk, variant))
    return [entry_point for entry_point, fingerprints in seen.items() if len(fingerprints) > 1]


def divisions(image):
    found = {image.function_at(i.address) for i in instructions_of(image) if i.is_division}
    return found | {name for _, name in image.functions if name.startswith("__") and "div" in name}


@pytest.mark.parametrize(("name", "level"), list(matrix()))
def test_a_release_build(name, level):
    parameters = CATALOG.implementation(name).parameters
    image = build(name, f"{GCC} {level} {STRICT}")
    with emulated(image) as mailbox:
        records = kat.generate(FirmwareKem(mailbox, parameters.sizes))
    assert kat.digest(parameters.kat.title, records) == parameters.kat.sha256
    assert varying_calls(name, image) == []
    if level != "-O0":  # which divides public numbers, and unrolls nothing
        assert divisions(image) == set()
        sizes = footprint(image.kem_object)
        assert sizes["code_size"] < 64 * 1024
        assert sizes["static_ram"] == 0


@pytest.mark.parametrize(
    ("fault", "found"),
    [
        (("ctru/transform.h", "  ct_copy_if(", "  if (rejected) ct_copy_if("), ["crypto_kem_dec"]),
        (("ctru/m4/invert.c", "notes[j].earlier, q", SECRET_INDEX), ["crypto_kem_keypair"]),
    ],
)
def test_a_planted_branch_or_index_is_found(fault, found):
    assert varying_calls("ctru-512/m4", build("ctru-512/m4", f"{GCC} -Og", fault=fault)) == found


def test_a_planted_division_is_found():
    fault = ("ctru/m4/invert.c", "a = reduced(a * a, q)", "a = a * a % (int32_t)q.p")
    assert divisions(build("ctru-512/m4", f"{GCC} -Os", fault=fault))
