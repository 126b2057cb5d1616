"""The target m4-board: the real OpenOCD, with a simulated STM32F407 on loopback."""

import json
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import psutil
import pytest

from kembench_core.checking import kem_checks as checks
from kembench_core.errors import InputError
from kembench_core.vocabulary.results import Check
from kembench_m4 import board
from kembench_m4.build import GCC
from kembench_m4.image import FLASH
from kembench_m4.openocd import OPENOCD, PHYSICAL_ADAPTERS
from kembench_worker import findings
from kembench_worker.control import Control
from kembench_worker.host.hostlock import host_lock
from kembench_worker.runner import load_runner
from kembench_worker.settings import RunnerSettings
from support.builds import build
from support.firmware import needs
from support.simulated_chip import CYCCNT, DEVICE_ID, FLASH_ACR, Chip
from support.simulated_probe import simulated_probe
from support.stack import kembench, wait_for

SERIAL = "kembench-test-probe"
CPUID = 0xE000ED00
EMPTY_CALL = 2  # the cycles of `bx lr`, which a board subtracts with the counter's cost
DISCOVERY = board.load_board("stm32f4discovery")


def write_board(path, **changes):
    fields = DISCOVERY.model_dump() | changes
    path.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in fields.items()))
    return str(path)


def over_loopback(port):
    return [
        "adapter driver remote_bitbang",
        "remote_bitbang host 127.0.0.1",
        f"remote_bitbang port {port}",
        "transport select jtag",
        "source [find target/stm32f4x.cfg]",
    ]


@pytest.fixture
def on_board(measure, tmp_path, monkeypatch):
    """Runs a batch on the board at a port. Afterwards no OpenOCD may be left."""
    needs(OPENOCD)
    monkeypatch.setenv("KEMBENCH_PROBE_SERIAL", SERIAL)
    monkeypatch.setattr("kembench_worker.runner.ATTEMPTS", 1)

    def run(port, *names, timeout=60, **options):
        file = write_board(tmp_path / "b.toml", openocd=over_loopback(port), call_timeout=timeout)
        monkeypatch.setenv("KEMBENCH_BOARD", file)
        runs = measure(*names, targets=["m4-board"], **options)
        assert OPENOCD not in [child.name() for child in psutil.Process().children()]
        return runs

    return run


@contextmanager
def dead_port():
    with socket.socket() as bound:  # it is ours, and it does not listen
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


def figures(run, metric):
    return {m.operation: m.value for m in run.measurements if m.metric == metric}


def assert_agrees_with_the_emulator(run, emulated):
    assert run.status == "passed", run.error
    assert {m.provenance for m in run.measurements} == {"simulated"}
    assert run.setup["machine"] == "simulated STM32F4DISCOVERY"
    assert run.setup["build_digest"] == emulated.setup["build_digest"]
    assert figures(run, "stack") == figures(emulated, "stack_written")
    expected = {op: cycles - EMPTY_CALL for op, cycles in figures(emulated, "cycles").items()}
    assert figures(run, "cycles") == expected


@pytest.mark.slow
@pytest.mark.ci
def test_from_flashing_to_cycles(on_board, measure, toy_image, monkeypatch):
    # Each call takes thousands of simulated JTAG clocks. test_a_real_kem makes them all.
    brief = partial(checks.run_checks, round_trips=2, rejection_keys=1)
    monkeypatch.setattr(findings, "run_checks", brief)
    with simulated_probe(Chip([toy_image("ok"), toy_image("ok", kernels=True)])) as port:
        (run,) = on_board(port, "ok", kernels=True)
    assert_agrees_with_the_emulator(run, *measure("ok", targets=["m4-emu"], kernels=True))
    assert [check.status for check in run.checks] == ["passed"] * 4
    assert (run.comparisons[0].interval, run.comparisons[0].confidence) == ("quartiles", None)


