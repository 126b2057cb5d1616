"""What someone asks for, and how it expands into runs."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Literal

from pydantic import Field

from kembench_core.checking.soak import MOST_EXCHANGES
from kembench_core.custom.needs import as_built
from kembench_core.errors import InputError, unknown_name
from kembench_core.functions.joining import is_single, join_functions
from kembench_core.jobs.baselines import default_baseline
from kembench_core.schemes.catalog import Catalog, Implementation, known_sets
from kembench_core.schemes.sources import SourceTree
from kembench_core.statistics.gate import Gate, gated_metrics, judge
from kembench_core.vocabulary.facts import Facts
from kembench_core.vocabulary.manifest import Strict, optional
from kembench_core.vocabulary.results import Outcome, Run, RunResult
from kembench_core.vocabulary.signatures import Contract
from kembench_core.vocabulary.targets import DEFAULT_TARGET as DEFAULT_TARGET
from kembench_core.vocabulary.targets import Capability, can, targets_with
from kembench_core.vocabulary.toolchain import (
    DEFAULT_COMPILER,
    DEFAULT_FLAGS,
    Compiler,
    Flags,
    Toolchain,
)

MAX_RUNS = 64
MAX_PLACEMENTS = 16
SEED_LIMIT = 1 << 32
QUICK = "quick look"

_Name = Annotated[str, Field(max_length=200)]
Checks = Literal["auto", "standard", "all"]
Tag = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]


class JobSpec(Strict):
    """A matrix: each implementation on each target that can run it, with each toolchain."""

    implementations: list[_Name] = Field(
        min_length=1, max_length=MAX_RUNS, examples=[["ctru-768/avx2", "ml-kem-768/upstream"]]
    )
    targets: list[_Name] = Field([DEFAULT_TARGET], min_length=1, max_length=MAX_RUNS)
    compilers: list[Compiler] = Field([DEFAULT_COMPILER], min_length=1, max_length=MAX_RUNS)
    flags: list[Flags] = Field(
        [DEFAULT_FLAGS],
        min_length=1,
        max_length=MAX_RUNS,
        description="Each entry is one set of flags, such as `-O2 -march=native`.",
    )
    baseline: _Name | None = Field(
        None,
        description="The implementation that the others are compared with. By default an "
        "`upstream` variant, of the run's security level and of ML-KEM where there is a choice, or "
        "ML-KEM on an FPGA, or else the first implementation. "
        "AVX-512 code gets `upstream-avx512` if the job has it. "
        "Unless it is named, a baseline has the run's security notion. A ring's has its ring.",
        examples=[None],
    )
    kernels: bool = Field(
        False, description="Also check and time the kernels that the implementations declare."
    )
    seed: int | None = Field(
        None, ge=0, lt=SEED_LIMIT, description="Fixes inputs and timing order.", examples=[None]
    )
    placements: Annotated[int, Field(ge=1, le=MAX_PLACEMENTS)] = optional(
        1, "How many seeds an FPGA design is placed and routed with."
    )
    throughput: bool = optional(
        False, "Also measure the KEMs' decapsulations a second, on one x86 core and on all."
    )
    ticks: bool = optional(False, "On x86, give plain time-stamp ticks instead of core cycles.")
    checks: Checks = optional(
        "auto",
        "`standard` leaves out `edge-cases`, `memory`, `constant-time` and the advisory checks. "
        "`auto` is `all`, except for the builds of built-in code that kembench's CI checks.",
    )
    expect: _Name | None = optional(
        None, "The known set that your own code must be. In a job with none, all code must be."
    )
    soak: Annotated[int, Field(ge=0, le=MOST_EXCHANGES)] = optional(
        0, "Adds the check `soak`, with this many exchanges."
    )
    measure_anyway: bool = optional(
        False, "Time a KEM that failed a check. It stays failed, and is never compared."
    )
    profile: bool = optional(
        False, "Record call trees on x86 too. A gate does so by itself when it sees a difference."
    )
    contract: Contract | None = optional(
        None, "For single functions, of which the first is the reference."
    )
    fail_above: Annotated[float, Field(ge=0, le=1000)] | None = optional(
        None, "Gives the job a `gate`: no run may be this many percent slower than `baseline`."
    )
    limits: dict[_Name, Annotated[float, Field(ge=0, le=1000)]] = optional(
        {}, "With `fail_above`: by how many percent other metrics, such as `stack`, may worsen."
    )
    project: Tag | None = optional(
        None, "With `branch` and `commit`, it places the job in history."
    )
    branch: Tag | None = optional(None, "")
    commit: Tag | None = optional(None, "")

    def gate_on(self, runs: Sequence[Run]) -> Gate | None:
        if self.fail_above is None or self.baseline is None:
            return None
        return judge(runs, self.fail_above, self.limits, self.implementations.index(self.baseline))


class RunRequest(Strict):
    """What a worker is asked to do. A new field needs a new `PROTOCOL` in `work.py`."""

    position: int
    implementation: Implementation
    source_digest: str
    target: str
    toolchain: Toolchain
    baseline_position: int | None
    kernels: bool = False
    placements: Annotated[int, Field(ge=1, le=MAX_PLACEMENTS)] = 1
    throughput: bool = False
    ticks: bool = False
    checks: Checks = "standard"
    expect: str | None = None
    soak: int = 0
    measure_anyway: bool = False
    profile: bool = False
    avx512_baseline_position: int | None = None
    """The baseline instead, if the code turns out to execute AVX-512."""
    quick: bool = False
    """A few checks and a short timing. Only a local command asks for it, so none is ever stored."""

    @property
    def facts(self) -> Facts:
        facts = self.implementation.facts(with_kernels=self.kernels)
        facts.warning = ", ".join(filter(None, (QUICK * self.quick, facts.warning)))
        return facts

    def result(self, status: Outcome, **fields: object) -> RunResult:
        """Make this run's result. Without `facts`, it has the request's."""
        known = self.model_dump(include={"position", "target", "toolchain"})
        known |= {"implementation": self.implementation.name, "status": status, "facts": self.facts}
        return RunResult.model_validate(known | fields)


@dataclass(frozen=True)
class BatchRequest:
    """The runs of one job on one target. One worker times them together."""

    runs: list[RunRequest]
    sources: Mapping[str, SourceTree]
    seed: int
    fail_above: float | None = None
    """The threshold of a gate that will judge the runs. A runner samples until it can decide."""
    only_verdict: bool = False
    """Nobody stores the figures, so a gate's identical builds need no times."""

    @property
    def gated(self) -> bool:
        return self.fail_above is not None


