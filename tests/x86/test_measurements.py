"""Each figure against code whose true value is known."""

import math

import numpy as np
import pytest

from kembench.report.tables import job_tables
from kembench_core.checking.kem import OPERATIONS
from kembench_worker.control import Control
from kembench_x86 import host, quiet
from kembench_x86.timing import BLOCKS, LAUNCHES
from support.needs import needs_to_run


def figure(result, metric, operation=None):
    (found,) = [m for m in result.measurements if (m.metric, m.operation) == (metric, operation)]
    return found


def build_setup(result):
    """Without the fields that say whether the core happened to be quiet."""
    return {name: value for name, value in result.setup.items() if not name.startswith("timing")}


@pytest.fixture(scope="module")
def log():
    return []


@pytest.fixture(scope="module")
def results(measure, log):
    names = ["ok", "slow", "frame", "big-frame", "heap", "ballast", "inlined"]
    return dict(zip(names, measure(*names, control=Control(log=log.append)), strict=True))


def test_stack_depth_is_that_of_a_known_frame(results):
    small, large = (figure(results[n], "stack", "keygen").value for n in ("frame", "big-frame"))
    assert 4096 < small <= 4096 + 128
    assert large - small == 65536
    assert figure(results["ok"], "stack", "keygen").value <= 128


def test_heap_is_reported(results):
    assert 5000 <= figure(results["heap"], "heap", "keygen").value < 5032
    assert figure(results["heap"], "heap", "encaps").value == 0


def test_code_size_counts_constants_and_static_ram_counts_variables(results):
    def growth(metric):
        return figure(results["ballast"], metric).value - figure(results["ok"], metric).value

    assert 10000 <= growth("code_size") < 10064
    assert 10000 <= growth("static_ram") < 20064


def test_permutations_are_counted_exactly(results):
    def counts(name):
        return [figure(results[name], "keccak_permutations", op).value for op in OPERATIONS]

    assert counts("ok") == [0, 2, 3]
    assert counts("slow") == [0, 4, 6]


def test_the_keccak_share_is_labelled_as_a_model(results):
    keygen, decaps = (figure(results["ok"], "keccak_share", op) for op in ("keygen", "decaps"))
    assert keygen.value == 0 < decaps.value
    assert (decaps.unit, decaps.provenance) == ("percent", "modelled")


def test_a_permutation_that_cannot_be_watched_gives_no_figure(results, log):
    assert results["inlined"].status == "passed"
    assert not [m for m in results["inlined"].measurements if "keccak" in m.metric]
    assert any("no Keccak figures. This build inlined" in line for line in log)


def test_summaries_come_from_the_raw_samples(results):
    result = results["ok"]
    assert list(result.samples) == list(OPERATIONS)
    for operation, samples in result.samples.items():
        probes = result.probes[operation]
        assert np.shape(samples) == (LAUNCHES, BLOCKS, 16)
        assert np.shape(probes.clock) == np.shape(probes.width) == (LAUNCHES, BLOCKS, 17)
        cycles = np.array(probes.cycles)
        sources = {"cycles": cycles[cycles > 0] if result.facts.is_quiet else samples}
        if result.setup["counter"] == "rdtsc":
            sources["ticks"] = samples
        for metric, readings in sources.items():
            ordered, summary = np.sort(readings, axis=None), figure(result, metric, operation)
            quarters = [ordered[math.ceil(k * len(ordered) / 4) - 1] for k in (1, 2, 3)]
            assert [summary.q1, summary.value, summary.q3] == quarters
            assert summary.sample_count == len(ordered)


def test_the_unit_follows_the_method(results):
    in_ticks = results["ok"].facts.timing == "ticks"
    units = {figure(results["ok"], metric, "encaps").unit for metric in ("cycles", "mean_cycles")}
    assert units == {"tsc_ticks" if in_ticks else "core_cycles"}


def test_a_job_can_ask_for_plain_ticks(measure):
    (run,) = measure("ok", ticks=True)
    cycles = figure(run, "cycles", "encaps")
    assert (cycles.unit, cycles.low, run.setup["counter"]) == ("tsc_ticks", None, "rdtsc")
    assert cycles.value == figure(run, "ticks", "encaps").value
    (table,) = [table for table in job_tables([run]) if table.title.startswith("Time on")]
    assert "Times are plain ticks, because the job asked for them." in table.notes


def test_the_probes_have_their_stated_lengths(results):
    """Whatever the clock and the other thread do, the two chains stand as 6,000 to 4,000."""
    if not host.core_width(host.timing_cpu(None)):
        pytest.skip("the latencies of this core are not known")
    probes = results["ok"].probes["decaps"]
    assert np.median(np.divide(probes.clock, np.maximum(probes.check, 1))) == pytest.approx(
        quiet.CLOCK_CYCLES / quiet.CHECK_CYCLES, rel=0.2
    )


def test_twice_the_work_is_the_slower_side_of_a_ratio(results):
    assert results["ok"].comparisons == []
    decaps = results["slow"].comparisons[2]
    assert (decaps.operation, decaps.baseline, decaps.baseline_position) == ("decaps", "toy/ok", 0)
    assert decaps.low <= decaps.speedup <= decaps.high
    assert decaps.speedup < 1
    assert decaps.setup_differences == ["variant_flags"]


def test_a_matrix_says_what_differs(measure):
    runs = measure("ok", compilers=["gcc", "clang"], flags=["-O1", "-O2 -flto"])
    assert [run.status for run in runs] == ["passed"] * 4, [run.error for run in runs]
    assert len({run.setup["build_digest"] for run in runs}) == 4
    differences = [run.comparisons[0].setup_differences for run in runs[1:]]
    assert differences == [["flags"], ["compiler"], ["compiler", "flags"]]


def test_a_second_run_uses_the_cached_build(measure, results):
    lines = []
    (again,) = measure("ok", control=Control(log=lines.append))
    assert build_setup(again) == build_setup(results["ok"])
    assert not any("Compiling" in line for line in lines)


def test_kernels_are_compared_with_the_baseline_and_with_their_original(measure, results):
    base, other = measure("ok", "heap", kernels=True)
    assert [check.name for check in base.checks][-1] == "kernels"
    assert list(base.samples) == [*OPERATIONS, "keccak", "slow"]
    pairs = [(c.operation, c.baseline_position, c.baseline_operation) for c in other.comparisons]
    assert pairs[3:] == [("keccak", 0, "keccak"), ("slow", 0, "slow"), ("slow", 1, "keccak")]
    assert other.comparisons[-1].speedup < 1
    assert build_setup(base) == build_setup(results["ok"])  # the KEM's build has none of their code


def test_a_permutation_in_vector_registers_counts_once(measure):
    needs_to_run("ctru-768/avx512")
    (run,) = measure("ctru-768/avx512")
    assert [figure(run, "keccak_permutations", op).value for op in OPERATIONS] == [6, 9, 23]


def test_the_built_in_permutation_counts(measure):
    """Ours follow from the sizes. ML-KEM-768 squeezes its matrix and its noise four at a time."""
    needs_to_run(*(names := ("ctru-768/avx2", "ml-kem-768/upstream")))
    ours, theirs = measure(*names)
    assert [figure(ours, "keccak_permutations", op).value for op in OPERATIONS] == [6, 9, 23]
    assert figure(theirs, "keccak_permutations", "keygen").value == 1 + 2 * 4 * 3 + 3 + 2 * 4 + 9