@pytest.mark.slow
def test_an_undecided_gate_flashes_again_for_more_inputs(on_board, toy_image, monkeypatch):
    brief, verdicts = partial(checks.run_checks, round_trips=2, rejection_keys=1), [False, True]
    monkeypatch.setattr(findings, "run_checks", brief)
    monkeypatch.setenv("KEMBENCH_GATE_TIMEOUT", "600")
    monkeypatch.setattr("kembench_m4.runner.GATE_EXCHANGES", ())
    monkeypatch.setattr("kembench_m4.device.EXCHANGES", 3)
    monkeypatch.setattr("kembench_worker.batch.needs_more_samples", lambda *_: verdicts.pop())
    with simulated_probe(Chip([toy_image("ok")])) as port:
        runs = on_board(port, "ok", "ok", baseline="toy/ok", fail_above=2)
    assert ([run.status for run in runs], verdicts) == (["passed"] * 2, []), runs[0].error


@pytest.mark.slow
def test_a_real_kem(on_board, measure):
    with simulated_probe(Chip([build("ctru-512/m4", f"{GCC} -O3")])) as port:
        (run,) = on_board(port, "ctru-512/m4")
    assert_agrees_with_the_emulator(run, *measure("ctru-512/m4", targets=["m4-emu"]))


def test_the_kernels_of_a_wrong_kem_get_the_board_after_it(on_board, toy_image, monkeypatch):
    wrong = Check(name="kat", status="failed", detail="Planted.")
    monkeypatch.setattr(findings, "run_checks", lambda *_, **__: [wrong])

    def never_waits(line):
        assert not line.startswith("Waiting for another") or "using the board" not in line

    with simulated_probe(Chip([toy_image("ok"), toy_image("ok", kernels=True)])) as port:
        (run,) = on_board(port, "ok", kernels=True, control=Control(never_waits))
    assert (run.status, list(figures(run, "cycles"))) == ("failed", ["keccak", "slow"])


def test_a_missing_probe(on_board):
    with dead_port() as port:
        (run,) = on_board(port, "ok")
    assert run.error.startswith(f"Cannot reach a STM32F4DISCOVERY through the probe {SERIAL}.")
    assert "Failed to connect" in run.error


@pytest.mark.parametrize(
    ("stuck", "message"),
    [
        ({FLASH.start + 400: 0x12345678}, "^Verifying failed"),
        ({DEVICE_ID: 0x10016470}, "device ID 0x470, but a STM32F4DISCOVERY has 0x413"),
        ({DEVICE_ID: 0x20006411, CPUID: 0x412FC230}, "device ID 0x411, but"),  # a real STM32F2
        ({DEVICE_ID: 0x20006411, FLASH_ACR: 2}, "wait states"),  # revision A gets past its ID
        ({FLASH_ACR: 2}, "Flash runs with 2 wait states"),
        ({CYCCNT: 0}, "cycle counter does not advance"),
    ],
)
def test_a_faulty_bench(on_board, toy_image, stuck, message):
    with simulated_probe(Chip([toy_image("ok")], stuck)) as port:
        (run,) = on_board(port, "ok")
    assert (run.status, run.measurements) == ("unsupported", [])
    assert re.search(message, run.error), run.error


def test_faulty_code_frees_the_board_for_the_next_run(on_board, toy_image):
    messages = {
        "crash": "had a hard fault (an invalid memory access) in misbehave",
        "hang": "hung for 2 s in misbehave",
        "huge-frame": "overflowed the stack",
    }
    with simulated_probe(Chip(list(map(toy_image, messages)))) as port:
        runs = on_board(port, *messages, timeout=2)
    for run, message in zip(runs, messages.values(), strict=True):
        assert message in run.error


def test_a_pulled_cable_is_not_blamed_on_the_code(on_board, toy_image):
    chip = Chip([toy_image("ok")])
    with simulated_probe(chip, unplugged=lambda: chip.resumes > 30) as port:
        (run,) = on_board(port, "ok")
    assert run.error.startswith("The connection to the board was lost.")
    assert (run.status, run.checks) == ("unsupported", [])


