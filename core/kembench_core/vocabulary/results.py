"""What a run produces. `--json` and the REST API show these same types."""

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import (
    Field,
    FiniteFloat,
    computed_field,
    field_serializer,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from kembench_core.vocabulary.facts import Facts
from kembench_core.vocabulary.manifest import Sha256
from kembench_core.vocabulary.model import Label as Label
from kembench_core.vocabulary.model import Model as Model
from kembench_core.vocabulary.model import Number as Number
from kembench_core.vocabulary.model import Text as Text
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_core.vocabulary.toolchain import Toolchain

Provenance = Literal[
    "measured", "modelled", "simulated", "synthesized", "routed", "published", "imported"
]
Outcome = Literal["passed", "failed", "unsupported", "cancelled"]
RunStatus = Literal["queued", "running", "imported", "published", Outcome]

Samples = list[list[list[Annotated[int, Field(ge=0, lt=1 << 63)]]]]
"""Raw counter readings, indexed by process launch, block and call."""

Statistic = Literal["median", "mean"]

FileName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9._-]{0,63}$")]

KNOWN_ANSWERS, FIRMWARE_ELF, FIRMWARE_BIN = "known-answers.rsp", "firmware.elf", "firmware.bin"
FILES_READ = "files-read.txt"
ROUTINE_ARTIFACTS = (KNOWN_ANSWERS, FIRMWARE_ELF, FIRMWARE_BIN, FILES_READ)
"""Nearly every run has some of these, so a command saves them only when it is asked to."""

TIME_METRICS = ("cycles", "total_cycles")
"""Those that a run's `time_metric` can be."""

_UNKNOWN_TOOLCHAIN = Toolchain.model_construct(compiler="unknown", flags="unknown")
_DESCRIBES_THE_SUBJECT = frozenset(
    {"source_digest", "build_digest", "tuning", "claimed_level", "design", "scheme", "sizes"}
    | {"verdict", "build", "build_flags", "framework", "subroutines", "profile", "fits", "batch"}
    | {"vector_instructions"}  # those that the code executed
)


class Finding(Model, frozen=True):
    """A place in the code at which a check found something."""

    what: Text
    function: Text
    file: Text | None = Field(None, description="Null if the code has no debugging data there.")
    line: int | None = None
    operation: Label | None = None
    judged: bool = Field(True, description="False if the check could not tell if it is a fault.")

    def __str__(self) -> str:
        place = f" ({self.file}:{self.line})" if self.file else ""
        during = f", during {self.operation}" if self.operation else ""
        return f"{self.what} in {self.function}{place}{during}"


class Check(Model):
    name: Label
    status: Literal["passed", "failed", "skipped"]
    detail: Text = ""
    partial: bool = Field(False, description="Something was left unjudged. `detail` says what.")
    advisory: bool = Field(False, description="Its failure does not fail the run.")
    unusual: bool = Field(False, description="It passed in a rare way, which `detail` describes.")
    findings: list[Finding] = []

    @property
    def fails_the_run(self) -> bool:
        return self.status == "failed" and not self.advisory

    @property
    def verdict(self) -> str:
        """The status as a reader sees it."""
        if self.status == "passed" and self.partial:
            return "partial"
        return "failed (advisory)" if self.status == "failed" and self.advisory else self.status


class Measurement(Model):
    operation: Label | None = Field(description="Null for a figure about the whole build.")
    metric: Label
    value: Number = Field(
        description="The median, where there are samples, unless the metric is a mean or the "
        "setup has a `statistic`."
    )
    unit: Label
    provenance: Provenance
    q1: Number | None = Field(None, description="The lower quartile of the samples.")
    q3: Number | None = Field(None, description="The upper quartile of the samples.")
    sample_count: int | None = None
    minimum: Number | None = Field(None, description="For a throughput, and some imports.")
    maximum: Number | None = None
    low: Number | None = Field(
        None,
        description="With `high`, the 95% confidence interval of quiet core cycles, or of a mean "
        "over inputs that take different times.",
    )
    high: Number | None = None


class Speedup(Model):
    """The baseline's time divided by a run's, with its 95% confidence interval."""

    speedup: FiniteFloat
    low: FiniteFloat
    high: FiniteFloat


IntervalKind = Literal["confidence", "model_error", "quartiles"]


