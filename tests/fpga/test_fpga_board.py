"""fpga-board, with a pseudo-terminal wired to the simulated top level, and the real OpenOCD."""

import os
import subprocess
import tty
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from kembench_core.checking.kem import KemDied
from kembench_core.custom.template import adapter_template
from kembench_core.errors import HostFault, KembenchError
from kembench_fpga import board, model
from kembench_fpga.kem_calls import CoreKem
from kembench_fpga.multiplier import MultiplierChecker
from support import designs
from support.builds import CATALOG
from support.designs import computed, figures, project_of, run_designs, verdicts
from support.firmware import needs

SMALL = "kyber-polymul/k2red-2"
NO_CHIP = "adapter driver dummy\nadapter speed 1000\nsource [find fpga/lattice_ecp5.cfg]\n"
ACCEPTS_ANYTHING = f"{NO_CHIP}rename init {{}}\nproc init {{}} {{}}\nproc svf args {{}}\n"
A = np.arange(model.N)


def build_top(project, folder):
    project.tree().write(folder)
    pll = str(designs.BENCHES / "rtl/kembench_pll.sv")
    files = [*project.arguments, *project.board_files, pll]
    return designs.build_bench(folder, "uart_bench.cpp", "kembench_ulx3s", files)


@contextmanager
def plugged_in(*command):
    """Gives a serial port whose other end is the program, and the program."""
    master, slave = os.openpty()
    tty.setraw(slave)
    with subprocess.Popen(list(map(str, command)), stdin=master, stdout=master) as process:
        os.close(master)
        try:
            yield Path(os.ttyname(slave)), process
        finally:
            process.kill()
            os.close(slave)


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    project = project_of(designs.toy_catalog(tmp_path_factory.mktemp("impls")), "toy-core/ok")
    return project, build_top(project, tmp_path_factory.mktemp("top"))


def test_the_arithmetic_check_over_the_uart(toy):
    (project, top), flow = toy, designs.new_flow()
    with plugged_in(top, 10) as (port, _), board.connected(port, project, flow) as link:
        assert link.is_simulated()
        assert MultiplierChecker(link, flow.control).check_arithmetic(seed=1).status == "passed"
        assert computed(link, "ntt", A)[1] == 40


@pytest.mark.parametrize("cycles_in_a_bit", [9.8, 10.2])
def test_a_baud_rate_that_is_off_and_a_command_that_was_cut_short(toy, cycles_in_a_bit):
    project, top = toy
    with plugged_in(top, cycles_in_a_bit) as (port, _):
        port.write_bytes(b"\x20\x01\x02\x03")
        with board.connected(port, project, designs.new_flow()) as link:
            assert computed(link, "polymul", A, A)[0] == list(model.polymul(A, A))


def test_a_kem_over_the_uart_after_a_packet_that_was_cut_short(tmp_path):
    catalog = designs.catalog_of(adapter_template("adapter/kem"), tmp_path)
    project = project_of(designs.with_design(catalog, "custom/mine", clock_mhz=10), "custom/mine")
    with plugged_in(build_top(project, tmp_path), 10) as (port, _):
        port.write_bytes(b"\x20\xff\xff\x03")
        with board.connected(port, project, designs.new_flow()) as link:
            kem = CoreKem(link, catalog.implementation("custom/mine").parameters.sizes)
            pk, sk = kem.keygen(os.urandom)
            ct, ss = kem.encaps(pk, os.urandom)
            assert (kem.decaps(sk, ct), pk[0]) == (ss, 255 - sk[0])


def test_another_bitstream_and_an_unplugged_board(toy):
    (project, top), flow = toy, designs.new_flow()
    other = project_of(CATALOG, SMALL)
    with plugged_in(top, 10) as (port, process), board.connected(port, other, flow) as link:
        with pytest.raises(KemDied, match=f"{project.build_id:08x}, not {other.build_id:08x}"):
            computed(link, "ntt", A)
        process.kill()
        process.wait()
        with pytest.raises(KemDied, match="In ntt, the board was disconnected"):
            computed(link, "ntt", A)


def test_a_silent_board(monkeypatch):
    monkeypatch.setenv("KEMBENCH_CALL_TIMEOUT", "0.3")
    with (
        plugged_in("sleep", 60) as (port, _),
        board.connected(port, project_of(CATALOG, SMALL), designs.new_flow()) as link,
        pytest.raises(HostFault, match="The board did not answer"),
    ):
        link.is_simulated()


def openocd_config(folder, text):
    needs("openocd")
    (folder / "probe.cfg").write_text(text)
    return str(folder / "probe.cfg")


def test_openocd_finds_no_chip(tmp_path):
    idcode = "SIR 8 TDI (E0);\nSDR 32 TDI (00000000) TDO (41113043) MASK (FFFFFFFF);\n"
    (tmp_path / "ulx3s.svf").write_text(idcode)
    flow = designs.new_flow(fpga_openocd_config=openocd_config(tmp_path, NO_CHIP))
    with pytest.raises(KembenchError, match=r"(?s)^OpenOCD could not load.*tdo check error"):
        board.load_bitstream(tmp_path, tmp_path / "port", flow)


