"""Call trees on x86, Keccak in users' code, and the functions that account for a difference."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kembench.report.exports import REPORTS
from kembench.report.labels import labelled_job
from kembench.report.profiles import causes_table, totals_of
from kembench_core.statistics.gate import judge
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_x86 import profiling, timing
from kembench_x86.profiling import Counts, profile_of
from kembench_x86.tracing.tracer import MOST_EVENTS
from support.own_code import API, KEM, plain, run_own
from support.vectors import REPO

# Each pass of the loop is two instructions.
SPIN = """.globl spin
.type spin, @function
spin: mov ${passes}, %ecx
1: dec %ecx
jnz 1b
ret
.size spin, .-spin
.section .note.GNU-stack,""
"""
SPINNING = KEM.replace("  planted(sk, ct, difference);", "  extern void spin(void);\n  spin();")


def spinning(passes):
    return {"api.h": API, "kem.c": SPINNING, "spin.S": SPIN.format(passes=passes)}


@pytest.fixture(scope="module")
def profiled():
    return run_own(spinning(5000), profile=True, quick=True)[0]


def test_the_tree_sums_to_the_operation_and_counts_exactly(profiled):
    for operation in OPERATIONS:
        entries = [entry for entry in profiled.profile if entry.operation == operation]
        time = profiled.figure("cycles", operation).value
        assert entries[0].cycles == sum(entry.own_cycles for entry in entries) == round(time)
        counted = sum(entry.own_instructions for entry in entries)
        assert counted == profiled.figure("instructions", operation).value
    totals = totals_of(profiled, "decaps")
    assert (totals["spin"].calls, totals["spin"].instructions) == (1, 2 + 2 * 5000)
    assert totals["kembench_keccak_f1600"].calls == 3
    assert totals["spin"].own_cycles > totals["crypto_kem_dec"].own_cycles


def test_a_librarys_string_instruction_counts_once(profiled):
    wiping = "static char big[1 << 16]; void *(*volatile set)(void *, int, size_t) = memset;"
    kem = SPINNING.replace("  spin();", f"  spin(); {wiping} set(big, 0, sizeof big);")
    (run,) = run_own(spinning(5000) | {"kem.c": kem}, profile=True, quick=True)
    with_it, without = (one.figure("instructions", "decaps").value for one in (run, profiled))
    assert 0 < with_it - without < 1 << 13  # a loop of vector stores would take about 6,000


def test_a_call_that_is_too_long_to_trace_still_gets_its_times():
    long, too_long = run_own(spinning(50_000), spinning(MOST_EVENTS), profile=True, quick=True)
    assert totals_of(long, "decaps")["spin"].instructions == 2 + 2 * 50_000
    assert "no calls in decaps," in too_long.setup["profile"]
    assert too_long.figure("instructions", "encaps") == long.figure("instructions", "encaps")
    assert too_long.figure("instructions", "decaps") is None
    spin = totals_of(too_long, "decaps")["spin"]
    assert (spin.calls, spin.instructions) == (0, None)
    assert spin.own_cycles > 0.9 * too_long.figure("cycles", "decaps").value


@pytest.mark.parametrize("target", ["x86", "m4-emu"])
def test_a_gate_names_the_function_that_got_slower(target, monkeypatch):
    monkeypatch.setattr(timing, "LAUNCHES", 6)
    monkeypatch.setattr(profiling, "_SAMPLING_MILLISECONDS", 100)
    runs = run_own(plain(), plain("HASHES 3"), targets=[target], fail_above=2)
    base, head = labelled_job(runs)
    assert bool(head.facts.profile_samples) == (target == "x86")
    first = next(row for row in causes_table(head, base).as_text().rows if row[0] == "decaps")
    assert (first[1], first[4][0], first[5][0]) == ("kembench_keccak_f1600", "+", "+")
    assert "Where custom/mine" in REPORTS["summary"](runs, judge(runs, 2))
    assert causes_table(base, base).rows == []


def own_keccak(name):
    """The toy with our own Keccak among its files, under another name."""
    common = REPO / "impls/common"
    files = {
        path.name: path.read_text() for path in (*common.glob("*.h"), *common.glob("keccak/*.h"))
    }
    files = {file: text for file, text in files.items() if file != "randombytes.h"}
    files["p.c"] = (common / "keccak/portable.c").read_text()
    files["fips202.c"] = (REPO / "impls/supplied/fips202.c").read_text()
    return plain() | {
        file: re.sub("(kembench_)?keccak_f1600", name, text) for file, text in files.items()
    }


@pytest.mark.parametrize(("target", "name"), [("x86", "scramble"), ("m4-emu", "my_keccakf")])
def test_keccak_is_found_without_a_manifest(target, name):
    (run,) = run_own(own_keccak(name), targets=[target], profile=True, quick=True)
    assert run.setup["hash_backend"] == "the code's own", run.error
    assert run.of_exchange("keccak_permutations") == [0, 2, 3]
    assert run.figure("keccak_share", "decaps").value > 50


CHAINS = st.lists(st.sampled_from("abcd"), max_size=3, unique=True).map(lambda c: ("root", *c))


@given(
    st.dictionaries(CHAINS, st.integers(1, 1000)),
    st.dictionaries(st.sampled_from("abcde"), st.integers(1, 1000), min_size=1),
    st.integers(1, 10**9),
)
def test_any_samples_give_a_tree_that_adds_up(instructions, samples, cycles):
    counts = Counts()
    counts.instructions.update(instructions)
    entries = profile_of("keygen", cycles, samples, counts)
    assert entries[0].cycles == sum(entry.own_cycles for entry in entries) == cycles
    for name, count in samples.items():
        own = sum(entry.own_cycles for entry in entries if entry.function == name)
        assert own == pytest.approx(cycles * count / sum(samples.values()), abs=len(entries))
