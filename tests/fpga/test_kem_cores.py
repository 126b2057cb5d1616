"""Our whole KEMs in RTL. tests/impls/test_release_builds.py checks their known answers."""

import subprocess

import numpy as np
import pytest

from kembench_core.custom.template import template
from support import ctru_model
from support.builds import CATALOG, is_left_to_ci
from support.designs import BENCHES, build_bench, catalog_of, figures, run_designs, verdicts
from support.marks import slow
from support.own_code import needs_sandbox

CORES = [name for name, one in CATALOG.implementations.items() if one.design and one.kind == "kem"]


@pytest.mark.parametrize("name", ["ml-kem-768/rtl", "ctru-768/rtl"])
def test_a_quick_look(name):
    (run,) = run_designs(CATALOG, "fpga-sim", name, quick=True)
    assert set(verdicts(run).values()) == {"passed"}, run.error
    assert "no warning" in run.checks[0].detail

    sizes, drawn = run.facts.sizes, figures(run, "random_bytes")
    assert figures(run, "stream_bits") == {None: 64}
    assert {op: 8 * words for op, words in figures(run, "transfer_cycles").items()} == {
        "keygen": drawn["keygen"] + sizes.public_key + sizes.secret_key,
        "encaps": drawn["encaps"] + sizes.public_key + sizes.ciphertext + sizes.shared_secret,
        "decaps": sizes.secret_key + sizes.ciphertext + sizes.shared_secret,
    }
    if name == "ctru-768/rtl":  # six permutations of 24 rounds, and the round that absorbs
        assert (
            next(usage for usage in run.modules if usage.module == "keccak").busy["keygen"] == 145
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.ci] * is_left_to_ci(n, "fpga-sim")) for n in CORES]
)
def test_all_checks(name):
    (run,) = run_designs(CATALOG, "fpga-sim", name, checks="all")
    assert "failed" not in verdicts(run).values(), run.checks
    assert {"kat", "edge-cases", "residue"} <= {
        n for n, v in verdicts(run).items() if v == "passed"
    }
    assert [check.name for check in run.checks if check.partial] == []


PLANTED = {
    "rejection": ("common/rtl/kem_writer.sv", "OnlyIfRejected && !rejected_q", "OnlyIfRejected"),
    "residue": ("common/rtl/kem_inbox.sv", "{4{wipe_i.active}}", "{1'b0, {3{wipe_i.active}}}"),
    "key-checks": ("common/rtl/kem_reader.sv", "below_q_o != '1", "below_q_o[2:0] != '1"),
    "constant-time": (
        "common/rtl/kem_core.sv",
        ".wants_copy_i  (wants_copy)",
        ".wants_copy_i(wants_copy && !(u_writer.rejected_q && u_writer.copies_q[1]))",
    ),
}


@pytest.mark.parametrize("check", slow(*PLANTED))
def test_a_planted_fault_fails_its_check(tmp_path, check):
    needs_sandbox()
    files = template(CATALOG, CATALOG.implementation("ml-kem-512/rtl"))
    catalog = catalog_of(files, tmp_path, PLANTED[check])
    (run,) = run_designs(catalog, "fpga-sim", "custom/mine", checks="all")
    assert [name for name, status in verdicts(run).items() if status == "failed"] == [check]
    assert run.facts.parameter_set == "ml-kem-512"


@pytest.fixture(scope="module")
def ctru_parts(tmp_path_factory):
    rtl = [
        CATALOG.root / "common/rtl/kem_pkg.sv",
        *(CATALOG.root / f"ctru/rtl/{name}.sv" for name in ("ctru_reducer", "e8_decoder")),
        BENCHES / "rtl/ctru_parts.sv",
    ]
    folder = tmp_path_factory.mktemp("parts")
    return build_bench(folder, "ctru_bench.cpp", "ctru_parts", list(map(str, rtl)))


def test_ctrus_reducer_keeps_its_bounds_on_every_product(ctru_parts):
    lines = subprocess.check_output([ctru_parts, "reduce"], text=True).splitlines()
    found = {int(line.split()[0]): [int(word) for word in line.split()[1:]] for line in lines}
    assert [wrong for wrong, _ in found.values()] == [0, 0, 0]
    assert found[2689][1] + 1024 < 2689  # so the last reduction of the exact product is exact


def test_the_e8_decoder_equals_its_definition_with_ties(ctru_parts):
    random = np.random.default_rng(8)
    coarse = [random.integers(1024 // step, size=(1000, 8)) * step for step in (1, 64, 128, 256)]
    blocks = np.concatenate(coarse)
    text = " ".join(map(str, blocks.ravel()))
    nibbles = subprocess.check_output([ctru_parts, "decode"], input=text, text=True).split()
    assert ctru_model.pack(list(map(int, nibbles)), 4) == ctru_model.decode(blocks, 1024)