def test_openocd_gets_the_serial_number_of_the_board_behind_the_port(tmp_path, monkeypatch):
    usb, ports = tmp_path / "1-2", tmp_path / "tty"
    for folder in (usb / "1-2:1.0/ttyUSB3", ports / "ttyUSB3"):
        folder.mkdir(parents=True)
    (ports / "ttyUSB3/device").symlink_to(usb / "1-2:1.0/ttyUSB3")
    for name, text in {"busnum": "999", "devnum": "999", "serial": 'K00 [exit] "$a'}.items():
        (usb / name).write_text(f"{text}\n")
    monkeypatch.setattr(board, "SERIAL_PORTS", ports)
    echo = 'proc adapter {what number} { echo "Error: <$number>"; shutdown error }'
    flow = designs.new_flow(
        fpga_openocd_config=openocd_config(tmp_path, f"rename adapter {{}}\n{echo}")
    )
    with pytest.raises(KembenchError) as refusal:
        board.load_bitstream(tmp_path, tmp_path / "ttyUSB3", flow)
    assert '<K00 [exit] "$a>' in str(refusal.value)


def test_a_renamed_port_is_found_by_its_numbers(tmp_path, monkeypatch):
    """A container calls the port ttyUSB0, which on the host is another board."""
    ports, numbers = tmp_path / "tty", tmp_path / "char"
    for usb, name in (("1-1", "null"), ("1-2", "ttyUSB3")):
        for folder in (tmp_path / usb / name, ports / name):
            folder.mkdir(parents=True)
        (ports / name / "device").symlink_to(tmp_path / usb / name)
        (tmp_path / usb / "devnum").touch()
    numbers.mkdir()
    (numbers / "1:3").symlink_to(ports / "ttyUSB3")  # the numbers of /dev/null
    monkeypatch.setattr(board, "SERIAL_PORTS", ports)
    monkeypatch.setattr(board, "CHARACTER_DEVICES", numbers)
    assert board._usb_device(Path("/dev/null")) == tmp_path / "1-2"


def test_the_ulx3s_driver_is_told_to_restore_the_serial_port(tmp_path):
    """The real driver takes the command. `init` is replaced, so no USB device is looked for."""
    config = """
        source [find board/radiona_ulx3s.cfg]
        set was never
        rename {ft232r restore_serial} real
        proc {ft232r restore_serial} mask { real $mask; set ::was $mask }
        proc init {} { echo "Error: restore_serial $::was"; shutdown error }
    """
    flow = designs.new_flow(fpga_openocd_config=openocd_config(tmp_path, config))
    with pytest.raises(KembenchError, match="Error: restore_serial 0x15"):
        board.load_bitstream(tmp_path, tmp_path / "port", flow)


def test_without_a_board_nothing_is_built(monkeypatch, tmp_path):
    needs("openocd")
    monkeypatch.delenv("KEMBENCH_FPGA_PORT", raising=False)
    (run,) = run_designs(CATALOG, "fpga-board", SMALL)
    assert run.status == "unsupported"
    assert "KEMBENCH_FPGA_PORT" in run.error
    monkeypatch.setenv("KEMBENCH_FPGA_PORT", str(tmp_path / "gone"))
    (run,) = run_designs(CATALOG, "fpga-board", SMALL)
    assert (run.status, run.artifacts) == ("unsupported", [])
    assert run.error.startswith(f"There is no {tmp_path / 'gone'}.")


@pytest.mark.slow
def test_the_whole_target(monkeypatch, tmp_path):
    catalog = designs.with_design(CATALOG, SMALL, clock_mhz=10)
    with plugged_in(build_top(project_of(catalog, SMALL), tmp_path), 10) as (port, _):
        monkeypatch.setenv("KEMBENCH_FPGA_PORT", str(port))
        monkeypatch.setenv("KEMBENCH_FPGA_OPENOCD_CONFIG", openocd_config(tmp_path, NO_CHIP))
        (run,) = run_designs(catalog, "fpga-board", SMALL)
        assert "tdo check error" in run.error

        openocd_config(tmp_path, ACCEPTS_ANYTHING)
        (run,) = run_designs(catalog, "fpga-board", SMALL)
    assert (run.status, verdicts(run)["kat"]) == ("passed", "passed"), run.error
    assert (figures(run, "cycles")["polymul"], figures(run, "latency")["polymul"]) == (1675, 167.5)
    assert {m.provenance for m in run.measurements} == {"simulated"}
    assert run.setup["machine"] == "simulated ULX3S"


@pytest.mark.slow
def test_the_whole_target_with_a_kem(monkeypatch, tmp_path):
    catalog, name = designs.catalog_of(adapter_template("adapter/kem"), tmp_path), "custom/mine"
    catalog = designs.with_design(catalog, name, clock_mhz=10)
    with plugged_in(build_top(project_of(catalog, name), tmp_path), 10) as (port, _):
        monkeypatch.setenv("KEMBENCH_FPGA_PORT", str(port))
        config = openocd_config(tmp_path, ACCEPTS_ANYTHING)
        monkeypatch.setenv("KEMBENCH_FPGA_OPENOCD_CONFIG", config)
        (run,) = run_designs(catalog, "fpga-board", name)
    assert (run.status, verdicts(run)["streams"]) == ("passed", "passed"), run.error
    assert figures(run, "latency") == {"keygen": 19.4, "encaps": 22.6, "decaps": 16.1}
    assert run.setup["placer"] == "heap"
    assert {m.provenance for m in run.measurements} == {"simulated"}
