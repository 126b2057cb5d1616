"""The code that is written for a changed set, and the failures that it has."""

import json
import tomllib
from contextlib import contextmanager

import pytest

from kembench_core.custom.uploads import find_uploads
from kembench_core.errors import KembenchError
from kembench_core.estimates.code import VariantRefused, changed_code
from kembench_core.estimates.sweep import Sweep
from kembench_core.schemes.catalog import known_sets
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.toolchain import Toolchain
from kembench_m4.kem import FirmwareKem
from kembench_worker.build.spec import BuildSpec
from kembench_worker.control import Control
from kembench_worker.harness.kem_harness import KemHarness
from kembench_worker.settings import RunnerSettings
from kembench_x86.build import build_harness
from support.builds import DEBUG, M4_DEBUG, launched, needs_cpu
from support.firmware import cross_build, emulated
from support.marks import slow
from support.pke_models import MODELS
from support.stack import kembench


def parsed(text):
    name, *changes = text.split()
    base, variant = name.split("/")
    return Sweep(set=base, changes=changes).candidates()[0][0], variant


@contextmanager
def running(candidate, variant, fault=None):
    """With every bound asserted, and on x86 with traps for overflows."""
    files = dict(changed_code(candidate, variant, None).files)
    if fault:
        file, old, new = fault
        assert old in files[file]
        files[file] = files[file].replace(old, new)
    (upload,) = find_uploads(SourceTree(files), "changed")
    code = upload.implementation.model_copy(update={"trusted": True})
    if variant.startswith("m4"):
        with emulated(cross_build(code, files, M4_DEBUG.partition(" ")[2])) as connection:
            yield FirmwareKem(connection, code.parameters.sizes)
        return
    needs_cpu(code)
    compiler, flags = DEBUG.split(maxsplit=1)
    toolchain = Toolchain.model_construct(compiler=compiler, flags=flags)
    built = build_harness(BuildSpec(code, upload.sources, toolchain, RunnerSettings(), Control()))
    with launched(built) as connection:
        yield KemHarness(connection, code.parameters.sizes)


def check_against_the_model(text, fault=None):
    candidate, variant = parsed(text)
    with running(candidate, variant, fault) as kem:
        for trial in range(6):
            coins, drawn = bytes(range(trial, trial + 32)), bytes([trial] * 32)
            pk, sk = kem.keygen(lambda length, coins=coins: coins * (length // 32))
            ct, secret = kem.encaps(pk, lambda length, drawn=drawn: drawn)
            assert (pk, ct) == MODELS[known_sets()[candidate.base].parameters.scheme](
                candidate.values, coins, drawn
            )
            assert kem.decaps(sk, ct) == secret
            assert pk in sk[slice(*candidate.values.public_in_secret_key)]


@pytest.mark.parametrize(
    "text",
    [
        "ml-kem-768/ref q=7681 eta1=4 eta2=5 du=12 dv=3",
        "akcn-mlwe-768/ref k=2 eta=3 du=11 dv=4 nearest=1",
        "saber/ref l=2 mu=4 eq=12 ep=9 et=5",
        "ctru-768/ref eta=4 q2=2048",
        *slow(
            "ml-kem-768/ref k=1 q=257 eta1=1 eta2=1 du=9 dv=8",
            "ml-kem-768/ref k=2 q=769 eta1=1 du=9",
            "ml-kem-768/ref k=8 q=7937 eta1=8 du=13 dv=13",
            "ml-kem-768/avx2 k=1 eta1=3 eta2=3 du=8 dv=6",
            "ml-kem-768/avx2 k=4 du=9 dv=7",
            "ml-kem-768/avx2 du=11 dv=2",
            "ml-kem-768/avx512 k=1 eta1=3 eta2=3 du=8 dv=6",
            "ml-kem-768/avx512 k=4 eta1=3 du=9 dv=7",
            "akcn-mlwe-768/avx512 k=1 du=8 dv=10",
            "akcn-mlwe-768/avx512 k=4 du=9 dv=5",
            "cntr-1024/avx512 eta=6 q2=2048",
            "ml-kem-768/m4 k=1 eta1=7 eta2=4 du=9 dv=11",
            "ml-kem-768/m4-stack k=8 eta1=1 eta2=6 du=11 dv=3",
            "akcn-mlwe-768/ref k=8 eta=1 du=12 dv=12",
            "akcn-mlwe-768/avx2 k=4 du=9 dv=5",
            "akcn-mlwe-768/avx2 k=1 du=8 dv=10",
            "akcn-mlwe-768/m4 k=8 eta=4 du=11 dv=2",
            "saber/ref l=1 mu=16 ep=12 et=11",
            "saber/ref l=8 mu=2 ep=10 et=2",
            "saber/m4 l=1 mu=14 ep=12 et=11",
            "saber/m4-stack l=4 mu=2 eq=11 ep=9 et=2",
            "ctru-512/ref eta=1 q2=128",
            "cntr-1024/ref eta=7 q2=2048",
            "ctru-768/avx2 eta=4 q2=2048",
            "ctru-512/avx2 eta=6 q2=512",
            "cntr-512/avx2 eta=2 q2=256",
            "ctru-768/m4 eta=4 q2=512",
            "ctru-512/m4 eta=1 q2=128",
            "cntr-512/m4-stack eta=7",
            "ctru-1024/m4-stack eta=1 q2=256",
        ),
    ],
)
def test_changed_code_gives_the_models_bytes(text):
    check_against_the_model(text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("ml-kem-768/ref q=7681", ("ml-kem/ref/transform.c", b"(Q_BITS == 13)", b"0")),
        ("ml-kem-768/ref eta2=3", ("ml-kem/params.h", b"ETA2 MLKEM_ETA2", b"ETA2 2")),
        ("ctru-768/ref eta=3", ("impl.toml", b"CTRU_Q2 = 1024", b"CTRU_Q2 = 2048")),
    ],
)
def test_a_planted_fault_is_found(text, fault):
    with pytest.raises((AssertionError, KembenchError), match=r"==|SIG|bounds are not proved"):
        check_against_the_model(text, fault)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("ctru-768/m4 eta=4 q2=2048", r"the proof of its bounds cannot show that \|t\|"),
        ("ctru-768/ref n=576", "n is 512, 768 or 1024"),
        ("ctru-768/rtl eta=3", "is RTL"),
        ("ml-kem-768/avx2 k=5", "the inverse NTT's input bound"),
        ("ml-kem-768/upstream k=5", "other people's code"),
        ("kyber768/ref q=12289", "a q below 8192"),
        ("akcn-mlwe-768/avx2 eta=3", "eta = 2 only"),
        ("saber/ref eq=14", "Toom-Cook-4"),
        ("saber/m4 mu=12", "too large for its prime"),
    ],
)
def test_a_variant_that_cannot_take_a_set_says_why(text, reason):
    with pytest.raises(VariantRefused, match=reason):
        changed_code(*parsed(text), None)


