"""The RTL of kyber-polymul."""

import subprocess
from itertools import product

import numpy as np
import pytest

from kembench_core.vocabulary.subjects import DESIGN_OPERATIONS
from kembench_fpga import model
from kembench_fpga.kem_leaks import differences
from kembench_fpga.multiplier import MultiplierChecker, call_with, extreme_polynomials
from kembench_fpga.simulation import simulated
from support.builds import CATALOG
from support.designs import (
    build_bench,
    computed,
    figures,
    new_flow,
    project_of,
    run_designs,
    verdicts,
)
from support.marks import in_ci, slow

RTL = CATALOG.root / "kyber-polymul"
CYCLES = {
    16: {"ntt": 71, "intt": 73, "pwm": 65, "polymul": 225},
    8: {"ntt": 121, "intt": 123, "pwm": 121, "polymul": 427},
    4: {"ntt": 233, "intt": 235, "pwm": 233, "polymul": 843},
    2: {"ntt": 457, "intt": 459, "pwm": 457, "polymul": 1675},
}


def reduce_everything(folder, source):
    (folder / "k2red.sv").write_text(source)
    bench = build_bench(folder, "reducer_bench.cpp", "k2red", [f"{RTL}/polymul_pkg.sv", "k2red.sv"])
    return [int(word) for word in subprocess.check_output([bench]).split()]


def test_the_reducer_on_every_input(tmp_path):
    assert reduce_everything(tmp_path, (RTL / "k2red.sv").read_text()) == [1 << 24, 0, -1805, 1779]


def test_a_reducer_with_too_few_bits_is_caught(tmp_path):
    """The paper's erratum: the first step needs 17 bits."""
    source = (RTL / "k2red.sv").read_text().replace("{3{first_q[16]}}", "{3{first_q[15]}}")
    _, wrong, *_ = reduce_everything(tmp_path, source)
    assert wrong > 0


@pytest.mark.slow
@pytest.mark.ci
def test_ml_kem_gets_its_known_answers_from_the_rtl():
    (run,) = run_designs(CATALOG, "fpga-sim", "kyber-polymul/k2red-16")
    names = ("lint", "arithmetic", "roundtrip", "kat", "rejection", "power-up")
    assert verdicts(run) == dict.fromkeys(names, "passed"), run.error
    assert "no warning" in run.checks[0].detail
    assert figures(run, "cycles") == CYCLES[16]
    assert figures(run, "transfer_cycles") == {"ntt": 517, "intt": 517, "pwm": 773, "polymul": 773}
    assert {(m.unit, m.provenance) for m in run.measurements} == {("clock_cycles", "simulated")}


@pytest.mark.parametrize("butterflies", [16, *slow(8, 4), 2])
def test_any_12_bit_input_gives_the_right_result_in_the_same_time(butterflies):
    flow, random = new_flow(), np.random.default_rng(butterflies)
    inputs = [*extreme_polynomials(top=4095), *random.integers(4096, size=(30, model.N))]
    with simulated(project_of(CATALOG, f"kyber-polymul/k2red-{butterflies}"), flow) as link:
        assert MultiplierChecker(link, flow.control).check_arithmetic(seed=1).status == "passed"
        for index, operation in product(range(len(inputs)), DESIGN_OPERATIONS):
            operands = [inputs[index], inputs[index - 1]][: model.OPERANDS[operation]]
            result, cycles, _ = computed(link, operation, *operands)
            assert result == list(model.DEFINITIONS[operation](*operands))
            assert cycles == CYCLES[butterflies][operation]


@pytest.mark.parametrize("butterflies", [*in_ci(2), *slow(16)])
def test_nothing_of_an_operation_stays_in_the_core(butterflies):
    project, flow = project_of(CATALOG, f"kyber-polymul/k2red-{butterflies}"), new_flow()
    operands = np.random.default_rng(1).integers(model.Q, size=(2, 2, model.N))
    assert differences(project, [call_with("polymul", *pair) for pair in operands], flow) == []


def test_the_models_transforms_multiply_as_schoolbook_does():
    for a, b in np.random.default_rng(1).integers(model.Q, size=(20, 2, model.N)):
        assert list(model.intt(model.pwm(model.ntt(a), model.ntt(b)))) == list(model.polymul(a, b))
    x = np.eye(model.N, dtype=np.int64)
    assert list(model.polymul(x[1], x[255])) == list((model.Q - 1) * x[0])
