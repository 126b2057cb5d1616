"""Single functions and a user's own kernels, built, checked and timed on both platforms."""

import json
import subprocess

import pytest

import kembench
from kembench.analysis.times import speedup
from kembench_core.custom.uploads import find_uploads
from kembench_core.jobs.plan import JobSpec, plan_job
from kembench_core.schemes.catalog import Catalog
from kembench_m4.build import GCC
from kembench_worker.control import Control
from kembench_worker.runner import load_runner, run_batch
from kembench_worker.settings import RunnerSettings
from support.firmware import needs
from support.marks import in_ci
from support.own_code import check, copy_of, needs_sandbox, plain, run_own, tree_of
from support.stack import COMMAND, environment, wait_for

SOURCE = """#include <stdint.h>
#define EACH for (int i = 0; i < 16; i++)
static int16_t barrett(int16_t a) { return a - 3329 * ((20159 * a + (1 << 25)) >> 26); }
int16_t by_steps(int16_t a) { for (volatile int16_t x = a;; x -= 3329) if (x < 3329) return x; }
int16_t rarely_wrong(int16_t a) { return barrett(a) + (a == 12345); }
void plain(int16_t out[16], const int16_t in[16]) { EACH out[i] = in[i] % 3329; }
void deep(int16_t *r) { volatile int16_t t[200]; EACH t[i] = r[i]; EACH r[i] = barrett(t[i]); }
void at_the_end(int16_t *r) { EACH r[i] = barrett(r[i]) + (i == 5) * (r[i] == 32767); }
void one_more(int16_t *r) { deep(r); r[16] = 0; }
void leaky(int16_t *r) { EACH r[i] = by_steps(r[i]); }
void reads_on(int16_t r[16]) { r[0] = *(volatile int16_t *)(r + 16); }
"""
ASSEMBLY = {
    "x86": ".globl same, spoils\nspoils: xor %ebx, %ebx\nsame: mov %edi, %eax\nret\n",
    "m4-emu": ".syntax unified\n.globl same, spoils\nspoils: movs r4, #0\nsame: bx lr\n",
}
NTT = """#include <stdint.h>
extern const int16_t zetas[128];
void ntt(int16_t r[256])
{
  for (int half = 128, k = 1; half >= 2; half /= 2)
    for (int start = 0; start < 256; start += 2 * half, k++)
      for (int j = start; j < start + half; j++) {
        const int32_t t = zetas[k] * r[j + half] % 3329;
        r[j + half] = (r[j] - t) % 3329;
        r[j] = (r[j] + t) % 3329;
      }
}
"""
ZETAS = ", ".join(str(pow(17, int(f"{i:07b}"[::-1], 2), 3329)) for i in range(128))
TABLE = """#include <string.h>
#include "kembench_kernel.h"
static void in(void *work, const uint8_t *input) { memcpy(work, input, 64); }
static void out(uint8_t *output, void *work) { memcpy(output, work, 64); }
static void times(void *work) { for (uint8_t *a = work, n = 64; n--;) a[n] *= 3; }
static void adds(void *work) { for (uint8_t *a = work, n = 64; n--;) a[n] += a[n] << SHIFT; }
const kembench_kernel kembench_kernels[] = {
    {"times", 64, 64, in, times, out}, {"adds", 64, 64, in, adds, out}, {0}};
"""
KERNELS = """
[kernels]
times.description = "By a product"
adds = { description = "By a sum", computes = "times" }
"""

