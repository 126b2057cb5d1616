"""The built-in sets that have estimates, and those that start from one and may differ from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from pydantic import Field

from kembench_core.errors import InputError, unknown_name
from kembench_core.estimates.families import FAMILIES, Scheme
from kembench_core.schemes.catalog import known_catalog, known_sets
from kembench_core.vocabulary.manifest import Security
from kembench_core.vocabulary.model import Model


class Parameter(Model):
    name: str
    meaning: str
    value: int
    least: int
    most: int


class StandardSet(Model):
    """A built-in set that a sweep can start from."""

    name: str
    scheme: str
    parameters: list[Parameter]
    most_sets: int = Field(description="In one sweep.")
    bandwidth: int
    security: Security | None
    targets: list[str] = Field(description="Where a changed set can be measured.")


@dataclass(frozen=True)
class Candidate:
    base: str
    """The built-in set that it starts from."""
    values: Scheme

    @classmethod
    def of(cls, base: str, changes: Mapping[str, int]) -> "Candidate":
        if base in standard_sets():
            return cls(base, standard_sets()[base].changed(changes))
        if base in known_catalog().kems:
            raise InputError(f"{base} has no estimator. These have one: {', '.join(FAMILIES)}.")
        raise unknown_name("set", base, standard_sets())

    @property
    def changes(self) -> dict[str, int]:
        before = dict(standard_sets()[self.base])
        return {name: value for name, value in self.values if value != before[name]}

    @property
    def standard(self) -> str | None:
        """The built-in set of its family that it is, if any."""
        same = (name for name, values in standard_sets().items() if values == self.values)
        family = known_sets()[self.base].family
        return next((name for name in same if known_sets()[name].family == family), None)

    @property
    def name(self) -> str:
        return self.standard or f"{self.base} with {describe(self.changes)}"


def describe(changes: Mapping[str, int]) -> str:
    return " ".join(f"{name}={value}" for name, value in changes.items())


@cache
def standard_sets() -> dict[str, Scheme]:
    """Give the built-in sets that have estimates, with the values that their C code has."""
    return {
        name: FAMILIES[one.parameters.scheme].from_defines(one.parameters.defines)
        for name, one in known_sets().items()
        if one.parameters.scheme in FAMILIES and "/" not in one.family  # no superseded draft
    }


def describe_standard_set(name: str, values: Scheme) -> StandardSet:
    known = known_sets()[name]
    return StandardSet(
        name=name,
        scheme=known.parameters.scheme,
        parameters=[
            Parameter(name=one, meaning=about["description"], value=getattr(values, one), **about)
            for one, about in values.parameters().items()
        ],
        most_sets=values.most_sets,
        bandwidth=values.sizes.public_key + values.sizes.ciphertext,
        security=known.parameters.security,
        targets=known.targets,
    )
