"""The check `constant-time` finds each planted leak with its line, and lets public values pass."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from kembench_core.vocabulary.toolchain import Toolchain
from kembench_worker.build.spec import BuildSpec
from kembench_worker.control import Control
from kembench_worker.harness.kem_harness import KemHarness
from kembench_worker.settings import RunnerSettings
from kembench_x86 import host, memcheck
from kembench_x86.build import build_harness
from kembench_x86.constant_time import check_constant_time
from kembench_x86.tracing.tracer import Call, tracing
from support.builds import CATALOG
from support.firmware import needs
from support.marks import in_ci
from support.own_code import (
    KEM,
    MANIFEST,
    check,
    line_of,
    needs_sandbox,
    places,
    plain,
    run_own,
    spec_of,
)

VECTORS = (Path(__file__).parent / "vector_leaks.c").read_text()
INDEX = "an index that depends on a secret"
MASK = "a memory access whose mask depends on a secret"
BRANCH = "a branch that depends on a secret"
DIVISION = "a division with a secret operand"


def needs_features(*features):
    if missing := host.this_cpu().lacks(features):
        pytest.skip(f"this CPU lacks {', '.join(missing)}")


@pytest.fixture(scope="module", params=["x86", *in_ci("m4-emu")])
def results(request):
    needs("valgrind")
    folders = [
        ("LEAKS", "RARE_LEAK", "KEY_CHECK 4"),
        ("PUBLIC_LEAKS",),
        ("SECRET_RETRY", "RARE_RETRY", "KEY_CHECK 0"),
    ]
    needs_sandbox()
    unasked = RunnerSettings(checks="auto")  # as outside the tests
    runs = run_own(*(plain(*one) for one in folders), targets=[request.param], settings=unasked)
    return {macros[0]: run for macros, run in zip(folders, runs, strict=True)}


def test_each_leak_fails_with_its_line_in_key_generation_too(results):
    run = results["LEAKS"]
    assert (run.status, run.facts.warning) == ("failed", "FAILED constant-time")
    assert places(check(run, "constant-time")) >= {
        (BRANCH, "planted", line_of("the branch"), True),
        (INDEX, "planted", line_of("the index"), True),
        (DIVISION, "planted", line_of("the division"), True),
        (BRANCH, "crypto_kem_keypair", line_of("the branch in keygen"), True),
        (BRANCH, "crypto_kem_keypair", line_of("the rare leak"), True),
        (BRANCH, "crypto_kem_dec", line_of("the key check"), True),  # a ciphertext reaches it
    }
    assert f"{BRANCH} in planted (kem.c:{line_of('the branch')})" in run.error


def test_code_that_only_leaks_has_figures_and_is_never_compared(results):
    assert results["LEAKS"].exchange_time() and results["LEAKS"].facts.measured_anyway
    assert [run.comparisons for run in results.values()] == [[], [], []]


def test_the_public_key_is_public_wherever_it_lies(results):
    verdict = check(results["PUBLIC_LEAKS"], "constant-time")
    assert (verdict.verdict, verdict.findings) == ("passed", []), verdict.detail


def test_a_retry_and_a_check_of_the_key_are_listed_and_left_unjudged(results):
    run = results["SECRET_RETRY"]
    verdict = check(run, "constant-time")
    assert (run.status, verdict.verdict) == ("passed", "partial"), verdict.detail
    lines = map(line_of, ("the retry", "the rare retry"))
    assert places(verdict) == {
        *((BRANCH, "crypto_kem_keypair", line, False) for line in lines),
        (BRANCH, "crypto_kem_dec", line_of("the key check"), False),
    }


def test_the_checked_binary_is_that_of_a_plain_run(results):
    checked = results["PUBLIC_LEAKS"]
    (unchecked,) = run_own(plain("PUBLIC_LEAKS"), targets=[checked.target])
    assert checked.setup["build_digest"] == unchecked.setup["build_digest"]


def traced(files):
    """The verdict on x86 of code whose secret key begins with its public key."""
    spec = spec_of(files)
    parameters = spec.implementation.parameters.model_copy(
        update={"public_in_secret_key": ((0, 32),)}
    )
    implementation = spec.implementation.model_copy(update={"parameters": parameters})
    return check_constant_time(build_harness(replace(spec, implementation=implementation)), 1)


@pytest.fixture
def no_valgrind(monkeypatch):
    monkeypatch.setattr(memcheck, "VALGRIND", "no-such-valgrind")


@pytest.mark.parametrize(
    ("macro", "found"),
    [
        (
            "LEAKS",
            {
                (BRANCH, "the branch", True),
                (INDEX, "the index", True),
                (DIVISION, "the division", True),
                (BRANCH, "the branch in keygen", True),
            },
        ),
        ("SLOW_REJECTION", {(BRANCH, "the slow rejection", True)}),
        ("RARE_LEAK", {(BRANCH, "the rare leak", True)}),
        ("SECRET_RETRY", {(BRANCH, "the retry", False)}),
        ("RARE_RETRY", {(BRANCH, "the rare retry", False)}),
        ("EARLY_REFUSAL", {(BRANCH, "the refusal", False)}),
        ("KEY_CHECK 0", {(BRANCH, "the key check", False)}),
        ("KEY_CHECK 4", {(BRANCH, "the key check", True)}),
        ("PUBLIC_LEAKS", set()),
    ],
)
def test_traces_alone_place_each_leak(no_valgrind, macro, found):
    verdict = traced(plain(macro))
    assert {(what, line, judged) for what, _, line, judged in places(verdict)} == {
        (what, line_of(comment), judged) for what, comment, judged in found
    }
    assert verdict.partial == any(not judged for *_, judged in found)


def test_a_runtime_that_has_threads_and_dies_under_valgrind_is_left_unjudged():
    needs("valgrind")
    verdict = traced(plain("HELPING_THREAD", "DUMPS"))
    assert (verdict.verdict, verdict.findings) == ("partial", [])
    assert "could not be traced, because it starts threads" in verdict.detail
    assert "did not finish" in verdict.detail


def with_vectors(*macros):
    """With a manifest, so that no flags are guessed and the code chooses at run time."""
    manifest = MANIFEST + 'sources = ["kem.c", "vectors.c"]\n'
    return plain("VECTORS", *macros) | {"vectors.c": VECTORS, "impl.toml": manifest}


def vector_leaks(names):
    lines = enumerate(VECTORS.splitlines(), 1)
    return {(names[name], n) for n, line in lines for name in names if f"leak: {name} */" in line}


def test_traces_show_leaks_in_vectors_masks_and_libraries(no_valgrind):
    needs_features("avx2")
    expected = {"rare branch": BRANCH, "avx2 gather": INDEX, "avx2 masked store": MASK}
    expected |= {"vptest": BRANCH, "prefetch": INDEX, "float division": DIVISION, "memcmp": BRANCH}
    verdict = traced(with_vectors("VECTOR_LEAKS"))
    assert {(one.what, one.line) for one in verdict.findings} >= vector_leaks(expected)


def test_the_back_end_that_is_timed_is_the_one_that_is_judged():
    needs("valgrind")
    needs_features("avx512bw")
    expected = {"gather": INDEX, "scatter": INDEX, "kortest": BRANCH}
    expected |= {"masked store": MASK, "masked load": MASK, "compress": MASK}
    verdict = traced(with_vectors("VECTOR_LEAKS"))
    wide = {(one.what, one.line) for one in verdict.findings if one.function == "leak_in_avx512"}
    assert wide == vector_leaks(expected)
    assert "but did not run leak_in_avx512." in verdict.detail, verdict.detail[-500:]


def test_what_differs_between_equal_calls_is_left_unjudged(no_valgrind):
    verdict = traced(with_vectors("PROCESS_ID"))
    assert verdict.verdict == "partial"
    assert {(one.what, one.line) for one in verdict.findings} == vector_leaks(
        {"process id": BRANCH}
    )


def test_public_lanes_and_bits_beside_secret_ones_raise_no_alarm(no_valgrind):
    needs_features("avx2")
    verdict = traced(with_vectors())
    assert (verdict.verdict, verdict.findings) == ("passed", []), verdict.detail


@pytest.mark.parametrize("name", ["ml-kem-768/avx2", "ml-kem-768/avx512"])
def test_a_traced_call_gives_the_outputs_of_a_plain_one(name):
    implementation = CATALOG.implementation(name)
    needs_features(*implementation.variant.cpu_features)
    sources, sizes = CATALOG.sources(implementation), implementation.parameters.sizes
    spec = BuildSpec(implementation, sources, Toolchain(), RunnerSettings(), Control())
    with tracing(build_harness(spec)) as tracer:
        kem = KemHarness(tracer.conversation, sizes)
        blank = bytes(sizes.public_key), bytes(sizes.secret_key)
        pk, sk = map(tracer.trace(Call("crypto_kem_keypair", blank)).buffer, (0, 1))
        sent = tracer.trace(Call("crypto_kem_enc", (bytes(sizes.ciphertext), bytes(32), pk)))
        ct, ss = map(sent.buffer, (0, 1))
        received = tracer.trace(Call("crypto_kem_dec", (bytes(32), ct, sk)))
        assert received.buffer(0) == kem.decaps(sk, ct) == ss != bytes(32)
        assert (sent.code, tracer.drawn(sent), tracer.drawn(received)) == (0, 32, 0)


HALF_SECRET = {
    "uxtb %0, r3": False,
    "ubfx %0, r3, #8, #8": False,
    "str r3, [%1]; ldrh %0, [%1]": False,
    "ubfx %0, r3, #9, #8": True,
    "uxtb %0, r3, ror #16": True,
    "lsr %0, r3, #16": True,
    "str r3, [%1]; ldrb %0, [%1, #2]": True,
    "ror r3, r3, #16; uxth %0, r3": True,
    "ldrb r3, [%1, #2]; uxtb %0, r3": True,
    "cmp r2, #1 << 23; it hi; movhi r3, #0; uxtb %0, r3": True,
}


@pytest.mark.slow
@pytest.mark.ci
def test_the_cortex_m4_tells_the_public_half_of_a_word_from_the_secret_one():
    """Compilers pass a struct of two bytes as a word, with whatever the stack held above it."""
    template = (
        "{{ volatile unsigned char word[4] = {{1, 2, sk[32], 0}}; unsigned at; "
        '__asm__ volatile("ldr r2, [%1]; mov r3, r2; {}" : "=&r"(at) : "r"(word) '
        ': "r2", "r3", "cc", "memory"); (void)table[at & 255]; }}'
    )
    head, call, rest = re.split(r"(int crypto_kem_dec\([^;{]*\{)", KEM, maxsplit=1)
    head += call + " static const volatile unsigned char table[256];\n"
    code = head + "\n".join(map(template.format, HALF_SECRET)) + rest
    (run,) = run_own(plain() | {"kem.c": code}, targets=["m4-emu"], checks="all")
    found = {line for what, _, line, _ in places(check(run, "constant-time")) if what == INDEX}
    lines = enumerate(HALF_SECRET.items(), start=head.count("\n") + 1)
    assert {text: line in found for line, (text, _) in lines} == HALF_SECRET