both_platforms = pytest.mark.parametrize("target", ["x86", "m4-emu"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    needs_sandbox()
    zetas = f"#include <stdint.h>\nconst int16_t zetas[128] = {{{ZETAS}}};"
    tree_of({"f.c": SOURCE, "ntt.c": NTT, "zetas.c": zetas}).write(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def runs_of(*functions, target="x86", quick=True, **contract):
    if target != "x86":
        needs(GCC)
    return kembench.run(*functions, targets=[target], quick=quick, contract=contract or None).runs


@both_platforms
def test_each_function_is_held_against_the_first(target):
    names = (f"f.c:{name}" for name in ("plain", "deep", "at_the_end", "one_more", "leaky"))
    first, deep, at_the_end, one_more, leaky = runs_of(*names, target=target, modulo=3329)
    assert [(one.name, one.verdict) for one in deep.checks] == [
        ("kernels", "passed"),
        ("constant-time", "passed"),
    ]
    assert deep.facts.output_ranges["r"][1] in range(1600, 1665)
    assert (
        first.figure("stack", "plain").value < 32 < 300 < deep.figure("stack", "plain").value < 600
    )
    assert 20 < deep.figure("code_size", "plain").value < 1000
    assert [one.baseline for one in deep.comparisons] == ["custom/f.c:plain"]
    assert "r[5] is -522, not 2806 modulo 3329, for r = {[5] = 32767, " in at_the_end.error
    assert "one_more writes to r[16], and r has 16 elements." in one_more.error
    (leak, *_) = check(leaky, "constant-time").findings
    assert (leaky.status, leak.file, leak.line) == ("failed", "f.c", 4)
    assert leaky.figure("cycles", "plain").value > deep.figure("cycles", "plain").value


def test_every_value_of_a_small_range_is_tried_and_a_leaky_reference_still_serves():
    names = ("f.c:by_steps", "f.c:barrett", "f.c:rarely_wrong")
    first, barrett, wrong = runs_of(*names, quick=False, modulo=3329)
    assert (first.status, check(first, "constant-time").verdict) == ("passed", "failed (advisory)")
    assert barrett.facts.output_ranges == {"return": (-1664, 1664)}
    assert first.setup["calls"] == barrett.setup["calls"] != "in a loop"
    assert barrett.comparisons and "for a = 12345." in wrong.error


def test_a_loop_does_not_time_a_function_on_its_own_outputs():
    """After one call in place, `leaky` would have no step left to make."""
    costs = [
        runs_of("f.c:leaky", lengths={"r": 16}, ranges={"r": (x, x + 9)}, public=["r"])[0]
        for x in (0, 32000)
    ]
    assert all(check(run, "constant-time").status == "passed" for run in costs)
    few, many = (run.figure("cycles", "leaky").value for run in costs)
    assert many > 2 * few


@pytest.mark.parametrize("target", ["x86", *in_ci("m4-emu")])
def test_assembly_shares_the_prototype_and_must_keep_the_registers(folder, target):
    (folder / "f.s").write_text(ASSEMBLY[target])
    _, same, spoils = runs_of("f.c:barrett", "f.s:same", "f.s:spoils", target=target, modulo=3329)
    assert (same.status, same.facts.tuning) == ("passed", "tuned")
    assert "did not restore r" in spoils.error
    if target == "m4-emu":  # the call around it is no part of its figures
        assert same.figure("instructions", "barrett").value == 1


def test_nothing_passes_against_a_reference_that_reads_past_its_input():
    first, other = runs_of("f.c:reads_on", "f.c:deep")
    assert "depends on more than its inputs" in first.error
    assert (other.status, other.measurements) == ("unsupported", [])


@pytest.mark.parametrize(
    ("target", "variant"), [("x86", "ref"), pytest.param("m4-emu", "m4", marks=pytest.mark.slow)]
)
def test_a_built_in_kernel_stands_on_either_side(target, variant):
    ntt, inverse = (f"ml-kem-768/{variant}:{name}" for name in ("ntt", "intt"))
    assert runs_of("ntt.c:ntt", ntt, target=target)[1].comparisons[0].speedup > 1.2
    assert "differs from its reference" in runs_of(inverse, "ntt.c:ntt", target=target)[1].error


@pytest.mark.slow
@pytest.mark.ci
def test_the_gate_holds_a_function_to_its_stack():
    needs(GCC)
    options = {"targets": ["m4-emu"], "contract": {"modulo": 3329}, "limits": {"stack": 0}}
    gate = kembench.compare("f.c:plain", "f.c:deep", quick=True, fail_above=1000, **options).gate
    assert (gate.verdict, gate.summary[:27]) == ("regression", "Regression: stack of plain ")


def test_one_kernel_of_a_folder_stands_alone(folder):
    variant = '[variants.mine]\nsources = ["k.c"]\ndefines = { SHIFT = 1 }'
    tree_of({"impl.toml": variant + KERNELS, "k.c": TABLE}).write(folder / "mine")
    _, adds = runs_of("mine:times", "mine:adds")
    assert (adds.implementation, adds.comparisons[0].operation) == ("custom/mine:adds", "times")


def test_a_folder_of_kernels_needs_no_kem_and_no_recorded_answers():
    def alone(shift):
        variant = f'[variants.mine]\nsources = ["k.c"]\ndefines = {{ SHIFT = {shift} }}'
        return run_own({"impl.toml": variant + KERNELS, "k.c": TABLE}, kernels=True)[0]

    good, bad = alone(1), alone(2)
    assert [(c.operation, c.baseline_operation) for c in good.comparisons] == [("adds", "times")]
    assert "adds differs from its reference: output[0] is " in bad.error


@pytest.mark.parametrize(
    ("macros", "status"),
    [pytest.param((), "passed", marks=pytest.mark.slow), (("KEPT_BITS 3",), "failed")],
)
def test_a_kems_own_kernels_are_compared_and_timed_even_if_it_is_wrong(macros, status):
    manifest = '[variants.mine]\nheaders = ["api.h"]\nsources = ["kem.c"]\nkernel_sources = ["k.c"]'
    files = {"impl.toml": manifest + KERNELS, "k.c": f"#define SHIFT 1\n{TABLE}"}
    (run,) = run_own(plain(*macros) | files, kernels=True)
    assert (run.status, check(run, "kernels").verdict) == (status, "passed"), run.error
    assert run.figure("cycles", "times") and run.figure("cycles", "adds")


def test_kernels_are_compared_within_a_set_whoever_wrote_them():
    copies = [find_uploads(tree_of(copy_of(f"{s}-512/ref")), s)[0] for s in ("ml-kem", "ctru")]
    catalog = Catalog.load().including({u.reference: (u.implementation, u.sources) for u in copies})
    ml_kem, ctru = (upload.reference for upload in copies)
    names = [ml_kem, "ml-kem-512/ref", ctru]
    spec = JobSpec(implementations=names, baseline=ml_kem, kernels=True)
    plan, settings = plan_job(spec, catalog, quick=True), RunnerSettings()
    needs_sandbox()
    runs = run_batch(load_runner("x86", settings), plan.batch(plan.runs), settings, Control())
    same, other = (
        {c.operation for c in r.comparisons if c.baseline_position == 0} for r in runs[1:]
    )
    assert same > other == {"keygen", "encaps", "decaps"}
    assert speedup(runs[1], runs[0], ["ntt"]) and not speedup(runs[2], runs[0], ["ntt"])


@pytest.mark.parametrize("name", in_ci("ctru-768/ref"))
def test_noise_that_decryption_corrects_fails_the_kernels_unasked(name):
    (run,) = run_own(copy_of(name, ("ctru/exact.c", "(2 * Q)", "(2 * (Q + 1))")), checks="all")
    assert [one.name for one in run.checks if one.fails_the_run] == ["kernels"]


def test_the_command_prints_a_table_and_exits_by_the_verdict():
    def kernel(*words):
        command = [*COMMAND, "kernel", "--quick", "f.c:plain", *words]
        return subprocess.run(command, env=environment(), capture_output=True, text=True)

    good = kernel("f.c:deep", "--modulo", "3329", "--range", "in=-9..9")
    assert (good.returncode, "-9..9" in good.stdout, "times as fast" in good.stdout) == (
        0,
        True,
        True,
    )
    wrong = kernel("f.c:deep", "--json")
    assert (wrong.returncode, json.loads(wrong.stdout)["status"]) == (1, "failed")
    assert (misspelt := kernel("f.c:dep")).returncode == 2 and "'deep'" in misspelt.stderr


@pytest.mark.slow
def test_watching_gives_a_verdict_for_each_save(folder):
    command, log = [*COMMAND, "kernel", "f.c:barrett", "g.c:g", "--watch"], folder / "log"
    (folder / "g.c").write_text("short g(short a) { return a; }")
    with (
        log.open("w") as file,
        subprocess.Popen(command, env=environment(), stdout=file, stderr=file) as process,
    ):
        try:
            for looks in (1, 2):
                wait_for(lambda count=looks: log.read_text().count("Waiting for a save") >= count)
                (folder / "g.c").write_text(SOURCE.replace("barrett", "g"))
        finally:
            process.terminate()
    wrong, right, _ = log.read_text().split("Waiting for a save")
    assert "differs from its reference" in wrong and "times as fast" in right
