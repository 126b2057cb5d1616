import csv
import json
import re
import shutil
import subprocess

import pytest

from kembench_core.vocabulary.subjects import OPERATIONS
from support.stack import environment, kembench, lines_on_screen
from support.vectors import REPO

PROGRAM = """
#include <string.h>
#include "api.h"

int randombytes(uint8_t *out, size_t length) { memset(out, 7, length); return 0; }

int main(void)
{
  uint8_t pk[CRYPTO_PUBLICKEYBYTES], sk[CRYPTO_SECRETKEYBYTES], ct[CRYPTO_CIPHERTEXTBYTES];
  uint8_t sent[CRYPTO_BYTES], received[CRYPTO_BYTES] = {0};
  return crypto_kem_keypair(pk, sk) || crypto_kem_enc(ct, sent, pk) ||
         crypto_kem_dec(received, ct, sk) || memcmp(sent, received, CRYPTO_BYTES);
}
"""


def test_run_prints_clean_json_even_through_the_run_script(toy_root):
    command = [REPO / "run", "run", "toy/ok", "toy/chatter", "--json", "--seed", "5"]
    result = subprocess.run(command, env=environment(impls=toy_root), capture_output=True)
    document = json.loads(result.stdout)
    assert (result.returncode, document["status"], document["seed"]) == (0, "passed", 5)
    run = document["runs"][1]
    assert (run["implementation"], run["target"], run["status"]) == ("toy/chatter", "x86", "passed")
    assert {"operation", "metric", "value", "unit", "provenance"} <= run["measurements"][0].keys()


def test_two_implementations_get_one_screen_and_the_servers_exports(toy_root, tmp_path):
    files = {name: tmp_path / "new" / name for name in ("csv", "latex")}
    options = [f"--{name}={path}" for name, path in files.items()]
    result = kembench("run", "toy/slow", "toy/ok", *options, impls=toy_root)
    assert (result.returncode, lines_on_screen(result.stdout + result.stderr) <= 15) == (0, True)
    assert result.stdout.splitlines()[1].split() == ["checks", *OPERATIONS, "stack", "code"]
    assert re.search(r"^toy/ok is \S+ / \S+ / \S+ times as fast as toy/slow", result.stdout, re.M)
    rows = list(csv.DictReader(files["csv"].read_text().splitlines()))
    assert {"cycles", "stack", "code_size"} <= {row["metric"] for row in rows}
    assert r"\label{tab:time-on-x86}" in files["latex"].read_text()


def test_a_failed_run_exits_with_1_and_still_shows_the_others(toy_root):
    names = ("toy/ok", "toy/crash", "toy/syntax-error")
    result = kembench("run", *names, impls=toy_root)
    printed = result.stdout + result.stderr
    assert (result.returncode, lines_on_screen(printed) <= 15) == (1, True), printed
    assert re.search(r"^toy/ok +passed +\d", printed, re.M)
    assert printed.count("toy/crash: roundtrip failed") == printed.count("SIGSEGV") == 1
    assert len(re.findall(r"toy.c:\d+:\d+: error: .*planted", printed)) == 1


def test_verbose_has_the_answer_first_and_then_each_note_once(toy_root):
    result = kembench("run", "toy/ok", "toy/slow", "--kernels", "-v", impls=toy_root)
    assert result.stdout.splitlines()[2].startswith("toy/ok ")
    for text in ("Time on x86", "Kernel time on x86", "Setup on x86"):
        assert text in result.stdout
    assert result.stdout.count("toy/ok is portable C") == 1
    assert "kat passed" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["run", "ctru-768/avx"], {}, "Did you mean 'ctru-768/avx2'?"),
        (["run", "ctru-768/ref", "--target", "x64"], {}, "Unknown target 'x64'"),
        (["run", "ctru-768/ref", "--flags", "-O3 -o x"], {}, "The flag '-o' is not allowed"),
        (["run", "ctru-768/ref"], {"call_timeout": "soon"}, "KEMBENCH_CALL_TIMEOUT"),
        (["run", "ctru-768/ref"], {"fpga_timeout": "0"}, "KEMBENCH_FPGA_TIMEOUT"),
        (["run", "ctru-768/ref"], {"cpu": 9999}, "KEMBENCH_CPU is 9999"),
        (["submit", "ctru-768/ref"], {}, "KEMBENCH_TOKEN"),
    ],
)
def test_unusable_input_exits_with_2(arguments, settings, message):
    result = kembench(*arguments, **settings)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_a_built_library_links_into_a_program_and_a_shared_object(tmp_path):
    assert kembench("build", "ctru-768/ref", "-o", tmp_path).returncode == 0
    (tmp_path / "main.c").write_text(PROGRAM)
    for options in (["-shared", "-fPIC", "-o", "kem.so"], ["-o", "program"]):
        command = ["gcc", "-Wall", "-Werror", "main.c", "libkem.a", *options]
        subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "program"]).returncode == 0
    listing = subprocess.check_output(["nm", "-gj", "--defined-only", tmp_path / "libkem.a"])
    calls = (b"dec", b"enc", b"enc_derand", b"keypair", b"keypair_derand")
    assert listing.split()[-5:] == [b"crypto_kem_" + call for call in calls]
    assert b"poly_" not in listing


def test_without_cargo_list_and_doctor_give_the_remedy(tmp_path, monkeypatch):
    for tool in ("gcc", "objcopy"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", str(tmp_path))

    entries = {
        e["name"]: e for e in json.loads(kembench("list", "--json").stdout)["implementations"]
    }
    assert entries["ctru-768/ref"]["available"]
    assert not entries["ml-kem-768/upstream"]["available"]
    doctor = kembench("doctor")
    assert doctor.returncode == 0
    assert "Target x86: works here" in doctor.stdout
    assert any(
        "missing" in row and "./run" in row for row in doctor.stdout.split("\n") if "cargo" in row
    )


def test_fingerprints_are_written_only_from_correct_code(toy_root, tmp_path):
    root = shutil.copytree(toy_root, tmp_path / "impls")
    shutil.rmtree(root / "toy/kat")
    assert kembench("fingerprints", "toy/rare-mistake", impls=root).returncode == 1
    assert not (root / "toy/kat").exists()
    assert kembench("fingerprints", "toy/ok", impls=root).returncode == 0
    for name in ("toy/kat/toy.txt", "toy/kat/toy.kernels.txt"):
        assert (root / name).read_text() == (toy_root / name).read_text()