def initialised(folder, text):
    name, *changes = text.split()
    return kembench("init", folder, "--from", name, *(f"--with={one}" for one in changes))


def test_init_writes_the_sets_own_sizes_and_estimates(tmp_path):
    assert "claims no NIST level" in initialised(tmp_path, "ml-kem-768/ref du=11").stderr
    stated = tomllib.loads((tmp_path / "impl.toml").read_text())["sets"]["ml-kem-768-du-11"]
    assert (stated["sizes"]["ciphertext"], stated.keys() & {"level", "kat"}) == (1184, set())
    assert stated["security"]["failure_log2"] < -200
    result = kembench("run", tmp_path, "--target=m4-emu", "--quick", "--json")
    (run,) = json.loads(result.stdout)["runs"]
    assert (run["status"], run["facts"]["level"]) == ("passed", 0)
    assert run["setup"]["security"].startswith("du=11: est. 182 bits, fails 2^-2")


def test_init_knows_a_standard_set_and_refuses_a_sweep(tmp_path):
    assert "one value for each" in initialised(tmp_path, "saber/ref l=2,3").stderr
    assert not list(tmp_path.iterdir())
    assert "a copy of ml-kem-512/m4" in initialised(tmp_path, "ml-kem-768/m4 k=2 eta1=3").stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "target"),
    [
        pytest.param("ctru-768/ref eta=3", "x86", marks=pytest.mark.ci),  # with ctru-768's sizes
        ("ctru-768/avx2 eta=3 q2=2048", "x86"),
        ("cntr-768/ref eta=4 q2=2048", "m4-emu"),
        ("cntr-512/m4 eta=4", "m4-emu"),
        ("ml-kem-768/ref q=7681 eta2=8 du=12", "m4-emu"),
        ("ml-kem-768/m4 k=2 eta1=2 eta2=6 du=11", "m4-emu"),
        ("kyber512/ref eta1=2 dv=5", "x86"),
        ("akcn-mlwe-768/m4 k=4 eta=3 du=11", "m4-emu"),
        ("lightsaber/ref mu=16 ep=11", "m4-emu"),
        ("lightsaber/m4 mu=14 ep=11", "m4-emu"),
    ],
)
def test_changed_code_passes_every_check(tmp_path, text, target):
    assert initialised(tmp_path, text).returncode == 0
    result = kembench("run", tmp_path, "--target", target, "--checks=all", "--json")
    (run,) = json.loads(result.stdout)["runs"]
    assert [check for check in run["checks"] if check["status"] == "failed"] == []
    assert run["status"] == "passed"


@pytest.mark.parametrize(
    "text",
    [
        "ml-kem-512 k=1 du=7 dv=2",
        *slow("akcn-mlwe-768 k=1 du=7", "lightsaber l=1 ep=8 et=2", "ctru-512 eta=5 q2=256"),
        *slow("cntr-512 eta=6 q2=256"),
    ],
)
def test_counted_failures_agree_with_the_estimate(text):
    name, *changes = text.split()
    options = [f"--with={change}" for change in changes]
    result = kembench("estimate", name, *options, "--count=20000", "--json")
    (found,) = json.loads(result.stdout)["estimates"]
    seen = found["counted"]
    assert seen["failures"] > 100
    assert seen["low_log2"] < seen["failure_log2"] < seen["high_log2"]
    assert found["failure_log2"] == pytest.approx(seen["failure_log2"], abs=0.5)
