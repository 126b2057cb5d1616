"""A parameter set that starts from a built-in one, and may differ from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from pydantic import Field

from kembench_core.errors import InputError, unknown_name
from kembench_core.estimates.families import FAMILIES, Scheme
from kembench_core.schemes.known import known_catalog, known_sets
from kembench_core.vocabulary.manifest import ParameterSet, Security
from kembench_core.vocabulary.model import Model

MOST_SETS = 1000
MOST_SAMPLED_SETS = 32
"""For CTRU and CNTR, whose sets take seconds each."""


@dataclass(frozen=True)
class Candidate:
    base: str
    """The built-in set that it starts from."""
    values: Scheme

    @classmethod
    def of(cls, base: str, changes: Mapping[str, int]) -> "Candidate":
        return cls(base, standard_set(base).changed(changes))

    @property
    def stated(self) -> ParameterSet:
        """What the catalog says about the base."""
        return known_sets()[self.base].parameters

    @property
    def changes(self) -> dict[str, int]:
        before = dict(standard_set(self.base))
        return {name: value for name, value in self.values if value != before[name]}

    @property
    def standard(self) -> str | None:
        """The built-in set that it is, if any."""
        return next((one.base for one in self.relatives if one.values == self.values), None)

    @property
    def relatives(self) -> list["Candidate"]:
        """The built-in sets that other values of the parameters lead to."""

        def kin(name: str) -> tuple[str, str]:
            return known_sets()[name].family, known_sets()[name].parameters.scheme

        return [Candidate(*one) for one in standard_sets().items() if kin(one[0]) == kin(self.base)]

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


def standard_set(name: str) -> Scheme:
    if name in standard_sets():
        return standard_sets()[name]
    if name in known_catalog().kems:
        raise InputError(f"{name} has no estimator. These have one: {', '.join(FAMILIES)}.")
    raise unknown_name("set", name, standard_sets())


def most_sets(name: str) -> int:
    return MOST_SAMPLED_SETS if standard_set(name).is_sampled else MOST_SETS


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


def describe_standard_sets() -> list[StandardSet]:
    return [
        StandardSet(
            name=name,
            scheme=known_sets()[name].parameters.scheme,
            parameters=[
                Parameter(
                    name=parameter,
                    meaning=type(values).model_fields[parameter].description or "",
                    value=getattr(values, parameter),
                    least=allowed[0],
                    most=allowed[-1],
                )
                for parameter, allowed in values.limits().items()
            ],
            most_sets=most_sets(name),
            bandwidth=values.sizes.public_key + values.sizes.ciphertext,
            security=known_sets()[name].parameters.security,
            targets=list(known_sets()[name].targets),
        )
        for name, values in standard_sets().items()
    ]
