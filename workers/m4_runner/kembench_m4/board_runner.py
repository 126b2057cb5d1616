"""The target m4-board."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from kembench_core.checking.kem import Restarting
from kembench_core.errors import HostFault
from kembench_core.jobs.plan import BatchRequest
from kembench_m4.board import Board, attached_probes, built_in_boards, load_board
from kembench_m4.device import M4Device
from kembench_m4.image import Image, Memory
from kembench_m4.kem import FirmwareKem
from kembench_m4.mailbox import Mailbox, Reading
from kembench_m4.openocd import OpenOcd, attach
from kembench_m4.runner import CYCLES, M4Readings, M4Runner
from kembench_worker.control import Control
from kembench_worker.host.hostlock import host_lock
from kembench_worker.host.openocd import openocd_requirement
from kembench_worker.runner import Requirement, sandbox_requirement
from kembench_worker.settings import RunnerSettings


class BoardRunner(M4Runner):
    def __init__(self, settings: RunnerSettings) -> None:
        super().__init__(settings)
        self._board = load_board(settings.board) if settings.board else None

    def requirements(self) -> list[Requirement]:
        boards = f"set KEMBENCH_BOARD to {', '.join(built_in_boards())} or a .toml file"
        name = self._board.name if self._board else None
        probes = attached_probes()
        attached = f"attached: {', '.join(probes) or 'no ST-Link'}"
        chosen = self._settings.probe_serial or ("the only one" if len(probes) == 1 else None)
        remedy = f"connect one, or choose one with KEMBENCH_PROBE_SERIAL ({attached})"
        return [
            *super().requirements(),
            openocd_requirement("flashing"),
            Requirement("A board", name, "every run", boards, True),
            Requirement("A probe", chosen and f"{chosen} ({attached})", "every run", remedy, True),
            sandbox_requirement(),
        ]

    def device(self, run: M4Readings, request: BatchRequest, control: Control) -> M4Device:
        assert self._board
        memory = Memory(self._board.ram_kib * 1024, self._board.flash_kib * 1024)
        return _Bench(run, request, control, self._settings, memory, self._board)


class _Chip(Mailbox):
    """It refuses a reading unless the chip still runs as it did at reset."""

    def __init__(self, ocd: OpenOcd, image: Image) -> None:
        super().__init__(ocd, image)
        self._ocd = ocd
        self.provenance = "measured" if ocd.is_physical else "simulated"
        self.clock = ocd.read_word(ocd.board.clock_register)
        empty = self.call("An empty call", image.exported["harness_nothing"])
        (self.overhead,) = empty.cycles
        if not self.overhead:
            raise HostFault("The chip's cycle counter does not advance.")
        self.timed(empty)  # the checks take long, so refuse a bad set-up now

    def timed(self, reading: Reading) -> Reading:
        ocd, board = self._ocd, self._ocd.board
        if wait_states := ocd.read_word(board.flash_control_register) & board.wait_state_mask:
            raise HostFault(f"Flash runs with {wait_states} wait states instead of none.")
        if ocd.read_word(board.clock_register) != self.clock:
            raise HostFault("The clock's set-up changed during the run.")
        return reading._replace(cycles=(max(1, reading.cycles[0] - self.overhead),))


@dataclass
class _Bench(M4Device):
    most_kernel_calls = 32

    board: Board

    def _places(self) -> tuple[Restarting[Mailbox], Restarting[Mailbox]]:
        flashed = Restarting(partial(self._flashed, self.image))
        return flashed, flashed

    @contextmanager
    def _flashed(self, image: Image) -> Iterator[Mailbox]:
        run, control, board, serial = self.run, self.control, self.board, self.settings.probe_serial
        control.log(f"{run.label}: flashing.")
        probes = [serial] if serial else attached_probes()
        if (count := len(probes)) != 1:
            raise HostFault(f"{count} probes are attached, and KEMBENCH_PROBE_SERIAL is unset.")
        lock = self.settings.host_lock.with_name(f"kembench-probe-{probes[0]}.lock")
        with (
            host_lock(lock, control, exclusive=True, purpose="using the board"),
            attach(board, serial, image, control) as ocd,
        ):
            self._chip = chip = _Chip(ocd, image)
            run.setup |= {
                "machine": board.name if ocd.is_physical else f"simulated {board.name}",
                "testbed": self.settings.testbed,
                "probe": f"{ocd.adapter} {probes[0]}",
                "counter": "DWT_CYCCNT",
                "clock": f"{board.clock_mhz:g} MHz from reset (register {chip.clock:#x})",
                "flash_wait_states": "0",
            }
            yield chip

    def _add_kem_figures(
        self, kem: FirmwareKem, timed: dict[str, list[Reading]], written: dict[str, int]
    ) -> None:
        run, provenance = self.run, kem.mailbox.provenance
        for operation, readings in timed.items():
            run.add_times(operation, readings, provenance)
            run.add_mean(operation, provenance)
        self._add_memory(written, provenance)
        run.add_random_bytes(provenance)
        run.add(None, "counter_overhead", self._chip.overhead, CYCLES, provenance)