@dataclass(frozen=True)
class Plan:
    """The runs of one job on all of its targets."""

    spec: JobSpec
    runs: list[RunRequest]
    sources: Mapping[str, SourceTree]
    seed: int

    def batch(self, runs: list[RunRequest]) -> BatchRequest:
        """Give a batch for a command that runs here."""
        limit = self.spec.fail_above
        return BatchRequest(runs, self.sources, self.seed, limit, only_verdict=limit is not None)

    def by_target(self) -> dict[str, list[RunRequest]]:
        targets = dict.fromkeys(run.target for run in self.runs)
        return {target: [run for run in self.runs if run.target == target] for target in targets}


def plan_job(spec: JobSpec, catalog: Catalog, *, quick: bool = False) -> Plan:
    """Expand the matrix. An implementation that is named twice is paired with itself."""
    job = [catalog.implementation(name) for name in spec.implementations]
    pairs = product(dict.fromkeys(spec.compilers), dict.fromkeys(spec.flags))
    toolchains = [Toolchain(compiler=compiler, flags=flags) for compiler, flags in pairs]
    places = _places(spec, catalog, job, toolchains)
    _check_options(spec, job, quick)
    if (count := len(toolchains) * sum(map(len, places.values()))) > MAX_RUNS:
        raise InputError(f"This matrix has {count} runs; a job can have at most {MAX_RUNS}.")

    trees = list(map(catalog.sources, job))
    for at in (at for at, code in enumerate(job) if code.design):  # each file changes its digest
        trees[at] = SourceTree(as_built(trees[at].files, job[at], None))
    if spec.contract or any(map(is_single, job)):
        if spec.baseline not in (None, spec.implementations[0]):
            raise InputError("The first function is the reference, and so the baseline.")
        job, trees = join_functions(job, trees, spec.contract or Contract())
    own = [at for at, code in enumerate(job) if not code.trusted]
    cells = [(t, toolchain, at) for t in places for toolchain in toolchains for at in places[t]]
    runs: list[RunRequest] = []
    for position, (target, toolchain, at) in enumerate(cells):
        code, is_kem = job[at], job[at].kind == "kem"
        baseline, if_avx512 = _baselines(spec, job, at, places[target], target)
        # A baseline is itself compared with its build under the first toolchain.
        against = cells.index((target, toolchains[0] if baseline == at else toolchain, baseline))
        wider = cells.index((target, toolchain, if_avx512))
        has_kernels = spec.kernels and bool(code.kernels) and can(target, "kernels")
        request = RunRequest(
            position=position,
            implementation=code,
            source_digest=trees[at].digest,
            target=target,
            toolchain=toolchain,
            baseline_position=None if against == position else against,
            avx512_baseline_position=None if if_avx512 == baseline else wider,
            kernels=has_kernels or code.kind in ("ring", "function"),
            placements=spec.placements,
            throughput=spec.throughput and is_kem and can(target, "throughput"),
            ticks=spec.ticks and can(target, "ticks"),
            checks="standard" if quick else spec.checks,
            expect=spec.expect if at in own or not own else None,
            soak=spec.soak,
            measure_anyway=spec.measure_anyway and is_kem,
            profile=spec.profile and can(target, "profile"),
            quick=quick,
        )
        runs.append(request)
    seed = secrets.randbelow(SEED_LIMIT) if spec.seed is None else spec.seed
    return Plan(spec, runs, {tree.digest: tree for tree in trees}, seed)


