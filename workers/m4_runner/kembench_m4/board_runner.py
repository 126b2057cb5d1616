"""The target m4-board."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from kembench_core.checking.kem import OPERATIONS
from kembench_core.checking.kernels import check_kernels, random_input
from kembench_core.jobs.plan import BatchRequest
from kembench_core.vocabulary.results import Provenance
from kembench_m4.board import Board, BoardSettings, built_in_boards, load_board
from kembench_m4.build import FirmwareBuilder
from kembench_m4.image import Image, Memory
from kembench_m4.inputs import extend_for_gate
from kembench_m4.kem import FirmwareKem
from kembench_m4.kernels import FirmwareKernels
from kembench_m4.mailbox import Mailbox, Reading
from kembench_m4.openocd import BoardFault, OpenOcd, attach
from kembench_m4.probes import attached_probes
from kembench_m4.runner import CYCLES, M4Runner, exchanges_of
from kembench_worker.control import Control
from kembench_worker.host.hostlock import host_lock
from kembench_worker.host.openocd import openocd_requirement
from kembench_worker.readings import Readings
from kembench_worker.runner import Requirement
from kembench_worker.settings import RunnerSettings


@dataclass(frozen=True)
class _RunningBoard:
    """A board whose firmware is running."""

    board: Board
    session: OpenOcd
    mailbox: Mailbox
    overhead: int
    clock: int

    @property
    def provenance(self) -> Provenance:
        return "measured" if self.session.is_physical else "simulated"

    def check_clocks(self) -> None:
        flash_control = self.session.read_word(self.board.flash_control_register)
        if wait_states := flash_control & self.board.wait_state_mask:
            raise BoardFault(f"Flash runs with {wait_states} wait states instead of none.")
        if self.session.read_word(self.board.clock_register) != self.clock:
            raise BoardFault("The clock's set-up changed during the run.")

    def time_exchange(self, kem: FirmwareKem, number: int) -> dict[str, int]:
        return {operation: self.cycles(reading) for operation, reading in kem.exchange(number)}

    def cycles(self, reading: Reading) -> int:
        """Refuse a reading unless the chip still runs as it did at reset."""
        self.check_clocks()
        return max(1, reading.cycles - self.overhead)


class BoardRunner(M4Runner):
    def __init__(self, settings: RunnerSettings) -> None:
        super().__init__(settings)
        chosen = BoardSettings()
        self._board = load_board(chosen.board) if chosen.board else None
        self._serial = chosen.probe_serial

    def _own_requirements(self) -> list[Requirement]:
        boards = f"set KEMBENCH_BOARD to {', '.join(built_in_boards())} or a .toml file"
        name = self._board.name if self._board else None
        probes = attached_probes()
        attached = f"attached: {', '.join(probes) or 'no ST-Link'}"
        chosen = self._serial or ("the only one" if len(probes) == 1 else None)
        remedy = f"connect one, or choose one with KEMBENCH_PROBE_SERIAL ({attached})"
        return [
            openocd_requirement("flashing"),
            Requirement("A board", name, "every run", boards, True),
            Requirement("A probe", chosen and f"{chosen} ({attached})", "every run", remedy, True),
        ]

    @property
    def _memory(self) -> Memory:
        assert self._board
        return Memory(self._board.ram_kib * 1024, self._board.flash_kib * 1024)

    @contextmanager
    def _running(self, run: Readings, image: Image, control: Control) -> Iterator[_RunningBoard]:
        board, serial = self._board, self._serial
        assert board
        probes = [serial] if serial else attached_probes()
        if len(probes) != 1:
            raise BoardFault(
                f"{len(probes)} probes are attached, and KEMBENCH_PROBE_SERIAL is unset."
            )
        lock = self._settings.host_lock.with_name(f"kembench-probe-{probes[0]}.lock")
        with (
            host_lock(lock, control, exclusive=True, purpose="using the board"),
            attach(board, serial, image, control) as ocd,
        ):
            mailbox = Mailbox(ocd, image)
            overhead = mailbox.call("An empty call", image.exported["harness_nothing"]).cycles
            if not overhead:
                raise BoardFault("The chip's cycle counter does not advance.")
            chip = _RunningBoard(board, ocd, mailbox, overhead, ocd.read_word(board.clock_register))
            run.setup |= {
                "machine": board.name if ocd.is_physical else f"simulated {board.name}",
                "testbed": self._settings.testbed,
                "probe": f"{ocd.adapter} {probes[0]}",
                "counter": "DWT_CYCCNT",
                "clock": f"{board.clock_mhz:g} MHz from reset (register {chip.clock:#x})",
                "flash_wait_states": "0",
            }
            yield chip

    def _examine_kem(
        self, run: Readings, builder: FirmwareBuilder, image: Image, request: BatchRequest
    ) -> None:
        implementation, control = run.request.implementation, builder.control
        control.log(f"{run.label}: flashing.")
        with self._running(run, image, control) as chip:
            strict = not run.request.measure_anyway
            kem = FirmwareKem(chip.mailbox, implementation.parameters.sizes, strict=strict)
            chip.check_clocks()  # the checks take long, so refuse a bad set-up now
            self._check_kem(run, kem, image, request, control)

            time_exchange = partial(chip.time_exchange, kem)
            exchanges = list(map(time_exchange, range(exchanges_of(run))))
            for operation in OPERATIONS:
                cycles = [exchange[operation] for exchange in exchanges]
                run.add_readings(operation, "cycles", cycles, CYCLES, chip.provenance)
                run.add_mean(operation, CYCLES, chip.provenance)
            if request.gated and not run.request.quick:
                extend_for_gate(run.by_input, time_exchange)
            run.add_memory(image, kem.stack_depths(), chip.provenance)
            run.add_random_bytes(chip.provenance)
            run.add(None, "counter_overhead", chip.overhead, CYCLES, chip.provenance)

        @contextmanager
        def timer() -> Iterator[Callable[[int], Mapping[str, int]]]:
            with self._running(run, image, control) as chip:
                kem = FirmwareKem(chip.mailbox, implementation.parameters.sizes)
                yield partial(chip.time_exchange, kem)

        run.further_inputs = timer

    def _examine_kernels(self, run: Readings, image: Image, control: Control) -> None:
        implementation = run.request.implementation
        with self._running(run, image, control) as chip:
            kernels = FirmwareKernels(chip.mailbox)
            run.accept([check_kernels(kernels, implementation)], control)
            for name in implementation.kernels:
                kernels.load(name, random_input(0, kernels.input_bytes(name)))
                cycles = [chip.cycles(kernels.time(name))]
                run.add_readings(name, "cycles", cycles, CYCLES, chip.provenance)
