"""The facts about a run that code acts on. Its setup says the same in words, for readers."""

from collections.abc import Mapping
from typing import Literal, Self, get_args

from pydantic import Field

from kembench_core.vocabulary.manifest import Notion, Sizes, Tuning, optional
from kembench_core.vocabulary.model import Label, Model, Text
from kembench_core.vocabulary.subjects import CORE_DECRYPTION, OPERATIONS, OPTIONAL_OPERATIONS, Kind
from kembench_core.vocabulary.targets import target_named

Timing = Literal["calibrated", "counted", "counted_with_noise", "ticks"]
TIMING_WORDS: dict[Timing, str] = {
    "calibrated": "quiet core cycles, calibrated and not counted",
    "counted": "quiet core cycles, counted",
    "counted_with_noise": "core cycles, counted in shared moments too",
    "ticks": "plain ticks",
}
"""The values of the setup's field `timing`. With the last two, `timing_reason` says why."""

AVX512 = "AVX-512"
"""A value of the setup's field `vector_instructions`."""


class Facts(Model):
    subject: Kind = "kem"
    parameter_set: Text | None = Field(None, description="Null for a scheme that is not known.")
    own_code: bool = Field(False, description="A user's code, which its known answers identify.")
    level: int = Field(0, description="The NIST security level that is claimed, or 0.")
    notion: Notion | None = Field(None, description="Null unless it is a KEM.")
    warning: Text = Field("", description="It goes wherever the run's figures do.")
    measured_anyway: bool = Field(
        False, description="It failed a check, and has figures on request."
    )
    sizes: Sizes | None = None
    tuning: Tuning | None = None
    kernels: dict[Label, Text] | None = Field(
        None, description="Those that were timed, each with a description. Null if not recorded."
    )
    output_ranges: dict[Text, tuple[int, int]] = optional(
        {}, "For a single function, the least and the greatest value that each output reached."
    )
    avx512: bool = Field(False, description="The code may use AVX-512.")
    timing: Timing | None = Field(None, description="How a noisy target took the times.")
    alone: bool = optional(False, "Its batch broke up, so it took no turns with its job's others.")
    core: Text | None = Field(None, description="The processor model and its kind of core.")
    profile_samples: int | None = Field(
        None,
        description="The fewest samples behind an operation's profile, if it is sampled.",
    )

    @property
    def is_quiet(self) -> bool:
        return self.timing in ("calibrated", "counted")

    @property
    def bandwidth(self) -> int | None:
        """The bytes of a public key and a ciphertext together."""
        return self.sizes.public_key + self.sizes.ciphertext if self.sizes else None

    def compares_across_jobs(self, other: "Facts") -> bool:
        """Say whether both have quiet core cycles of one kind of core, which need no pairing."""
        return self.core == other.core and self.is_quiet and other.is_quiet

    def is_same_set(self, other: "Facts") -> bool:
        """Only then do kernels of one name do the same work. An unknown set goes by its sizes."""
        return (self.parameter_set or self.sizes) == (other.parameter_set or other.sizes)

    def is_kernel(self, operation: str | None) -> bool:
        """Say whether this names a building block, and not what the run as a whole does.

        An NTT is one of a KEM, but not of a multiplier, nor of a run that has only this function.
        """
        if self.kernels is not None:
            is_alone = self.subject == "function" and len(self.kernels) == 1
            return operation in self.kernels and not is_alone
        calls = (None, *OPERATIONS, *OPTIONAL_OPERATIONS, CORE_DECRYPTION)
        return self.subject != "fpga" and operation not in calls

    @classmethod
    def of_others(cls, implementation: str, target: str, setup: Mapping[str, str]) -> Self:
        """Give those of an imported or a published run, from what its source states."""
        subject, level = target_named(target).subjects[0], setup.get("claimed_level", "")
        name = setup.get("scheme") or implementation.partition("/")[0]
        return cls(
            subject=subject,
            parameter_set=None if name == "unknown" else name,
            level=int(level) if level in tuple("012345") else 0,
            notion="IND-CCA2" if subject == "kem" else None,
            warning=setup.get("security", ""),
            tuning=next((t for t in get_args(Tuning) if t == setup.get("tuning")), None),
            core=core_name(setup),
        )


def core_name(setup: Mapping[str, str]) -> str | None:
    return ", ".join(setup[name] for name in ("machine", "core_type") if name in setup) or None
