"""Runs a design in Verilator: its calls, its waveforms, and its start from other states."""

import hashlib
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from itertools import product
from pathlib import Path

from kembench_core.checking.kem import KemFault
from kembench_fpga.flow import Flow
from kembench_fpga.link import Link, Outcome
from kembench_fpga.project import Project
from kembench_fpga.verilator import SIMULATOR, Purpose, build_simulator
from kembench_worker.host.cache import scratch_folder
from kembench_worker.host.hostlock import host_share
from kembench_worker.sandbox import MEMORY_BYTES, PROCESSES, Sandbox
from kembench_worker.sandbox.process import CommandFailed, converse

_PATIENCE = 120  # seconds for one operation, which may run into the watchdog
_STARTS = ("zeros", "ones", *(f"the arbitrary values of seed {seed}" for seed in range(1, 7)))
"""What registers start with, and what an 'x is, by the simulator's first argument."""
_USUAL_START = 2


@contextmanager
def simulated(
    project: Project, flow: Flow, start: int = _USUAL_START, purpose: Purpose = "checks"
) -> Iterator[Link]:
    """Give a link to a fresh simulator.

    A reply depends only on the requests so far, so the cache keeps it under their digest. The
    program starts at the first request that is new, and is then brought up to date.
    """
    folder = build_simulator(project, flow, purpose)
    store = flow.cached("replies", lambda _: None, folder.name) / "replies.db"
    sandbox = Sandbox(None, (folder,), PROCESSES, MEMORY_BYTES) if flow.confined else None
    command = [str(folder / SIMULATOR), str(start)]
    program = converse(command, cwd=folder, control=flow.control, sandbox=sandbox)
    history, unsent, fresh = hashlib.sha256(bytes([start])), [], dict[bytes, bytes]()

    class Remembering(Link):
        def ask(self, request: bytes, subject: str) -> bytes:
            flow.control.checkpoint()
            history.update(request)
            unsent.append(request)
            key = history.digest()
            if known := db.execute("SELECT reply FROM replies WHERE key = ?", (key,)).fetchone():
                return bytes(known[0])
            while unsent:
                flow.control.checkpoint()
                fresh[key] = super().ask(unsent.pop(0), subject)
            return fresh[key]

    with ExitStack() as stack:
        stack.enter_context(host_share(flow.settings.host_lock, flow.control))
        db = stack.enter_context(closing(sqlite3.connect(store, _PATIENCE)))
        db.execute("CREATE TABLE IF NOT EXISTS replies (key PRIMARY KEY, reply)")
        started = cache(lambda: stack.enter_context(program))
        yield Remembering(started, project.streams, project.build_id, "The simulator", _PATIENCE)
        with db:
            db.executemany("INSERT OR IGNORE INTO replies VALUES (?, ?)", fresh.items())


def trace(project: Project, requests: bytes, flow: Flow, purpose: Purpose = "waveform") -> bytes:
    """Play every request again, since a fault may depend on earlier ones, and trace the last."""
    folder = build_simulator(project, flow, purpose)
    with scratch_folder(flow.settings.cache_dir / "work") as scratch:
        copy = Path(shutil.copytree(folder, scratch / "simulator"))  # it reads its data files there
        recording, vcd = copy / "kembench-requests", copy / "kembench-trace.vcd"
        recording.write_bytes(requests)
        with suppress(CommandFailed):  # a failed assertion ends the trace
            flow.compile(list(map(str, (copy / SIMULATOR, _USUAL_START, recording, vcd))), copy)
        return vcd.read_bytes() if vcd.exists() else b""


def check_power_up(project: Project, answers: list[Outcome], flow: Flow) -> str:
    """Make each operation the first after a reset, from every start."""
    for (start, values), first in product(enumerate(_STARTS), range(len(answers))):
        try:
            with simulated(project, flow, start) as link:
                for right in (*answers[first:], *answers[:first]):
                    found = link.run(right.call, hurried=True)
                    if (found.output, found.refused) != (right.output, right.refused):
                        raise KemFault(f"Then {right.call.operation} gave a wrong result.")
        except KemFault as fault:
            raise KemFault(
                f"The registers started with {values}, and so did every 'x. {fault} "
                "Look for a register that lacks a reset, or for an 'x that is used."
            ) from None
    return (
        "Each operation gave the same result when the registers and every 'x started as zeros, "
        f"as ones, and from {len(_STARTS) - 2} seeds."
    )


def check_netlist(project: Project, netlist: Project, answers: list[Outcome], flow: Flow) -> str:
    """Hold what synthesis has made of a design to the results and the cycles of its RTL."""
    calls = [(one.call, throttled) for throttled in (False, True) for one in answers]
    try:
        with simulated(project, flow) as rtl, simulated(netlist, flow, purpose="look") as link:
            for call, throttled in calls:
                right, found = (one.run(call, throttled=throttled) for one in (rtl, link))
                if found != right:
                    what = "other cycles" if found.output == right.output else "another result"
                    raise KemFault(f"It gave {what} in {call.operation}.")
    except KemFault as fault:
        raise KemFault(
            f"The synthesised logic differs from the RTL. {fault} Look for code that only "
            "simulation or only synthesis sees, such as under `ifdef SYNTHESIS`."
        ) from None
    return (
        f"Yosys's netlist gave the RTL's results and cycles in {len(calls)} operations. It was "
        "simulated before its cells were mapped to the device's."
    )
