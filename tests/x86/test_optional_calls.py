"""Batches and prepared keys: finding, checking, timing and exporting them."""

import re
import subprocess
from functools import partial

import pytest

from kembench.report.figures import summary_table
from kembench.report.labels import labelled_job
from kembench.report.tables import job_tables, run_tables
from kembench_core.checking.calls import Caller
from kembench_core.checking.kem import OPERATIONS, Restarting
from kembench_core.checking.optional_calls import OptionalCalls
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.results import Finding
from kembench_core.vocabulary.subjects import OPTIONAL_FUNCTIONS, OPTIONAL_OPERATIONS
from kembench_worker.build.library import build_library
from kembench_worker.control import Control
from kembench_x86 import host
from kembench_x86.build import build_harness
from kembench_x86.launch import Launcher
from support.own_code import check, copy_of, run_own, spec_of
from support.wrapped import with_optional_calls, wrapped

# Faults of different calls share a build.
FAULTS = [
    {
        "ROUNDS_UP": ("keygen_batch", "a write past the end of the secret key, with a count of 1"),
        "SHARES_A_KEY": ("encaps_batch", "a wrong ciphertext at index 8, with a count of 9"),
        "WRITES_INPUT": ("decaps_batch", "a write to an input, the ciphertext"),
        "TAKES_BAD_KEYS": ("prepare_pk", "the result 0, with a bad key"),
        "NEEDS_ALIGNMENT": ("encaps_prepared", "a crash with a prepared key at an odd address"),
        "LOSES_REJECTION_KEY": ("decaps_prepared", "a wrong shared secret, with an invalid"),
    },
    {
        "NEVER_EMPTY": ("keygen_batch", "with a count of 0"),
        "STOPS_AT_A_BAD_KEY": ("encaps_batch", "at index 1, with a bad key at index 0 of 11"),
        "KEEPS_FAILED_SECRET": ("decaps_batch", "no zeros as a failed operation's shared secret"),
        "TOO_SMALL": ("prepare_sk", "a write past the end of the prepared secret key"),
    },
    {
        "DRAWS_BACKWARDS": ("keygen_batch", "a wrong public key at index 0, with a count of 2"),
        "MINUS_ONE": ("encaps_batch", "the result -1, where 1 single calls fail"),
        "LOSES_REGISTER": ("prepare_sk", "a change of r15 that is not undone"),
        "NO_SIZE": ("prepare_pk", "crypto_kem_prepared_pk_bytes returned 0"),
    },
]


def verdict_of(files, folder):
    spec = spec_of(files)
    build, sizes = build_harness(spec), spec.implementation.parameters.sizes
    launcher = Launcher(folder, host.timing_cpu(None), 10, Control())

    def locate(what, operation, _):
        return Finding(what=what, function=operation, operation=operation)

    with Restarting(partial(launcher.kem, build.harness, sizes)) as machines:
        return OptionalCalls(Caller(machines, sizes, build.optional_operations, 1), locate).check()


@pytest.mark.parametrize("faults", FAULTS, ids=lambda faults: next(iter(faults)))
def test_each_planted_fault_is_found(faults, tmp_path):
    verdict = verdict_of(with_optional_calls(*faults), tmp_path)
    found = {finding.operation: finding.what for finding in verdict.findings}
    assert verdict.status == "failed"
    for operation, words in faults.values():
        assert words in found[operation]


def test_a_batch_meets_a_rare_seed_and_a_generator_that_fails(tmp_path):
    if host.this_cpu().lacks(["avx2"]):
        pytest.skip("this CPU lacks avx2")
    files = copy_of(
        "ctru-768/avx2",
        ("ctru/simd/groups.c", "g.drawn + 2 * i + 1,", "g.drawn + 2 * i + 2,"),
        ("common/simd/batch.c", "(ct, CIPHERTEXT_BYTES, failed)", "(ct, 959, failed)"),
    )
    assert [finding.what for finding in verdict_of(files, tmp_path).findings] == [
        "a wrong public key at index 0, with a seed whose f has no inverse at index 0,",
        "11 spoilt operations, and the result 10, with randombytes failing from its call 2 on,",
    ]


@pytest.fixture(scope="module")
def runs():
    refusing = {"enc": "code = -((pk[0] & pk[1] & pk[2]) == 0xFF)"}
    refusing["dec"] = refusing["enc"].replace("pk", "sk")
    folders = with_optional_calls(), wrapped(**refusing), with_optional_calls("SHARES_A_KEY")
    return run_own(*folders, folders[0], quick=True)


def test_sound_calls_pass_and_are_timed_for_one_operation(runs):
    run = runs[0]
    assert run.status == "passed", run.error
    assert "a key that encaps and decaps refuses" in check(run, "optional-calls").detail
    times = {m.operation: m.value for m in run.measurements if m.metric == "cycles"}
    assert list(times) == [*OPERATIONS, *OPTIONAL_OPERATIONS]
    for name in ("encaps_batch", "encaps_prepared", "decaps_batch", "decaps_prepared"):
        assert 0.4 < times[name] / times[name.partition("_")[0]] < 2.5  # they make single calls
    assert run.setup["batch"] == "8 fresh keys, with the time of one operation"


