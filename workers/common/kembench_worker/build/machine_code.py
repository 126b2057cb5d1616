"""Judges code by its instructions: whether it is tuned, and which functions are Keccak."""

import posixpath
import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from kembench_core.custom.includes import with_included
from kembench_core.vocabulary.manifest import Strict
from kembench_worker.build.disassembly import disassemble
from kembench_worker.build.spec import Unit

SURVEY = "survey.json"

_SHIFT = re.compile("ro[lr]|sh[lr]|s[lr]l")
_BRANCH = re.compile(r"(?:j\w+|b(?:ne|eq|cc|cs|lt|le|gt|ge|hi|ls|mi|pl)?)")

# Each kind of register or instruction, with the sign in a source that a person asked for it.
_BY_HAND = {
    "xmm": rb"\b_mm_\w+\s?\(|%xmm\d",
    "ymm": rb"\b_mm256_\w+|%ymm\d",
    "zmm": rb"\b_mm512_\w+|%zmm\d",
    "dsp": rb"(?i)sm[lu][as]d|[us](?:add|sub)(?:8|16)|pkh(?:bt|tb)|umaal|sm(?:ul|la)[btw][bt]",
}
_DSP = re.compile(_BY_HAND["dsp"].decode())

_RHO = (1, 2, 3, 6, 8, 10, 14, 15, 18, 20, 21, 25, 27, 28, 36, 39, 41, 43, 44, 45, 55, 56, 61, 62)
_FEWEST_OFFSETS = 20
_XORS_IN_A_ROUND = range(40, 200)
_KECCAK_NAME = re.compile(r"keccak.*(?:1600|permut)|permut.*keccak|keccak_?f(?![a-z])", re.I)
_SPONGE_NAME = re.compile(r"absorb|squeeze|extract|xor|add|init|overwrite|fast|shake|sha3", re.I)
_LANES_IN_A_NAME = re.compile(r"(?:x|times)([1248])(?!\d)|(?<!\d)([248])x", re.I)


@dataclass
class Function:
    mnemonics: Counter[str] = field(default_factory=Counter)
    kinds: set[str] = field(default_factory=set)
    """The keys of `_BY_HAND` that it uses."""
    shifts: set[int] = field(default_factory=set)
    loops: int = 0
    loops_to_its_start: bool = False
    """A breakpoint there would then count rounds, and not calls."""
    refers_to: set[str] = field(default_factory=set)

    @property
    def xors(self) -> int:
        return sum(n for name, n in self.mnemonics.items() if re.search("xor|eor|ternlog", name))

    @property
    def rotates_like_keccak(self) -> bool:
        """Say whether it has most of the offsets of Keccak's step rho, to either side."""
        found = sum(offset in self.shifts or 64 - offset in self.shifts for offset in _RHO)
        return found >= _FEWEST_OFFSETS and self.xors >= _XORS_IN_A_ROUND.start


class Survey(Strict):
    functions: tuple[str, ...]
    """With those of assembly that are global and state no type, which no later symbol shows."""
    tuned: bool = False
    permutations: dict[str, int] = Field(default_factory=dict)
    """Each Keccak-f[1600] with its states. It is empty if a count of calls could miss any."""


def survey_of(kem_object: Path) -> Survey:
    """Read what was found when the code was linked."""
    return Survey.model_validate_json(kem_object.with_name(SURVEY).read_text())


def read_functions(kem_object: Path, starts: Container[str]) -> dict[str, Function]:
    functions: dict[str, Function] = {}
    for name, instructions in disassemble(kem_object, starts):
        function = functions.setdefault(name, Function())
        for one in instructions:
            function.mnemonics[one.mnemonic] += 1
            function.refers_to.update({one.refers_to} - {name} if one.refers_to else ())
            function.kinds.update(one.vectors, ["dsp"] if _DSP.match(one.mnemonic) else [])
            if _SHIFT.search(one.mnemonic):
                function.shifts.add(one.immediate or 1)
            elif _BRANCH.fullmatch(one.mnemonic) and one.target is not None:
                function.loops += one.target < one.address
                function.loops_to_its_start |= one.target == instructions[0].address
    return functions


def is_tuned(units: Iterable[Unit], kinds: set[str], files: Mapping[str, bytes]) -> bool:
    """Say whether a linked unit is assembly, or asks for instructions that the object does have.

    Vector instructions that a compiler chose by itself do not count.
    """
    signs = [re.compile(_BY_HAND[kind]) for kind in kinds]
    for source in {unit.source for unit in units}:
        if not source or source.endswith((".s", ".S")):
            return True
        own = [name for name in files if posixpath.basename(name) == source]
        code = (name for name in files if name.endswith((".rs", ".s", ".S")))
        texts = (files[name] for name in (with_included(files, own) if own else code))
        if any(sign.search(text) for text in texts for sign in signs):
            return True
    return False


def find_permutations(functions: Mapping[str, Function]) -> dict[str, int]:
    """Find the functions of which one call is one Keccak-f[1600] of one or more states.

    They are known by their rotations, or by their names. None is given if the rounds also stand
    inside a sponge's loop, since calls would then not count them all.
    """

    def is_named(name: str) -> bool:
        return bool(_KECCAK_NAME.search(name)) and not _SPONGE_NAME.search(name)

    def is_whole(name: str) -> bool:
        one = functions[name]
        unrolled = one.xors >= 24 * _XORS_IN_A_ROUND.start
        return is_named(name) or (one.loops == 1 and not unrolled and not _SPONGE_NAME.search(name))

    bodies = [name for name, one in functions.items() if one.rotates_like_keccak]
    bodies += [
        n for n, one in functions.items() if is_named(n) and one.xors >= 4 and n not in bodies
    ]
    found = [
        name for name in bodies if not functions[name].refers_to.intersection(set(bodies) - {name})
    ]
    if not all(map(is_whole, found)) or any(
        functions[n].rotates_like_keccak for n in bodies if n not in found
    ):
        return {}
    states = {name: _states(name, functions[name]) for name in found}
    for name in [name for name in found if functions[name].loops_to_its_start]:
        callers = [caller for caller, one in functions.items() if name in one.refers_to]
        if not (callers and all(map(is_named, callers))):
            return {}
        states |= dict.fromkeys(callers, states.pop(name))
    return states


def _states(name: str, function: Function) -> int:
    """Read the number of states from the name, or from vectors that rotate by constants."""
    if "single" in name.lower():  # one state, though in wide registers
        return 1
    if stated := _LANES_IN_A_NAME.search(name):
        return int(stated[1] or stated[2])
    vector_shifts = sum(n for m, n in function.mnemonics.items() if re.match("v?p(ro|s[lr]l)", m))
    if not function.rotates_like_keccak or vector_shifts < _FEWEST_OFFSETS:
        return 1
    return 8 if "zmm" in function.kinds else 4 if "ymm" in function.kinds else 2
