"""The table generators, and the proof of the bounds."""

import shutil
import subprocess
import sys

import pytest

from support.vectors import REPO


def generate(impls, *options):
    script = impls / "common/tools/generate_tables.py"
    return subprocess.run([sys.executable, "-B", script, *options], capture_output=True, text=True)


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(REPO / "impls", tmp_path / "impls", ignore=lambda *_: ["__pycache__"])


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_committed_tables_are_current():
    result = generate(REPO / "impls", "--check")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_an_edited_table_is_found_and_rewritten(copy):
    replace(copy / "ctru/avx2/tables.c", "3457", "3458")
    result = generate(copy, "--check")
    assert (result.returncode, result.stdout) == (1, "stale: ctru/avx2/tables.c\n")
    assert generate(copy).returncode == 0
    assert generate(copy, "--check").returncode == 0


@pytest.mark.parametrize(
    ("file", "old", "new", "claim"),
    [
        ("ctru/tools/bounds.py", "REDUCED_AFTER = (7, 4)", "REDUCED_AFTER = (7,)", "16 bits"),
        ("ctru/tools/bounds.py", "block = self.reduce(bound)", "block = bound", "16 bits"),
        (
            "ctru/tools/bounds.py",
            "(1 << 26) + Q.p // 2",
            "(1 << 26) + 9 * Q.p",
            "rounding is exact",
        ),
        ("ctru/tools/m4_bounds.py", "TOP_PASS_REDUCES = 1", "TOP_PASS_REDUCES = 0", "16 bits"),
        ("ctru/tools/m4_bounds.py", "ROUNDING = 1 << 15", "ROUNDING = 1 << 14", "Plantard"),
        (
            "ctru/impl.toml",
            "CTRU_Q2 = 2048, CTRU_ETA = 2",
            "CTRU_Q2 = 2048, CTRU_ETA = 3",
            "|t| <=",
        ),
    ],
)
def test_the_proof_fails_for_unsound_arithmetic(copy, file, old, new, claim):
    replace(copy / file, old, new)
    result = generate(copy, "--check")
    assert result.returncode == 1
    assert "Overflow: cannot show that" in result.stderr
    assert claim in result.stderr.splitlines()[-1]
