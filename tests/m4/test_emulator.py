"""The target m4-emu, on the toy and its planted faults."""

import re
import subprocess
import sys
import threading
from functools import partial

import pytest
from unicorn.arm_const import UC_ARM_REG_R2, UC_ARM_REG_R4

from kembench.report.labels import labelled
from kembench.report.markup import to_markdown
from kembench.report.profiles import profile_table
from kembench.report.spreadsheet import to_csv
from kembench.report.tables import job_tables
from kembench_core.checking.kem import OPERATIONS
from kembench_m4.emulator import cortex_m4
from kembench_m4.image import FLASH, RAM
from kembench_worker.control import Cancelled, Control
from kembench_worker.settings import RunnerSettings
from support.own_code import check, plain, run_own


@pytest.fixture(scope="module")
def emulate(measure):
    return partial(measure, targets=["m4-emu"])


@pytest.fixture(scope="module")
def runs(emulate):
    names = ("ok", "slow", "frame", "big-frame", "ballast", "divides", "inlined")
    return dict(zip(names, emulate(*names, seed=1), strict=True))


def figure(run, metric, operation=None):
    found = [m.value for m in run.measurements if (m.metric, m.operation) == (metric, operation)]
    return found[0] if found else None


def test_no_figure_claims_to_be_measured(runs):
    assert [check.status for check in runs["ok"].checks] == ["passed"] * 3
    assert {(m.metric, m.provenance) for m in runs["ok"].measurements} == {
        ("mean_cycles", "modelled"),
        *((m, "modelled") for m in ("cycles", "cycles_l4r5zi", "keccak_share", "hashing_share")),
        *((m, "simulated") for m in ("instructions", "keccak_permutations", "stack")),
        *((m, "simulated") for m in ("stack_written", "code_size", "static_ram")),
        *(("random_bytes", "simulated"), ("generator_cycles", "modelled")),
    }


def test_code_too_large_for_the_f407_is_timed_on_the_l4r5zi_alone(emulate):
    ok, frame, ballast = emulate("ok", "large-frame", "large-ballast")
    for run, cause in ((frame, "bytes of stack, and"), (ballast, "overflows RAM")):
        assert figure(run, "cycles", "encaps") is figure(run, "mean_cycles", "encaps") is None
        assert cause in run.setup["caveat"]
        assert "640 KiB" in next(a for a in run.artifacts if a.name == "firmware.bin").description
        times = [figure(one, "cycles_l4r5zi", "keygen") for one in (ok, run)]
        ratio = run.comparisons[0]
        assert (ratio.metric, ratio.speedup) == ("cycles_l4r5zi", times[0] / times[1])
        assert run.profile[0].cycles == times[1]
    assert "112 KiB" in next(a for a in ok.artifacts if a.name == "firmware.bin").description
    assert "compared on the L4R5ZI" in to_markdown(job_tables([ok, frame]))


def test_pqm4s_generator_is_added_where_pqm4_is_the_yardstick(runs):
    run = runs["ok"]
    assert [figure(run, "random_bytes", op) for op in OPERATIONS] == [64, 32, None]
    assert figure(run, "generator_cycles", "encaps") == 8 * 68 - 23
    table = next(t for t in job_tables([run]) if t.title.startswith("Time with pqm4's generator"))
    expected = figure(run, "cycles_l4r5zi", "encaps") + 8 * 68 - 23
    assert table.as_text().rows[1][1::2] == ["NUCLEO-L4R5ZI", f"{expected:,}"]


@pytest.mark.parametrize("access", ["1160", "1168"], ids=["str", "ldr"])
def test_an_it_block_ends_although_it_touches_a_new_page(access):
    # movs r0, #0; it eq; the access to [r2]; movs r0, #1; b over a nop; movs r4, #7
    code, core = bytes.fromhex(f"0020 08bf {access} 0120 00e0 00bf 0724"), cortex_m4()
    core.mem_write(FLASH.start, code)
    core.reg_write(UC_ARM_REG_R2, RAM.start)
    core.emu_start(FLASH.start | 1, FLASH.start + len(code))
    assert core.reg_read(UC_ARM_REG_R4) == 7


def test_another_seed_gives_the_same_figures(emulate, runs):
    (again,) = emulate("ok", seed=2)
    assert (again.measurements, again.profile) == (runs["ok"].measurements, runs["ok"].profile)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_the_profile_sums_to_the_total(runs, operation):
    entries = [entry for entry in runs["ok"].profile if entry.operation == operation]
    total = figure(runs["ok"], "cycles", operation)
    assert entries[0].cycles == sum(entry.own_cycles for entry in entries) == total


def test_the_profile_follows_the_calls(runs):
    path, paths = [], {}
    for entry in runs["ok"].profile:
        path[entry.depth :] = [entry.function.partition(".")[0]]
        paths[tuple(path)] = entry.calls
    permutations = {p: calls for p, calls in paths.items() if p[-1] == "keccak_f1600"}
    assert sum(n for p, n in permutations.items() if p[0] == "crypto_kem_dec") == 3
    assert all("sponge_hash" in p for p in permutations)
    assert paths["crypto_kem_enc", "misbehave"] == paths["crypto_kem_enc", "randombytes"] == 1


def test_hashing_figures(runs):
    counts = [figure(runs["slow"], "keccak_permutations", op) for op in OPERATIONS]
    assert counts == [0, 4, 6]
    keccak, hashing = (figure(runs["ok"], f"{m}_share", "encaps") for m in ("keccak", "hashing"))
    assert 80 < keccak < hashing < 100
    assert figure(runs["inlined"], "keccak_share", "encaps") is None