def test_a_changed_clock_is_refused(on_board, toy_image, monkeypatch):
    chip = Chip([toy_image("ok")])

    def change_the_clock(*_, **__):
        chip.stuck[DISCOVERY.clock_register] = 2
        return []

    monkeypatch.setattr(findings, "run_checks", change_the_clock)
    with simulated_probe(chip) as port:
        (run,) = on_board(port, "ok")
    assert run.error.startswith("The clock's set-up changed during the run.")
    assert not run.measurements


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Adds a device to a made-up USB bus."""
    monkeypatch.setattr(board, "USB_DEVICES", tmp_path / "usb")

    def add(place, serial, product="3748"):
        (device := tmp_path / "usb" / place).mkdir(parents=True)
        for name, text in {"idVendor": "0483", "idProduct": product, "serial": serial}.items():
            (device / name).write_text(f"{text}\n", "utf-8")

    return add


def test_the_only_probe_needs_no_serial_and_several_are_listed(on_board, plug_in, monkeypatch):
    monkeypatch.delenv("KEMBENCH_PROBE_SERIAL")
    plug_in("1-1", "H\xffk\x06Q\x89PH3)\x15\x87")
    plug_in("1-2", "not-a-probe", product="5740")
    with dead_port() as port:
        (run,) = on_board(port, "ok")
        assert run.error.startswith("Cannot reach a STM32F4DISCOVERY through the probe.")
        plug_in("1-3", "066DFF535550755187243307", product="374b")
        (run,) = on_board(port, "ok")
    assert "(attached: 48FF6B065189504833291587, 066DFF535550755187243307)" in run.error


@pytest.mark.parametrize("target", ["m4-board", "fpga-board"])
def test_an_old_openocd_is_refused_with_the_version_that_is_needed(target, tmp_path, monkeypatch):
    (tmp_path / OPENOCD).write_text("#!/bin/sh\necho Open On-Chip Debugger 0.11.0 >&2\n")
    (tmp_path / OPENOCD).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    needed = {one.name: one for one in load_runner(target, RunnerSettings()).requirements()}
    old = needed["OpenOCD 0.12 or later"]
    assert (old.found, old.remedy[:14]) == (None, "this is 0.11.0")


def test_a_probe_serves_one_run_at_a_time(on_board):
    lines = []
    lock = RunnerSettings().host_lock.with_name(f"kembench-probe-{SERIAL}.lock")
    with dead_port() as port, ThreadPoolExecutor() as pool:
        with host_lock(lock, Control(), exclusive=True):
            waiting = pool.submit(partial(on_board, port, "ok", control=Control(lines.append)))
            wait_for(lambda: any(line.startswith("Waiting for another") for line in lines))
            assert not waiting.done()
        assert "Cannot reach" in waiting.result()[0].error


@pytest.mark.parametrize("name", board.built_in_boards())
def test_openocd_accepts_a_built_in_board(name):
    """`shutdown` comes before OpenOCD would look for a probe."""
    needs(OPENOCD)
    commands = (f"adapter serial {SERIAL}", *board.load_board(name.upper()).openocd)
    words = [word for c in (*commands, "echo [adapter name]", "shutdown") for word in ("-c", c)]
    result = subprocess.run([OPENOCD, *words], capture_output=True, text=True, check=True)
    assert set(result.stderr.split()) & PHYSICAL_ADAPTERS


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"call_timeout": 300}, "counter may wrap"), ({"clock": 1}, "clock: Extra inputs")],
)
def test_a_bad_board_file(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        board.load_board(write_board(tmp_path / "b.toml", **changes))


@pytest.mark.parametrize(
    ("settings", "status", "message"),
    [
        ({}, 1, "set KEMBENCH_BOARD to"),
        ({"board": "stm32f4disco"}, 2, "Did you mean 'stm32f4discovery'?"),
        ({"board": "stm32f4discovery"}, 1, "choose one with KEMBENCH_PROBE_SERIAL"),
        ({"board": "stm32f4discovery", "probe_serial": "a; exit"}, 2, "KEMBENCH_PROBE_SERIAL"),
    ],
)
def test_a_worker_with_no_usable_board_does_not_start(settings, status, message):
    needs(OPENOCD)
    if board.attached_probes():
        pytest.skip("a probe is attached")
    with dead_port() as port:
        url = f"http://127.0.0.1:{port}"
        result = kembench("worker", "--target", "m4-board", url=url, token="x", **settings)
    assert result.returncode == status
    assert message in result.stderr
