"""Follows the secrets of all three calls bit by bit, under Valgrind's Memcheck.

That finds a value which is the same for nearly all secrets, and which no two traces would show.
Valgrind runs drivers/secrets.c, and what it finds is given by the addresses of the timed program.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from kembench_worker.build.elf import function_names, symbol_sizes
from kembench_worker.build.spec import BuildSpec
from kembench_worker.checks.leaks import Suspect, SuspectKind
from kembench_worker.sandbox.process import tool_version
from kembench_x86.build import Build
from kembench_x86.driving import FINISHED, PROGRAM, driver
from kembench_x86.sites import Functions, Instruction, disassemble, write_plan

VALGRIND = "valgrind"

_OPTIONS = (
    *("--quiet", "--vgdb=no", "--num-callers=4", "--max-stackframe=8000000"),
    *("--read-inline-info=no", "--error-limit=no", "--sigill-diagnostics=yes"),
)
_REPORT = re.compile(
    r"== (Conditional jump|Use of uninitialised).*\n((?:==\d+== +(?:at|by) .*\n)+)"
)
_STUB_BYTES = 32


@dataclass
class Tracking:
    functions: set[int]
    """Those of the code under test."""
    divisions: set[int]
    """All that the code has, but for those of the compiler's helpers."""
    suspects: list[Suspect] = field(default_factory=list)
    reached: set[int] = field(default_factory=set)
    """The functions and the divisions that Valgrind ran."""
    obstacle: str | None = None
    """Why it did not make all calls."""


def track_secrets(spec: BuildSpec, build: Build, timed: Functions, seed: int) -> Tracking:
    with driver("secrets", spec, build, "-no-pie") as program:
        own = Functions(program.folder / PROGRAM)
        code = disassemble(own, symbol_sizes(program.folder / "kem.o"))

        def in_timed(address: int) -> int:
            return own.same_place(address, timed)

        divisions = [one for one in code.values() if one.kind in ("division", "float division")]
        calls = [one for one in code.values() if one.kind == "call"]
        # Another symbol may be a label of constants, which a breakpoint would change.
        typed, called = function_names(build.kem_object), {call.callee for call in calls}
        entries = [
            at for at in own.starts if at in code and (at in called or code[at].function in typed)
        ]
        tracking = Tracking(
            set(map(in_timed, entries)),
            {in_timed(one.address) for one in divisions if not one.function.startswith("__")},
        )
        if not tool_version(VALGRIND):
            tracking.obstacle = "is not installed (apt install valgrind)"
            return tracking
        at_calls = {call.address + after for call in calls for after in (0, call.length)}
        sites = [code[at] for at in (*at_calls, *entries) if at in code]
        sites += [one for one in divisions if one.kind == "division"]
        public = spec.implementation.parameters.public_in_secret_key
        addresses = write_plan(program.folder, public, sites, at_calls)
        command = [VALGRIND, *_OPTIONS, PROGRAM, str(seed)]
        program.run(["sh", "-c", '"$@" >report 2>&1', "sh", *command])
        report = (program.folder / "report").read_text(errors="replace")
    if "unhandled instruction" in report or "Unrecognised instruction" in report:
        tracking.obstacle = "lacks an instruction of the code, such as AVX-512's"
    elif FINISHED not in report:
        tracking.obstacle = "did not finish"
    reached = map(int, re.findall(r"kembench: reached (\d{1,18})", report))
    tracking.reached = {in_timed(address) for address in reached if address in code}
    for operation, stubs, part in re.findall(
        r"(?s)kembench: (keygen|encaps|decaps) (\d{1,18})\n(.*?)(?=kembench: |\Z)", report
    ):
        for kind, places in _reported(part, int(stubs), addresses, code):
            tracking.suspects.append(Suspect(kind, tuple(map(in_timed, places)), operation))
    return tracking


def _reported(
    report: str, stubs: int, addresses: list[int], code: dict[int, Instruction]
) -> Iterator[tuple[SuspectKind, list[int]]]:
    for heading, stack in _REPORT.findall(report):
        frames = [int(address, 16) for address in re.findall(r"(?:at|by) 0x(\w+):", stack)]
        if 0 <= (index := (frames[0] - stubs) // _STUB_BYTES) < len(addresses):
            yield "division", [addresses[index]]
        # A caller is given by the last byte of its call.
        elif own := [at for at in frames if at in code or at + 1 in code]:
            yield "branch" if heading.startswith("Conditional") else "index", own[:2]