class Comparison(Model):
    """An operation against a baseline that was timed in the same batch."""

    operation: Label
    metric: Label
    baseline: Text
    baseline_position: int = Field(description="The baseline's index among the job's runs.")
    baseline_operation: Label = Field(
        description="The same operation, or the kernel that this one is an alternative to."
    )
    speedup: FiniteFloat = Field(description="The baseline's time divided by this run's.")
    low: FiniteFloat
    high: FiniteFloat
    interval: IntervalKind = Field(
        "confidence",
        description="What `low` and `high` are: a confidence interval, the ratio if both times are "
        "off by the timing model's worst error, or the ratios of opposite quartiles.",
    )
    confidence: FiniteFloat | None = Field(description="Null unless it is a confidence interval.")
    setup_differences: list[Text]
    statistics: dict[Statistic, Speedup] = Field(
        {},
        description="For a KEM's operation, the ratios of the medians and of the means, which a "
        "gate judges. Their intervals cover noise and the choice of inputs, not a model's error.",
    )

    @property
    def is_of_an_alternative(self) -> bool:
        return self.operation != self.baseline_operation


class Ratio(Model):
    """The speed of any result against another, which one job need not have timed together."""

    operation: str
    speedup: float = Field(description="The baseline's time divided by this one's.")
    low: float | None = None
    high: float | None = None
    interval: IntervalKind | None = Field(
        None,
        description="As in a run's comparisons. Null for a ratio of two separate figures, unless "
        "both are quiet core cycles of one kind of core.",
    )
    confidence: float | None = None


class Probes(Model):
    """What an x86 core was doing around an operation's samples, and what was made of them.

    Each list is indexed like the samples. A block has one probe more than it has readings, since
    a probe comes before the first reading and after each.
    """

    clock: Samples = Field(description="The counter's advance over 2,000 chained multiplications.")
    check: Samples = Field(description="The same over 4,000 chained additions.")
    width: Samples = Field(description="The same over 24,000 independent operations.")
    repeats: int = Field(description="How many calls each reading covers.")
    confirmed: Samples = Field(
        description="The counter's advance over a reading's calls, from a second timing if the "
        "first was interrupted."
    )
    cycles: Samples = Field(
        description="A call's core cycles in each quiet reading, and 0 in the others. It is empty "
        "if the run's times are not of quiet readings."
    )


class ProfileEntry(Model):
    """A node of an operation's call tree. Its callees follow it, one level deeper."""

    operation: Label
    depth: int
    function: Text
    calls: int = Field(description="0 if they were not counted.")
    cycles: int = Field(description="With its callees. At depth 0, the operation's `cycles`.")
    own_cycles: int
    own_instructions: int | None = Field(None, description="Null if they were not counted.")


class ModuleUsage(Model):
    """What the instances of an RTL module take together, without the modules inside them."""

    module: Text
    instances: int
    resources: dict[Label, Number] = Field(
        description="By metric, such as `lut`. With none, `instances` is not known either."
    )
    provenance: Provenance
    busy: dict[Label, int] = Field({}, description="By operation, the cycles in which it works.")


class Artifact(Model):
    """A file that a run made, such as a bitstream or the waveform of a failure."""

    name: FileName
    description: Text
    size: int = Field(description="In bytes.")
    sha256: Sha256


class HasFigures:
    """Finds figures among the `measurements` of a run or of any other result."""

    if TYPE_CHECKING:
        measurements: list[Measurement]

    def figure(self, metric: str, operation: str | None = None) -> Measurement | None:
        for m in self.measurements:
            if m.metric == metric and m.operation == operation:
                return m
        return None

    def of_exchange(self, metric: str) -> list[float]:
        """Give a figure of keygen, encaps and decaps, or nothing unless all three have one."""
        values = [m.value for op in OPERATIONS if (m := self.figure(metric, op))]
        return values if len(values) == len(OPERATIONS) else []

    @property
    def time_metric(self) -> str:
        """The metric that is this run's time. A KEM core's includes its transfers."""
        return "total_cycles" if self.of_exchange("total_cycles") else "cycles"

    def time(self, operation: str | None) -> Measurement | None:
        return self.figure(self.time_metric, operation)

    def exchange_time(self) -> float | None:
        """Add up the times of key generation, encapsulation and decapsulation."""
        times = self.of_exchange(self.time_metric)
        return sum(times) if times and all(times) else None

    def generator_cycles(self, operation: str) -> float:
        """Give what pqm4's figures include and this run's do not: the chip's random generator."""
        cost = self.figure("generator_cycles", operation)
        return cost.value if cost else 0

    def most_stack(self) -> Measurement | None:
        depths = (m for m in self.measurements if m.metric == "stack")
        return max(depths, key=lambda m: m.value, default=None)


