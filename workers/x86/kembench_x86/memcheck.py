"""Follows the secrets of all three calls bit by bit, under Valgrind's Memcheck.

That finds a value which is the same for nearly all secrets, and which no two traces would show.
Valgrind runs drivers/secrets.c, and what it finds is given by the addresses of the timed program.
"""

import re
import struct
from dataclasses import dataclass, field
from functools import partial

from iced_x86 import Mnemonic

from kembench_worker.build.elf import function_names, symbol_sizes
from kembench_worker.checks.leaks import Suspect, SuspectKind
from kembench_worker.sandbox.process import tool_version
from kembench_x86.build import FINISHED, PROGRAM, Build, driver
from kembench_x86.sites import Functions

VALGRIND = "valgrind"

_OPTIONS = (
    *("--quiet", "--vgdb=no", "--num-callers=4", "--max-stackframe=8000000"),
    *("--read-inline-info=no", "--error-limit=no", "--sigill-diagnostics=yes"),
)
_CALL = re.compile(r"(?s)kembench: (keygen|encaps|decaps) (\d{1,18})\n(.*?)(?=kembench: |\Z)")
_REPORT = re.compile(
    r"== (Conditional jump|Use of uninitialised).*\n((?:==\d+== +(?:at|by) .*\n)+)"
)
_STUB_BYTES = 32
_INTEGER_DIVISIONS = {Mnemonic.DIV, Mnemonic.IDIV}
_DIVISIONS = _INTEGER_DIVISIONS | {
    getattr(Mnemonic, f"{vex}DIV{lanes}") for vex in ("", "V") for lanes in ("SS", "SD", "PS", "PD")
}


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


def track_secrets(build: Build, timed: Functions, seed: int) -> Tracking:
    with driver("secrets", build.spec, build.kem_object, "-no-pie") as program:
        own, symbols = Functions(program.folder / PROGRAM), symbol_sizes(build.kem_object)
        in_timed = partial(own.same_place, other=timed)
        found = list(own.instructions(lambda name: name in symbols or name.startswith("__")))
        code, callees = {one.ip: one for _, one in found}, {*own.starts, *own.imports}
        # Constants among the code may look like a call, but lead to no symbol.
        calls = [one for _, one in found if one.is_call_near and one.near_branch_target in callees]
        # Another symbol may be a label of constants, which a breakpoint would change.
        typed, called = function_names(build.kem_object), {one.near_branch_target for one in calls}
        entries = callees & {one.ip for name, one in found if one.ip in called or name in typed}
        divisions = {one.ip for f, one in found if one.mnemonic in _DIVISIONS and f[:2] != "__"}
        tracking = Tracking(set(map(in_timed, entries)), set(map(in_timed, divisions)))
        if not tool_version(VALGRIND):
            tracking.obstacle = "is not installed (apt install valgrind)"
            return tracking
        # Around each call, the driver looks for copies of the public outputs.
        searching = {at for call in calls for at in (call.ip, call.next_ip)} & code.keys()
        dividing = {at for at, one in code.items() if one.mnemonic in _INTEGER_DIVISIONS}
        sites = sorted(searching | entries | dividing)
        public = build.spec.implementation.parameters.public_in_secret_key
        plan = [len(public), *(end for stretch in public for end in stretch), len(sites)]
        for at in sites:  # as drivers/breakpoints.h reads them
            is_relative = at in dividing and code[at].is_ip_rel_memory_operand
            plan += [at, at in dividing, code[at].len, is_relative, at in searching, 0, 0]
        (program.folder / "plan").write_bytes(struct.pack(f"<{len(plan)}Q", *plan))
        command = [VALGRIND, *_OPTIONS, PROGRAM, str(seed)]
        program.run(["sh", "-c", '"$@" >report 2>&1', "sh", *command])
        report = (program.folder / "report").read_text(errors="replace")
    if "unhandled instruction" in report or "Unrecognised instruction" in report:
        tracking.obstacle = "lacks an instruction of the code, such as AVX-512's"
    elif FINISHED not in report:
        tracking.obstacle = "did not finish"
        # The breakpoints may have upset a language's runtime, whose dump then reads the secrets.
        report = report.rpartition("kembench: ")[0]
    reached = map(int, re.findall(r"kembench: reached (\d{1,18})", report))
    tracking.reached = {in_timed(address) for address in reached if address in code}
    for operation, stubs, part in _CALL.findall(report):
        for heading, stack in _REPORT.findall(part):
            frames = [int(address, 16) for address in re.findall(r"(?:at|by) 0x(\w+):", stack)]
            kind: SuspectKind = "branch" if heading.startswith("Conditional") else "index"
            # A caller is given by the last byte of its call.
            places = [at for at in frames if at in code or at + 1 in code][:2]
            if 0 <= (index := (frames[0] - int(stubs)) // _STUB_BYTES) < len(sites):
                kind, places = "division", [sites[index]]
            if places:
                tracking.suspects.append(Suspect(kind, tuple(map(in_timed, places)), operation))
    return tracking
