"""Finds the widest vector instructions that a program executes.

Flags do not tell: assembly needs none, and code may choose a back end when it runs. So a copy of
the program gets a breakpoint on every instruction of one kind, and shows whether it reaches one.
"""

import json
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from pathlib import Path

from elftools.elf.elffile import ELFFile

from kembench_core.checking.kem import ErrorCode, KemDied
from kembench_core.vocabulary.facts import AVX512
from kembench_worker.harness.protocol import Conversation
from kembench_x86.launch import Launcher

OBJDUMP = ("objdump", "--disassemble", "--insn-width=15")
_PLACES = "vectors.json"
_BREAKPOINT = b"\xcc"
_LABEL = re.compile(r"[0-9a-f]+ <(.+)>:")
_FIRST_BYTE = re.compile(r" *([0-9a-f]+):\t(\w\w)[ \w]*\t(?:\{\w+\} )?([vk]\w+)(.*)")
_AVX2 = re.compile(
    r"v(?:p(?!test|ermil|erm2f)\w+ .*%ymm|pbroadcast|p?gather|ps(?:ll|rl|ra)v|pblendd|\w+i128)"
)


def note_places(listing: Iterable[str], program: Path, own: Container[str]) -> None:
    """Keep the file offsets of each kind of instruction, from objdump's listing of the program.

    Only those under the labels of the code's `own` count, and not the harness's.
    """
    with program.open("rb") as file:
        text = ELFFile(file).get_section_by_name(".text")
        assert text
        shift = text["sh_offset"] - text["sh_addr"]
    places, is_own = defaultdict(list), False
    for line in listing:
        if label := _LABEL.match(line):
            is_own = label[1] in own
        elif is_own and (found := _FIRST_BYTE.match(line)):
            address, first_byte, mnemonic, operands = found.groups()
            is_avx512 = first_byte == "62" or mnemonic.startswith("k")  # EVEX, or on masks
            kind = AVX512 if is_avx512 else "AVX2" if _AVX2.match(mnemonic + operands) else "AVX"
            places[kind].append(int(address, 16) + shift)
    program.with_name(_PLACES).write_text(json.dumps(places))


def widest_vectors(
    program: Path, launcher: Launcher, exercise: Callable[[Conversation], object]
) -> str:
    """Name the widest kind that the program reaches in `exercise`, its libraries aside."""
    places: dict[str, list[int]] = json.loads(program.with_name(_PLACES).read_text())
    for kind in filter(places.get, (AVX512, "AVX2", "AVX")):
        marked = shutil.copy(program, tempfile.mkdtemp(dir=launcher.workdir))
        code = bytearray(program.read_bytes())
        for offset in places[kind]:
            code[offset : offset + 1] = _BREAKPOINT
        Path(marked).write_bytes(code)
        try:
            # Constants that lie among the code may get a breakpoint too, and spoil the results.
            with launcher.launch(Path(marked)) as conversation, suppress(ErrorCode):
                exercise(conversation)
        except KemDied:
            return kind
    return "SSE"
