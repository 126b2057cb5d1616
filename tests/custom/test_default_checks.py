"""Which runs get every check unasked, and that only the first run of a build pays for them."""

import runpy
import shutil
import threading
from functools import partial

import pytest

from kembench_core.checking.guarded import GUARDED
from kembench_core.jobs.plan import JobSpec, plan_job
from kembench_core.schemes.catalog import Catalog
from kembench_core.vocabulary.checks import FURTHER_CHECKS
from kembench_core.vocabulary.results import Check, Finding
from kembench_worker.control import Control
from kembench_worker.findings import Findings
from kembench_worker.settings import RunnerSettings
from support.builds import CATALOG
from support.own_code import MANIFEST, check, copy_of, plain, planned, run_own
from support.vectors import REPO

GCC_OF_CI, NEWER_GCC = "gcc (Debian 12.2.0-14) 12.2.0", "gcc (Ubuntu 13.3.0-6) 13.3.0"


def findings(run, compiler=GCC_OF_CI, digest="1234567", **settings):
    setup = {"compiler": compiler, "build_digest": digest}
    return Findings(run, setup=setup, settings=RunnerSettings(checks="auto", **settings))


@pytest.mark.parametrize(
    ("name", "options", "compiler", "expected"),
    [
        ("ml-kem-768/avx2", {}, GCC_OF_CI, False),
        ("ml-kem-768/avx2", {}, NEWER_GCC, True),
        ("ml-kem-768/avx2", {"checks": "standard"}, NEWER_GCC, False),
        ("ml-kem-768/avx2", {"checks": "all"}, GCC_OF_CI, True),
        ("ml-kem-768/avx2", {"flags": ["-Os"]}, GCC_OF_CI, True),
        ("ml-kem-768/avx2", {"compilers": ["clang"]}, "Debian clang version 14.0.6", True),
        ("ml-kem-768/m4", {"targets": ["m4-emu"]}, GCC_OF_CI, False),
        ("saber/ref", {"targets": ["m4-emu"]}, GCC_OF_CI, True),
        ("ml-kem-768/rtl", {"targets": ["fpga-xc7"]}, "", False),
        ("ml-kem-1024/rtl", {"targets": ["fpga-sim"]}, "", True),
        ("ring-256-14/avx2", {"flags": ["-Os"]}, GCC_OF_CI, False),
    ],
)
def test_built_in_code_gets_the_checks_that_ci_has_not_made(name, options, compiler, expected):
    (run,) = plan_job(JobSpec(implementations=[name], **options), CATALOG).runs
    assert findings(run, compiler).gets_all_checks == expected


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("ml-kem/params.h", "", "", False),
        ("ml-kem/params.h", "#define", "\n#define", True),
        ("ml-kem/impl.toml", '"-mavx2"', '"-mavx2", "-O1"', True),
    ],
)
def test_built_in_code_gets_every_check_once_it_is_edited(tmp_path, file, old, new, expected):
    for family in ("ml-kem", "common"):
        shutil.copytree(CATALOG.root / family, tmp_path / family)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    (run,) = plan_job(JobSpec(implementations=["ml-kem-768/avx2"]), Catalog.load(tmp_path)).runs
    assert findings(run).gets_all_checks == expected


def test_the_list_of_what_ci_checks_is_fresh():
    listing = runpy.run_path(str(REPO / "scripts/record_guarded.py"))["listing"]
    assert GUARDED.read_text() == listing(), "Run python scripts/record_guarded.py"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, True),
        ({"targets": ["m4-emu"]}, True),
        ({"checks": "standard"}, False),
        ({"quick": True}, False),
    ],
)
def test_own_code_gets_every_check_unless_less_is_asked_for(options, expected):
    assert findings(planned(plain(), **options).runs[0]).gets_all_checks == expected


PLACE = Finding(what="a leak", function="f")


