"""Finds the widest vector instructions that a program executes.

Flags do not tell: assembly needs none, and code may choose a back end when it runs. So a copy of
the program gets a breakpoint on every instruction of one kind, and shows whether it reaches one.
"""

from collections import defaultdict
from collections.abc import Callable, Container
from pathlib import Path

from iced_x86 import CpuidFeature, EncodingKind, Instruction

from kembench_core.checking.kem import KemDied, KemFault
from kembench_core.vocabulary.facts import AVX512
from kembench_worker.harness.protocol import Conversation
from kembench_x86.launch import Launcher
from kembench_x86.sites import Functions

WIDEST_FIRST = (AVX512, "AVX2", "AVX", "SSE")
_BREAKPOINT = 0xCC
_ON_MASKS = {CpuidFeature.AVX512F, CpuidFeature.AVX512BW, CpuidFeature.AVX512DQ}
_SCALAR = {CpuidFeature.BMI1, CpuidFeature.BMI2}


def kind_of(one: Instruction) -> str:
    """Every x86-64 processor has SSE, so a scalar instruction counts as that too."""
    features = set(one.cpuid_features())
    if one.encoding == EncodingKind.EVEX or features & _ON_MASKS:
        return AVX512
    if one.encoding == EncodingKind.VEX and not features & _SCALAR:
        return "AVX2" if CpuidFeature.AVX2 in features else "AVX"
    return "SSE"


def write_marked_copies(program: Path, own: Container[str]) -> None:
    """Put a copy beside it for each kind of instruction under the code's `own` symbols."""
    functions = Functions(program)
    copies: dict[str, bytearray] = defaultdict(lambda: bytearray(program.read_bytes()))
    for _, one in functions.instructions(own.__contains__):
        if (kind := kind_of(one)) != "SSE":
            copies[kind][one.ip + functions.file_offset] = _BREAKPOINT
    for kind, code in copies.items():
        program.with_name(kind).touch(program.stat().st_mode)
        program.with_name(kind).write_bytes(code)


def widest_vectors(
    program: Path, launcher: Launcher, exercise: Callable[[Conversation], object]
) -> str:
    """Name the widest kind that the program reaches in `exercise`, its libraries aside."""
    for marked in filter(Path.exists, map(program.with_name, WIDEST_FIRST)):
        try:
            with launcher.launch(marked) as conversation:
                exercise(conversation)
        except KemFault as fault:
            # Constants that lie among the code may get a breakpoint too, and spoil the results.
            if isinstance(fault, KemDied):
                return marked.name
    return "SSE"
