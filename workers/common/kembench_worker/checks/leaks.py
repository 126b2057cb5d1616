"""The verdict of the check `constant-time`, from what its methods found."""

import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from kembench_core.schemes.catalog import Implementation
from kembench_core.vocabulary.checks import FURTHER_CHECKS, conclude, skipped
from kembench_core.vocabulary.results import Check, Finding

if TYPE_CHECKING:
    from kembench_worker.checks.places import Locator

CONSTANT_TIME = "constant-time"
SuspectKind = Literal["branch", "index", "mask", "division", "unreached division", "trace"]
T = TypeVar("T")

_DESCRIPTIONS: dict[SuspectKind, str] = {
    "branch": "a branch that depends on a secret",
    "index": "an index that depends on a secret",
    "mask": "a memory access whose mask depends on a secret",
    "division": "a division with a secret operand",
    "unreached division": "a division that no trial reached",
    "trace": "a difference between the traces of two secret keys",
}
_MOST_PLACED = 200
_REMEDY = (
    "If such a value is public, say so with crypto_declassify, or with public_in_secret_key or "
    "public_divisions in an impl.toml."
)
_FUNCTION = re.compile(r"[0-9a-f]+ <(.+)>:")
_LINE = re.compile(r"(\S.*:\d+)(?: \(discriminator \d+\))?")
_DIVISION = re.compile(r"\s+[0-9a-f]+:\s+(?:[ius]?div|v?div[sp][sd]|vdiv)")
_LIBRARY_DIVISION = re.compile(r"\s+[0-9a-f]+: R_\w+\s+__(?:aeabi_)?u?[il]?(?:div|mod)")
DISASSEMBLY_OPTIONS = ("--disassemble", "--reloc", "--line-numbers", "--no-show-raw-insn", "-C")


@dataclass(frozen=True)
class Leak:
    what: str
    """Such as "a branch depends on a secret"."""
    function: str
    line: str | None = None
    operation: str | None = None

    @property
    def finding(self) -> Finding:
        file, _, number = (self.line or "").removeprefix("./").rpartition(":")
        line = int(number) if number.isdigit() else None
        place = {"function": self.function, "file": file or None, "line": line}
        return Finding.model_validate({"what": self.what, "operation": self.operation, **place})

    def __str__(self) -> str:
        return str(self.finding)


@dataclass
class Evidence:
    """Leaks that a runner has placed by itself."""

    leaks: list[Leak] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was looked at and what was not, in sentences."""

    def check(self) -> Check:
        return _concluded([leak.finding for leak in self.leaks], " ".join(self.notes))


@dataclass(frozen=True)
class Suspect:
    """An instruction that a secret reaches, or may reach."""

    kind: SuspectKind
    addresses: tuple[int, ...]
    """Its own, and then its caller's."""
    operation: str | None
    judged: bool = True


def varying(trials: Iterable[tuple[Hashable, Mapping[T, int]]]) -> set[T]:
    """Give the sites whose digests differ between two trials with equal public circumstances."""
    firsts: dict[Hashable, Mapping[T, int]] = {}
    found = set()
    for circumstances, digests in trials:
        first = firsts.setdefault(circumstances, digests)
        found |= {site for site in {*first, *digests} if first.get(site) != digests.get(site)}
    return found


class Course(NamedTuple):
    """How a key generation went."""

    code: int | None
    """None if it did not return."""
    drawn: object
    public_key: object
    calls: int


def is_retry(usual: Course, forced: Course) -> bool:
    """Judge a branch by a call in which it was sent the other way, once.

    A retry gives up, draws other random bytes, or comes to another key through other calls.
    """
    differs = [a != b for a, b in zip(usual, forced, strict=True)]
    return forced.code is not None and (any(differs[:2]) or all(differs[2:]))


def secrets_of(implementation: Implementation) -> str:
    has_public_part = implementation.parameters.public_in_secret_key
    return f"the random bytes and the secret {'part of the ' * bool(has_public_part)}key"


def judge_leaks(
    suspects: Iterable[Suspect],
    locator: "Locator",
    method: str,
    *,
    partial: bool = False,
) -> Check:
    allowed, found = locator.builder.implementation.variant.public_divisions, []
    for suspect in sorted(suspects, key=lambda one: not one.judged)[:_MOST_PLACED]:
        what = _DESCRIPTIONS[suspect.kind]
        finding = locator.finding(what, suspect.operation, suspect.addresses)
        functions = {finding.function, locator.symbol_at(suspect.addresses[0]).partition(".")[0]}
        if not ("division" in suspect.kind and functions & set(allowed)):
            found.append(finding.model_copy(update={"judged": suspect.judged}))
    if any(one.what == _DESCRIPTIONS["branch"] and not one.judged for one in found):
        method += (
            " A branch that is not judged may show no more than a retry or an error code does."
        )
    return _concluded(found, method, partial)


def _concluded(findings: list[Finding], method: str, partial: bool = False) -> Check:
    method += f" {_REMEDY}" if findings else ""
    return conclude(CONSTANT_TIME, findings, method, partial=partial)


def divisions(disassembly: Iterable[str], allowed: Collection[str]) -> list[Leak]:
    """Find all divisions in objdump's lines, whatever their operands."""
    function, line, found = "", None, []
    for text in map(str.rstrip, disassembly):
        if match := _FUNCTION.fullmatch(text):
            function, line = match[1], None
        elif match := _LINE.fullmatch(text):
            line = match[1]
        elif _DIVISION.match(text) or _LIBRARY_DIVISION.match(text):
            is_library = function.startswith("__") and "div" in function  # its caller is named
            if not is_library and function.partition(".")[0] not in allowed:
                found.append(Leak("a division", function, line))
    return found


def not_applicable(reason: str) -> list[Check]:
    """Skip all of the checks that `--checks all` adds."""
    return [skipped(kind.name, reason) for kind in FURTHER_CHECKS]