def test_a_comparison_carries_the_models_error(runs):
    ratio = next(c for c in runs["slow"].comparisons if c.operation == "decaps")
    cycles = [figure(runs[name], "cycles", "decaps") for name in ("ok", "slow")]
    assert ratio.speedup == cycles[0] / cycles[1] == pytest.approx(0.5, abs=0.02)
    assert (ratio.interval, ratio.confidence) == ("model_error", None)
    assert ratio.high / ratio.speedup == pytest.approx(1.033, abs=0.002)


def test_tables_show_the_error_and_the_published_rivals(runs):
    tables = {table.title: table.as_text() for table in job_tables(list(runs.values()))}
    for title in (
        "Time on m4-emu, in core cycles of an STM32F407 (modelled)",
        "Speed-up on m4-emu, against toy/ok (modelled)",
    ):
        assert any("timing model is off by" in note for note in tables[title].notes)
    published = next(table for title, table in tables.items() if "(published)" in title)
    row = ["lightsaber/m4fspeed", "STM32F4DISCOVERY", "pqm4 at 3743a66", "352,196"]
    assert row in [row[:4] for row in published.rows]
    profile = profile_table(*labelled([runs["ok"]]))
    assert profile.title == "Profile of toy/ok, in core cycles (modelled)"
    assert "100.0%" in to_markdown([profile])
    assert "setup_model_error" in to_csv([runs["ok"]])


def test_stack_depth_against_frames_of_known_size(runs):
    small, big = (figure(runs[name], "stack", "keygen") for name in ("frame", "big-frame"))
    assert 4096 <= small < 4096 + 64
    assert big - small == 65536


def test_flash_and_static_ram(runs):
    for metric in ("code_size", "static_ram"):
        assert 10_000 <= figure(runs["ballast"], metric) - figure(runs["ok"], metric) < 10_100


def test_a_division_is_declared(runs):
    assert figure(runs["divides"], "unmodelled_instructions", "encaps") == 1
    assert figure(runs["ok"], "unmodelled_instructions", "encaps") is None


def test_kernels(emulate):
    good, wrong, missing = emulate("ok", "wrong-kernel", "missing-kernel", kernels=True)
    (alternative,) = good.comparisons
    assert (alternative.operation, alternative.baseline_operation) == ("slow", "keccak")
    assert alternative.speedup == pytest.approx(1 / 3, abs=0.001)
    assert "does not give the known answers" in wrong.error
    assert "has no kernel slow" in missing.error
    assert wrong.measurements == wrong.profile == []


IN_MISBEHAVE = "in misbehave, called from crypto_kem_enc"
FAULTS = {
    "crash": f"crypto_kem_enc wrote to the unmapped address 0x7000000. {IN_MISBEHAVE}",
    "hang": f"hung for 0.5 s {IN_MISBEHAVE}",
    "runs-data": "crypto_kem_enc jumped out of flash into RAM",
    "aborts": "hit a trap or an undefined instruction in abort, called from misbehave",
    "unaligned-pair": f"unaligned access of several words, which faults on silicon, {IN_MISBEHAVE}",
    "clobbers": "crypto_kem_enc did not restore s17",
    "huge-frame": "crypto_kem_keypair overflowed the stack in ",
    "huge-ballast": "overflows RAM: it needs 1,048,5.. bytes.* largest symbol is variables",
    "huge-constants": "overflows flash: .* largest symbol is constants",
    "heap": "needs a heap",
    "chatter": "needs files or a console",
    "overrun": "crypto_kem_keypair wrote past the end of the public key",
    "missing-function": "crypto_kem_dec",
    "rare-mistake": "First difference: count",
    "leaky": "The rejection check failed.* rejection secret",
}


@pytest.mark.parametrize("variant", FAULTS)
def test_a_fault_is_named(emulate, variant):
    (run,) = emulate(variant, settings=RunnerSettings(call_timeout=0.5))
    assert (run.status, run.measurements) == ("failed", [])
    assert re.search(FAULTS[variant], run.error, re.DOTALL), run.error


@pytest.mark.slow
def test_a_leak_that_the_tracking_loses_still_shows_in_the_whole_traces(monkeypatch):
    monkeypatch.setattr("kembench_m4.constant_time._own_sites", lambda *_: {})
    monkeypatch.setattr("kembench_worker.findings.kept_verdict", lambda _, __, make: make())
    runs = run_own(plain("LEAKS"), plain(), targets=["m4-emu"], checks="all")
    lost = [[f for f in check(run, "constant-time").findings if "traces" in f.what] for run in runs]
    assert [[finding.function for finding in found] for found in lost] == [["planted"], []]


def test_another_compiler_is_unsupported(emulate):
    (run,) = emulate("ok", compilers=["clang"])
    assert run.status == "unsupported"
    assert "Ask for gcc, not clang" in run.error


def test_an_endless_loop_can_be_cancelled(emulate, toy_image):
    toy_image("hang")
    control = Control()
    threading.Timer(1, control.stop.set).start()
    with pytest.raises(Cancelled):
        emulate("hang", control=control, settings=RunnerSettings(call_timeout=3600))


def test_the_sandboxed_emulator_starts_without_the_large_libraries():
    script = "import sys, kembench_m4.emulator; print({'numpy', 'pydantic'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
