"""Examines a design in Verilator, and records the waveform of its first fault."""

import gzip
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from kembench_fpga.design_checks import DesignChecker, Verdict
from kembench_fpga.flow import Flow
from kembench_fpga.link import C, Link
from kembench_fpga.offload import build_library
from kembench_fpga.project import Project
from kembench_fpga.verilator import SIMULATOR, build_simulator
from kembench_worker.host.hostlock import host_share
from kembench_worker.host.scratch import scratch_folder
from kembench_worker.sandbox import MEMORY_BYTES, PROCESSES, Sandbox
from kembench_worker.sandbox.process import CommandFailed, converse

_PATIENCE_SECONDS = 120  # for one operation, which may run into the watchdog


def simulated(project: Project, flow: Flow) -> AbstractContextManager[tuple[Link, bytearray]]:
    return simulated_as(Link, project, flow)


@contextmanager
def simulated_as(link: type[C], project: Project, flow: Flow) -> Iterator[tuple[C, bytearray]]:
    """Give a link to a fresh simulator, and all that the link has sent so far."""
    folder, sent = build_simulator(project, flow), bytearray()
    sandbox = Sandbox(None, (folder,), PROCESSES, MEMORY_BYTES) if flow.confined else None
    with (
        host_share(flow.settings.host_lock, flow.control),
        converse(
            [str(folder / SIMULATOR)], cwd=folder, control=flow.control, sandbox=sandbox
        ) as channel,
    ):

        def before_sending(request: bytes) -> None:
            flow.control.checkpoint()
            sent.extend(request)

        peer = "The simulator"
        yield link(channel, project.build_id, peer, _PATIENCE_SECONDS, before_sending), sent


def simulate(project: Project, seed: int, flow: Flow) -> tuple[Verdict, bytes | None]:
    """Check a design in Verilator. Give the verdict, and a waveform if an operation went wrong."""
    library = build_library(flow)
    up_to_fault: list[bytes] = []
    with simulated(project, flow) as (link, sent):
        control = flow.part(0.25, 1).control
        checker = DesignChecker(link, control, lambda: up_to_fault.append(bytes(sent)))
        verdict = checker.run(library, seed)
    return verdict, waveform(project, up_to_fault[0], flow.part(1, 1)) if up_to_fault else None


def waveform(project: Project, requests: bytes, flow: Flow) -> bytes | None:
    flow.control.progress(1, "recording a waveform")
    vcd = trace(project, requests, flow)
    return gzip.compress(vcd, 6, mtime=0) if vcd else None


def trace(project: Project, requests: bytes, flow: Flow, *, memories: bool = False) -> bytes | None:
    """Play every request again, since a fault may depend on earlier ones, and trace the last."""
    folder = build_simulator(project, flow, traced=True, memories=memories)
    with scratch_folder(flow.settings.cache_dir / "work") as scratch:
        copy = Path(shutil.copytree(folder, scratch / "simulator"))  # it reads its data files there
        recording, vcd = copy / "kembench-requests", copy / "kembench-trace.vcd"
        recording.write_bytes(requests)
        with suppress(CommandFailed):  # a failed assertion ends the trace
            flow.compile([str(copy / SIMULATOR), str(recording), str(vcd)], copy)
        return vcd.read_bytes() if vcd.exists() else None
