"""The verdict of the check `constant-time`, from what its methods found."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from kembench_core.schemes.catalog import Implementation
from kembench_core.vocabulary.checks import conclude
from kembench_core.vocabulary.results import Check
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
    locator: Locator,
    method: str,
    *,
    partial: bool = False,
    remedy: str = _REMEDY,
) -> Check:
    allowed, found = locator.spec.implementation.variant.public_divisions, []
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
    method += f" {remedy}" if found else ""
    return conclude(CONSTANT_TIME, found, method, partial=partial)