class Run(Model, HasFigures):
    """One implementation on one target, whether kembench measured it or others did."""

    id: int | None = Field(None, description="Null unless a server has stored it, as is `job_id`.")
    job_id: int | None = None
    finished_at: datetime | None = None
    url: str | None = Field(None, description="The source of a published run.")
    position: int = Field(description="The index among the job's runs.")
    implementation: str
    target: str
    toolchain: Toolchain | None = Field(description="`unknown` if others measured it.")
    status: RunStatus
    error: Text | None = Field(
        None, description="Why the run did not pass. Tool output follows line 1."
    )
    setup: dict[Label, Text] = {}
    facts: Facts = Field(default_factory=Facts)
    checks: list[Check] = []
    measurements: list[Measurement] = []
    comparisons: list[Comparison] = []
    profile: list[ProfileEntry] = []
    modules: list[ModuleUsage] = []
    artifacts: list[Artifact] = []

    # In JSON a toolchain is never null, because programs that read runs count on its fields.
    @field_serializer("toolchain", when_used="json")
    def _write_toolchain(self, toolchain: Toolchain | None) -> Toolchain:
        return toolchain or _UNKNOWN_TOOLCHAIN

    @field_validator("toolchain", mode="before")
    @classmethod
    def _read_toolchain(cls, value: object) -> object:
        return None if value == dict(_UNKNOWN_TOOLCHAIN) else value

    @computed_field(description="Selects it in a comparison. Empty for a local run.")  # type: ignore[prop-decorator]
    @property
    def key(self) -> str:
        if self.status == "published":
            return f"published:{self.implementation}@{self.setup['machine']}"
        return str(self.id or "")

    @property
    def includes_generator(self) -> bool:
        """Say whether its times include the chip's random generator, as pqm4's do."""
        return self.status == "published" or self.setup.get("imported_from") == "pqm4"

    def shares_a_batch_with(self, other: "Run") -> bool:
        ran = self.toolchain is not None  # the runs of an import were not timed together
        took_turns = self is other or not (self.facts.alone or other.facts.alone)
        return ran and took_turns and (self.job_id, self.target) == (other.job_id, other.target)

    def compares_with(self, other: "Run") -> bool:
        """Say whether the ratio of their times is free of what the machines were doing."""
        return self.shares_a_batch_with(other) or self.facts.compares_across_jobs(other.facts)


class RunResult(Run):
    """A finished run, with the raw samples of each timed operation."""

    toolchain: Toolchain
    status: Outcome
    facts: Facts
    samples: dict[Label, Samples] = {}
    probes: dict[Label, Probes] = {}
    files: SkipJsonSchema[dict[str, bytes]] = Field({}, exclude=True, repr=False)
    """The content of each artifact, by its SHA-256. It travels apart from the JSON."""
    host_fault: SkipJsonSchema[bool] = Field(False, exclude=True)
    """The host ended the run, so the worker should try it again."""

    @model_validator(mode="after")
    def _no_speed_without_correctness(self) -> Self:
        verdicts = {check.status for check in self.checks if not check.advisory}
        if self.status == "passed" and verdicts - {"skipped"} != {"passed"}:
            raise ValueError("a run passes only with a passed check and no failed one")
        figures = (self.measurements, self.profile, self.modules, self.samples)
        is_marked = self.status == "failed" and self.facts.measured_anyway
        if self.status != "passed" and (self.comparisons or (any(figures) and not is_marked)):
            raise ValueError("only a run that passed can have measurements")
        return self


def setup_differences(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    """Name the fields, besides the code itself, in which two setups differ."""
    names = (one.keys() | other.keys()) - _DESCRIBES_THE_SUBJECT
    return sorted(name for name in names if one.get(name) != other.get(name))
