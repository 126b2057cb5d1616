"""The check `memory`, and the advisory checks, on both platforms."""

from dataclasses import replace

import pytest

from kembench_core.vocabulary.toolchain import Toolchain
from kembench_worker.settings import RunnerSettings
from kembench_x86.memory import check_memory
from support.marks import in_ci
from support.own_code import check, line_of, needs_sandbox, places, plain, run_own, spec_of

FOLDERS = {
    "careless": ("UNALIGNED", "IN_PLACE", "STATIC_WRITE"),
    "uninitialised": ("UNINITIALISED",),
    "clobber": ("CLOBBER",),
    "keeps": ("KEEPS_A_REGISTER",),
}


@pytest.fixture(scope="module", params=["x86", *in_ci("m4-emu")])
def results(request):
    folders = (plain(*macros) for macros in FOLDERS.values())
    return dict(zip(FOLDERS, run_own(*folders, targets=[request.param], checks="all"), strict=True))


def test_advisory_failures_leave_the_run_passed_and_timed(results):
    run = results["careless"]
    assert run.status == "passed", run.error
    assert run.exchange_time()
    failed = {one.name for one in run.checks if one.verdict == "failed (advisory)"}
    assert failed == {"alignment", "reentrancy", "generator-failure", "residue"}
    assert "not ML-KEM" in check(run, "key-checks").detail
    assert check(run, "edge-cases").status == "skipped"


def test_the_verdict_on_memory_is_partial_on_the_cortex_m4(results):
    run = results["careless"]
    assert check(run, "memory").verdict == ("passed" if run.target == "x86" else "partial")


def test_a_crash_at_an_odd_address_names_the_buffer_and_the_line(results):
    run = results["careless"]
    line = line_of("the aligned load" if run.target == "x86" else "the pair of words")
    what = "a crash with the public key at an odd address"
    assert places(check(run, "alignment")) == {(what, "crypto_kem_enc", line, True)}


def test_static_writes_and_overlapping_buffers_are_found(results):
    found = {one.what: one for one in check(results["careless"], "reentrancy").findings}
    assert found["a write to the static variable sink"].line == line_of("the static write")
    assert found["a wrong ciphertext with `ss` overlapping the public key"].operation == "encaps"


def test_each_ignored_failure_of_the_generator_is_found(results):
    findings = check(results["careless"], "generator-failure").findings
    assert [(one.function, one.file) for one in findings] == [
        ("crypto_kem_keypair", "kem.c"),
        ("crypto_kem_enc", "kem.c"),
    ]


@pytest.mark.parametrize("target", in_ci("x86", "m4-emu"))
def test_waiting_for_the_generator_is_a_hang_and_giving_up_is_none(target):
    def reacting(name, reaction):
        files = plain()
        helper = f"__attribute__((noinline)) static void {name}(uint8_t *to, size_t length)"
        body = f"{helper} {{ while (randombytes(to, length)) {{ {reaction} }} }}\n"
        start, rest = files["kem.c"].split("int crypto_kem_keypair")
        rest = rest.replace("randombytes(sk, 64)", f"{name}(sk, 64)")
        return files | {"kem.c": f"{start}{body}int crypto_kem_keypair{rest}"}

    needs_sandbox()
    # A crash's message names the function on the Cortex-M4, and this name has "hung" in it.
    folders = reacting("wait", ""), reacting("mischung", "__builtin_trap();")
    runs = run_own(
        *folders, targets=[target], settings=RunnerSettings(call_timeout=1), checks="all"
    )
    found = [{one.what for one in check(run, "generator-failure").findings} for run in runs]
    assert ["a hang while randombytes fails" in whats for whats in found] == [True, False]


def test_a_secret_on_the_stack_is_found(results):
    findings = check(results["careless"], "residue").findings
    assert any(one.operation == "decaps" and one.judged for one in findings)


def test_output_that_depends_on_old_memory_fails_the_run(results):
    run = results["uninitialised"]
    assert run.status == "failed"
    assert "uninitialised memory in the ciphertext, from byte 5" in check(run, "memory").detail


def test_a_register_that_is_not_restored_is_named(results):
    run = results["clobber"]
    assert run.status == "failed"
    assert "crypto_kem_dec" in run.error
    assert ("r15" if run.target == "x86" else "s17") in run.error


def test_a_register_that_randombytes_may_overwrite_is_overwritten(results):
    assert check(results["keeps"], "roundtrip").status == "failed"


@pytest.mark.parametrize(
    ("flag", "demand"),
    [
        ("-std=c2x", "__STDC_VERSION__ > 201710"),
        ("-funsigned-char", "(char)-1 > 0"),
        ("-fshort-enums", "sizeof(enum {ONE}) == 1"),
    ],
)
def test_the_sanitizers_see_the_language_that_the_job_asks_for(flag, demand):
    files = plain()
    files["kem.c"] += f'_Static_assert({demand}, "it needs {flag}");\n'
    spec = replace(spec_of(files), toolchain=Toolchain(flags=flag))
    assert check_memory(spec, seed=1).verdict == "passed"


def test_a_table_and_a_cache_on_the_heap_are_no_leak():
    found = check_memory(spec_of(plain("KEPT_HEAP")), seed=1)
    assert found.status == "passed", found.detail


@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        ("overread", "An access past the end of the ciphertext"),
        ("intrinsic", "An access past the end of the ciphertext"),
        ("supplied", "An access past the end of the ciphertext"),
        ("lost_heap", "A block of 208 bytes of heap that is never freed"),
        ("stack", "ASan reports stack-buffer-overflow"),
        ("overflow", "Undefined behaviour: signed integer overflow"),
    ],
)
def test_the_sanitizers_find_a_memory_fault(fault, finding):
    files = plain(fault.upper())
    if fault == "intrinsic":
        files = plain("INTRINSIC(p) _mm_cvtsi128_si32(_mm_loadu_si128((const void *)(p)))")
        files["api.h"] += "#include <emmintrin.h>\n"
    found = check_memory(spec_of(files), seed=1)
    summary = found.detail.partition("\n")[0]
    assert (found.status, summary[: len(finding)]) == ("failed", finding)
    assert summary.endswith(f"in planted (kem.c:{line_of(f'the {fault}')}).")


def test_reserved_stack_is_reported_and_must_fit():
    fits, huge = run_own(plain("RESERVED 20000"), plain("RESERVED 2000000"), targets=["m4-emu"])
    assert fits.figure("stack_written", "decaps").value < 2000
    assert 20000 < fits.figure("stack", "decaps").value < 21000
    assert huge.status == "failed"
    assert "overflowed the stack in planted: it reserves 2,000," in huge.error