def _places(
    spec: JobSpec, catalog: Catalog, job: list[Implementation], toolchains: list[Toolchain]
) -> dict[str, list[int]]:
    """Give each target the indices of the code that can run on it.

    No code and no target may be left out altogether. A gate, a project's history, single functions
    and namesakes go by their places in the matrix, which must then be whole.
    """
    has_namesakes = len({one.name for one in job}) < len(job)
    goes_by_place = spec.fail_above is not None or spec.project or spec.contract
    is_whole = goes_by_place or has_namesakes or any(map(is_single, job))
    places = {t: [at for at, one in enumerate(job) if t in one.targets] for t in spec.targets}
    for target, one in product(places, job):
        if target not in catalog.targets:
            raise unknown_name("target", target, catalog.targets)
        is_needed = is_whole or not places[target] or places.keys().isdisjoint(one.targets)
        if target not in one.targets and is_needed:
            raise InputError(
                f"{one.name} does not run on {target}. Its targets are {', '.join(one.targets)}."
            )
        if target in one.targets and not can(target, "toolchain") and toolchains != [Toolchain()]:
            why = "is RTL" if one.design else f"runs on {target}"
            raise InputError(f"{one.name} {why}, so it takes no compiler or flags.")
    return places


def _check_options(spec: JobSpec, job: list[Implementation], quick: bool) -> None:
    def need(is_wanted: bool, capability: Capability, refusal: str, suits: bool = True) -> None:
        if is_wanted and not (suits and any(can(target, capability) for target in spec.targets)):
            raise InputError(refusal.format(" and ".join(targets_with(capability))))

    kinds = {code.kind for code in job}
    if spec.baseline is not None and spec.baseline not in spec.implementations:
        raise InputError(f"The baseline {spec.baseline!r} is not among the implementations.")
    if spec.fail_above is not None and (spec.baseline is None or len(job) < 2):
        raise InputError("A gate needs a baseline, and another implementation to hold against it.")
    if spec.limits and spec.fail_above is None:
        raise InputError("`limits` belong to a gate, so give `fail_above` too.")
    if unknown := sorted(spec.limits.keys() - gated_metrics()):
        raise unknown_name("metric for a gate", unknown[0], gated_metrics())
    if spec.kernels and not any(code.kernels for code in job):
        raise InputError("Kernels were asked for, but none of these implementations declares any.")
    need(spec.kernels, "kernels", "Kernels are timed only on {}.")
    need(spec.placements > 1, "placements", "Only {} can try several placements.")
    need(spec.ticks, "ticks", "Only {} has time-stamp ticks.")
    need(
        spec.throughput, "throughput", "Throughput is measured only for KEMs on {}.", "kem" in kinds
    )
    if spec.expect is not None and spec.expect not in known_sets():
        raise unknown_name("set", spec.expect, known_sets())
    if (spec.expect or spec.soak) and "kem" not in kinds:
        raise InputError("Only a KEM can be soaked, or be expected to be a known set.")
    if quick and (spec.checks == "all" or spec.soak or spec.throughput):
        raise InputError("A quick look goes without --checks all, --soak and --throughput.")
    if quick and "ring" in kinds:
        raise InputError("A ring has no quick look.")


def _baselines(
    spec: JobSpec, job: list[Implementation], own: int, here: list[int], target: str
) -> list[int]:
    """Give the code of those `here` that `own` is compared with, and that if it runs AVX-512."""
    facts = {at: job[at].facts(with_kernels=False) for at in here}
    kinds = {at: (facts[at].subject, facts[at].notion, job[at].parameters.ring) for at in here}
    peers = [at for at in here if kinds[at] == kinds[own]]
    named = next((at for at in here if spec.implementations[at] == spec.baseline), None)
    if named is not None and (named in peers or job[named].kind == job[own].kind == "kem"):
        return [named, named]
    cases = (facts[own], facts[own].model_copy(update={"avx512": True}))
    return [peers[default_baseline(one, [facts[at] for at in peers], target)] for one in cases]
