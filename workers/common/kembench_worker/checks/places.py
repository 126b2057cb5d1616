"""Turns the addresses of a program into the functions, files and lines of findings."""

import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from os.path import normpath
from pathlib import Path

from elftools.elf.elffile import ELFFile

from kembench_core.checking.calls import FUNCTIONS
from kembench_core.vocabulary.results import Finding
from kembench_worker.build.elf import read_symbols
from kembench_worker.build.spec import CORTEX_M4, BuildError, BuildSpec
from kembench_worker.host.cache import scratch_folder

_NOWHERE = ("SHN_UNDEF", "SHN_ABS")
_OWN_LINE = re.compile(r"(?:\./)*([^/?].*?):(\d+)\b.*")  # a library's file has an absolute path


def _text_of(program: Path) -> bytes:
    with program.open("rb") as file:
        section = ELFFile(file).get_section_by_name(".text")
        return bytes(section.data()) if section else b""


@dataclass
class Locator:
    spec: BuildSpec
    program: Path
    with_lines: Callable[[], Path]
    """Builds the program again with debugging data, which changes no instruction."""
    _lines: dict[int, tuple[str, str, int] | None] = field(default_factory=dict)

    @cached_property
    def _lined(self) -> Path | None:
        with suppress(BuildError):
            if _text_of(lined := self.with_lines()) == _text_of(self.program):
                return lined
        return None

    @cached_property
    def _symbols(self) -> list[tuple[int, str]]:
        """Of several names for one address, one with a size comes last."""
        ranked, is_thumb = [], self.spec.platform is CORTEX_M4
        for s in read_symbols(self.program):
            if s["st_shndx"] not in _NOWHERE and not s.name.startswith(("$", "kembench_public")):
                thumb_bit = is_thumb and s["st_info"]["type"] == "STT_FUNC"
                ranked.append((s["st_value"] & ~thumb_bit, s["st_size"], s.name))
        return [(address, name) for address, _, name in sorted(ranked)]

    def symbol_at(self, address: int) -> str:
        return next((name for start, name in reversed(self._symbols) if start <= address), "?")

    def line_at(self, address: int) -> tuple[str, str, int] | None:
        """Give the function, the file and the line, from the innermost that is the code's own."""
        if address not in self._lines and self._lined:
            with scratch_folder(self.spec.settings.cache_dir / "work") as scratch:
                (folder := scratch / "lines").mkdir()
                shutil.copy(self._lined, folder / "program")
                tool = f"{self.spec.platform.tool_prefix}addr2line"
                rows = self.spec.run_tool([tool, "-fiC", "-e", "program", hex(address)], folder)
            words = [row for row in rows.splitlines() if not row.startswith(tool)]
            frames = zip(words[::2], map(_OWN_LINE.fullmatch, words[1::2]), strict=False)
            own = ((function, place[1], int(place[2])) for function, place in frames if place)
            self._lines[address] = next(own, None)
        return self._lines.get(address)

    def finding(self, what: str, operation: str | None, addresses: Sequence[int]) -> Finding:
        """Place a finding. This is a `Locate`."""
        entry = FUNCTIONS.get(operation or "")
        addresses = addresses or [start for start, name in self._symbols if name == entry][-1:]
        places = list(filter(None, map(self.line_at, addresses)))
        own = (one for one in places if normpath(one[1]) in self.spec.sources.files)
        if not (place := next(chain(own, places), None)):  # the caller of supplied code comes first
            return Finding(what=what, function=self.symbol_at(addresses[0]), operation=operation)
        function, file, line = place
        return Finding(what=what, function=function, file=file, line=line, operation=operation)