@pytest.mark.parametrize(
    ("verdict", "made_in_all"),
    [
        (Check(name="constant-time", status="passed"), 3),
        (Check(name="constant-time", status="failed", findings=[PLACE]), 3),
        (Check(name="constant-time", status="failed", detail="It hung."), 4),
    ],
)
def test_a_verdict_is_kept_for_its_build_and_its_tools(tmp_path, verdict, made_in_all):
    run, made = planned(plain()).runs[0], []
    for digest, tool in (
        ("1234567", "old"),
        ("1234567", "old"),
        ("7654321", "old"),
        ("1234567", "new"),
    ):
        found = findings(run, digest=digest, cache_dir=tmp_path)
        found.check_further({"constant-time": lambda: made.append(1) or verdict}, Control(), tool)
        assert check(found, "constant-time") == verdict
    assert len(made) == made_in_all


def test_a_check_runs_beside_the_others_and_keeps_its_place(tmp_path):
    found, both = findings(planned(plain()).runs[0], cache_dir=tmp_path), threading.Barrier(2)

    def meeting(name):
        both.wait(60)
        return Check(name=name, status="passed")

    makers = {name: partial(meeting, name) for name in ("constant-time", "residue")}
    found.check_further(makers, Control(), beside=["constant-time"])
    assert [one.name for one in found.checks] == [kind.name for kind in FURTHER_CHECKS]
    assert [one.name for one in found.checks if one.status == "passed"] == list(makers)


def test_ctrl_c_ends_a_check_that_runs_beside_the_others(tmp_path):
    found, control, told = findings(planned(plain()).runs[0], cache_dir=tmp_path), Control(), []

    def interrupted():
        raise KeyboardInterrupt

    makers = {"constant-time": lambda: told.append(control.stop.wait(60)), "memory": interrupted}
    with pytest.raises(KeyboardInterrupt):
        found.check_further(makers, control, beside=["constant-time"])
    assert told == [True]


SIZES = {"PUBLICKEYBYTES": 800, "SECRETKEYBYTES": 1632, "CIPHERTEXTBYTES": 768, "BYTES": 32}
OTHER_SCHEME = """
#include <string.h>
#include "api.h"
#include "randombytes.h"
int crypto_kem_keypair(uint8_t *pk, uint8_t *sk) {
  randombytes(sk, 1632);
  memcpy(pk, sk, 800);
  return 0;
}
int crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk) {
  randombytes(ss, 32);
  for (int i = 0; i < 768; i++) ct[i] = ss[i % 32] ^ pk[i];
  return 0;
}
int crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk) {
  for (int i = 0; i < 32; i++) ss[i] = ct[i] ^ sk[i];
  return 0;
}
"""


def test_code_with_the_name_of_a_set_and_none_of_its_answers_fails():
    def called(name):
        api = "".join(f"#define CRYPTO_{macro} {size}\n" for macro, size in SIZES.items())
        return {"api.h": f"{api}#define CRYPTO_ALGNAME {name}\n", "kem.c": OTHER_SCHEME}

    def with_manifest(scheme):
        sizes = "public_key = 800, secret_key = 1632, ciphertext = 768"
        manifest = MANIFEST.replace("public_key = 32, secret_key = 64, ciphertext = 64", sizes)
        manifest = manifest.replace("Toy", scheme) + 'sources = ["kem.c"]\n'
        return called('"ML-KEM-512"') | {"impl.toml": manifest}

    claiming = [called('"ML-KEM-" "512"'), called('"Kyber512"'), with_manifest("ML-KEM")]
    honest = [called('"Kyber512-90s"'), with_manifest("Mine")]
    verdicts = [check(run, "kat") for run in run_own(*claiming, *honest, quick=True)]
    assert [one.status for one in verdicts] == ["failed"] * 3 + ["skipped"] * 2
    assert verdicts[0].detail.startswith("It calls itself ML-KEM-512, and gives none")


def test_a_wrong_length_of_coins_fails_before_a_library_states_it():
    wrong = ("ctru/kem.c", "{2 * SEED_BYTES, SEED_BYTES,", "{2 * SEED_BYTES, 31,")
    (run,) = run_own(copy_of("ctru-512/ref", wrong))
    assert (run.status, run.measurements) == ("failed", [])
    assert run.error == "kembench_needs gives encaps 31 bytes of coins. It draws 32."