def test_a_fault_of_an_optional_call_fails_the_run(runs):
    assert (runs[2].status, runs[2].measurements) == ("failed", [])
    assert re.search(
        r"optional-calls check failed.* in crypto_kem_enc_batch \(kem.c", runs[2].error
    )


def test_code_without_them_has_the_same_size_and_setup(runs):
    having, lacking, *_ = runs
    assert having.figure("code_size").value == pytest.approx(
        lacking.figure("code_size").value, abs=64
    )
    assert "optional-calls" not in [one.name for one in lacking.checks]
    assert [(c.operation, c.setup_differences) for c in lacking.comparisons] == [
        (operation, []) for operation in OPERATIONS
    ]


def test_no_table_has_them_beside_single_calls(runs):
    labelled = labelled_job(runs)
    pages = (
        *job_tables(runs),
        *run_tables(labelled[3]),
        summary_table(labelled),
    )
    having = []
    for table in (one.as_text() for one in pages if one.name != "All figures"):
        words = set(re.findall(r"\w+", str((table.header, table.rows))))
        if words & set(OPTIONAL_OPERATIONS) and "Check" not in table.title:
            assert not words & set(OPERATIONS), table.title
            having.append(table)
    assert {one.title.partition(" on ")[0] for one in having} == {
        f"{what} of batches and prepared keys" for what in ("Time", "Speed-up")
    }
    assert "is for one operation" in " ".join(having[0].notes)


LEAKS = {
    "KEYGEN_LEAKS": ("keygen_batch", "the index in a batch of keys"),
    "TAIL_LEAKS": ("encaps_batch", "the branch after the last whole batch"),
    "LANE_LEAKS": ("decaps_batch", "the index in one lane"),
    "PREPARING_LEAKS": ("prepare_sk", "the index while preparing"),
    "PREPARED_LEAKS": ("decaps_prepared", "the index of a prepared key"),
}


@pytest.mark.slow
@pytest.mark.ci
def test_the_further_checks_cover_them():
    folders = with_optional_calls(), with_optional_calls(*LEAKS, "READS_PAST")
    sound, faulty = run_own(*folders, checks="all")
    assert (sound.status, check(sound, "constant-time").findings) == ("passed", []), sound.error
    assert {one.operation for one in check(sound, "reentrancy").findings} <= set(OPERATIONS)

    lines = folders[1]["kem.c"].splitlines()

    def found(name):
        findings = check(faulty, name).findings
        return {(f.operation, re.search(r"/\* (.*) \*/", lines[f.line - 1])[1]) for f in findings}

    assert found("constant-time") == set(LEAKS.values())
    assert found("memory") == {(None, "the read past a batch")}
    assert "past the end of the public keys" in check(faulty, "memory").detail
    assert "keygen_batch" in {finding.operation for finding in check(faulty, "reentrancy").findings}


USER = """
#include <string.h>
#include "api.h"

int randombytes(uint8_t *out, size_t length)
{
  static uint8_t next;
  while (length--) *out++ = next += 5;
  return 0;
}

int main(void)
{
  uint8_t pk[2 * 32], sk[2 * 64], ct[2 * 64], sent[2 * 32], received[2 * 32], prepared[64];
  return my_crypto_kem_keypair_batch(pk, sk, 2) || my_crypto_kem_enc_batch(ct, sent, pk, 2) ||
         my_crypto_kem_dec_batch(received, ct, sk, 2) || memcmp(sent, received, sizeof sent) ||
         my_crypto_kem_prepared_pk_bytes() != 40 || my_crypto_kem_prepare_pk(prepared, pk) ||
         my_crypto_kem_enc_prepared(ct, sent, prepared) || my_crypto_kem_dec(received, ct, sk) ||
         memcmp(sent, received, 32);
}
"""


def test_a_library_exports_the_whole_groups_of_code_with_a_namespace(tmp_path):
    namespace = [f"crypto_kem_{name} toy_ref_{name}" for name in ("keypair", "enc", "dec")]
    files = with_optional_calls(*namespace, "NAMED(name) toy_ref_##name", "LACKS_A_SIZE")
    SourceTree(build_library(spec_of(files), "my_")).write(tmp_path)
    (tmp_path / "main.c").write_text(USER)
    subprocess.run(["gcc", "-Wall", "-Werror", "main.c", "libkem.a"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"]).returncode == 0

    listing = subprocess.check_output(
        ["nm", "-gj", "--defined-only", tmp_path / "libkem.a"], text=True
    )
    declared = re.findall(r"\b(my_\w+)\(", (tmp_path / "api.h").read_text())
    assert sorted(re.findall(r"^\w+$", listing, re.MULTILINE)) == sorted(declared)
    lacking = {name for name in OPTIONAL_FUNCTIONS.values() if f"my_{name}" not in declared}
    assert lacking == {
        f"crypto_kem_{n}" for n in ("prepared_sk_bytes", "prepare_sk", "dec_prepared")
    }
