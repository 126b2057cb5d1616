"""The last step of a build: tells from the instructions if the code is tuned, and finds Keccak."""

import json
import posixpath
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from kembench_core.custom.needs import own_files, reached
from kembench_core.schemes.catalog import ENTRY_POINTS, Implementation
from kembench_worker.build import supplied
from kembench_worker.build.disassembly import Instruction, disassemble
from kembench_worker.build.elf import symbol_sizes
from kembench_worker.build.linking import Linked
from kembench_worker.build.spec import BuildSpec

_SURVEY = "survey.json"
_SHIFT = re.compile("ro[lr]|sh[lr]|s[lr]l")
_BRANCH = re.compile(r"(?:j\w+|b(?:ne|eq|cc|cs|lt|le|gt|ge|hi|ls|mi|pl)?)")
_DSP = r"(?i)sm[lu][as]d|[us](?:add|sub)(?:8|16)|pkh(?:bt|tb)|umaal|sm(?:ul|la)[btw][bt]"
_BY_HAND = {
    "xmm": r"\b_mm_\w+\s?\(|%xmm\d",
    "ymm": r"\b_mm256_\w+|%ymm\d",
    "zmm": r"\b_mm512_\w+|%zmm\d",
    "dsp": _DSP,
}
"""Each kind of register or instruction, with the sign in a source that a person asked for it."""

_RHO = (1, 2, 3, 6, 8, 10, 14, 15, 18, 20, 21, 25, 27, 28, 36, 39, 41, 43, 44, 45, 55, 56, 61, 62)
_FEWEST_OFFSETS, _FEWEST_XORS = 20, 40  # in a round
_KECCAK_NAME = re.compile(r"keccak.*(?:1600|permut)|permut.*keccak|keccak_?f(?![a-z])", re.I)
_SPONGE_NAME = re.compile(r"absorb|squeeze|extract|xor|add|init|overwrite|fast|shake|sha3", re.I)
_LANES_IN_A_NAME = re.compile(r"(?:x|times)([1248])(?!\d)|(?<!\d)([248])x", re.I)


def inspect(spec: BuildSpec, kem_object: Path) -> Implementation:
    """Give the implementation with the tuning and the hash functions that its object shows."""
    survey = json.loads(kem_object.with_name(_SURVEY).read_text())
    stated, is_tuned, found = spec.variant, survey.get("tuned"), survey.get("permutations", {})
    variant = supplied.with_hashes(stated, symbol_sizes(kem_object), spec.platform)
    # Without the source, nothing tells intrinsics from what a compiler has vectorised.
    is_opaque = stated.is_prebuilt or spec.linkage.holds_the_kem
    tuning = stated.tuning or ("tuned" if is_tuned else None if is_opaque else "portable")
    is_found = not stated.permutations and bool(found.keys() - variant.permutations)
    permutations = found if is_found else variant.permutations
    variant = variant.model_copy(update={"tuning": tuning, "permutations": permutations})
    return spec.learning(variant=variant, found_permutations=is_found).implementation


def write_survey(spec: BuildSpec, linked: Linked) -> None:
    """Keep the functions' names beside the object, and what the manifest leaves to `inspect`."""
    survey: dict[str, object] = {"functions": sorted(linked.functions)}
    if spec.is_surveyed and not spec.kernels:
        every = disassemble(linked.path, linked.functions | {*ENTRY_POINTS})
        functions = [_Function(name, instructions) for name, instructions in every]
        kinds = {kind for function in functions for kind in function.kinds}
        files = own_files(spec.sources.files, spec.variant)
        survey["tuned"] = _is_tuned(linked.sources, kinds, files)
        survey["permutations"] = _permutations(functions)
    linked.path.with_name(_SURVEY).write_text(json.dumps(survey))


def _is_tuned(sources: Iterable[str | None], kinds: set[str], files: Mapping[str, bytes]) -> bool:
    """Say whether a linked source is assembly, or asks for instructions that the object does have.

    Vector instructions that a compiler chose by itself do not count.
    """
    signs = [re.compile(_BY_HAND[kind].encode()) for kind in kinds]
    for source in sources:
        if not source or source.endswith((".s", ".S")):
            return True
        own = [name for name in files if posixpath.basename(name) == source]
        code = (name for name in files if name.endswith((".rs", ".s", ".S")))
        texts = (files[name] for name in (reached(files, own) if own else code))
        if any(sign.search(text) for text in texts for sign in signs):
            return True
    return False


class _Function:
    def __init__(self, name: str, code: list[Instruction]) -> None:
        self.name, self._mnemonics = name, " ".join(one.mnemonic for one in code)
        self.is_named = bool(_KECCAK_NAME.search(name)) and not _SPONGE_NAME.search(name)
        self.refers_to = {one.refers_to for one in code} - {name}
        self.kinds = {kind for one in code for kind in one.vectors}
        self.kinds |= {"dsp" for word in set(self._mnemonics.split()) if re.match(_DSP, word)}
        self.xors = len(re.findall("xor|eor|ternlog", self._mnemonics))

        # A round has most of the offsets of the step rho, to either side.
        shifts = {one.immediate or 1 for one in code if _SHIFT.search(one.mnemonic)}
        offsets = sum(offset in shifts or 64 - offset in shifts for offset in _RHO)
        self.has_round = offsets >= _FEWEST_OFFSETS and self.xors >= _FEWEST_XORS

        jumps = [(one.address, one.target) for one in code if _BRANCH.fullmatch(one.mnemonic)]
        self.loops = sum(target is not None and target < address for address, target in jumps)
        self.loops_to_its_start = any(target == code[0].address for _, target in jumps)

    @property
    def is_one_permutation(self) -> bool:
        is_rolled = self.loops == 1 and self.xors < 24 * _FEWEST_XORS
        return self.is_named or (is_rolled and not _SPONGE_NAME.search(self.name))

    @property
    def states(self) -> int:
        """Their number is in the name, or follows from vectors that rotate by constants."""
        if "single" in self.name.lower():  # one state, though in wide registers
            return 1
        if stated := _LANES_IN_A_NAME.search(self.name):
            return int(stated[1] or stated[2])
        vector_shifts = re.findall(r"\bv?p(?:ro|s[lr]l)", self._mnemonics)
        if not self.has_round or len(vector_shifts) < _FEWEST_OFFSETS:
            return 1
        return 8 if "zmm" in self.kinds else 4 if "ymm" in self.kinds else 2


def _permutations(functions: list[_Function]) -> dict[str, int]:
    """Find the functions of which one call is one Keccak-f[1600], each with its states.

    They are known by their rotations, or by their names. None is given if the rounds also stand
    inside a sponge's loop, since calls would then not count them all.
    """
    bodies = [one for one in functions if one.has_round or (one.is_named and one.xors >= 4)]
    names, found = {body.name for body in bodies}, dict[str, int]()
    for body in bodies:
        if body.refers_to & names:  # it only wraps another, unless it has rounds of its own too
            if body.has_round:
                return {}
            continue
        counted = [body]
        if body.loops_to_its_start:  # a breakpoint there would count rounds, and not calls
            counted = [one for one in functions if body.name in one.refers_to]
            if not (counted and all(one.is_named for one in counted)):
                return {}
        if not body.is_one_permutation:
            return {}
        found |= {one.name: body.states for one in counted}
    return found
