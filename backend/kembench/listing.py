"""The catalog as users see it, with what the workers at hand can run."""

from collections.abc import Sequence

from pydantic import Field

from kembench.report.designers import claims_table
from kembench.report.table import Table
from kembench_core.jobs.work import Presence
from kembench_core.schemes.catalog import Catalog, Implementation, Kind
from kembench_core.vocabulary import manifest, targets
from kembench_core.vocabulary.metrics import Metric
from kembench_core.vocabulary.results import Model


class SchemeEntry(Model):
    name: str = Field(description="The parameter set, such as `ctru-768`.")
    kind: Kind = Field(
        description="For FPGA designs, the fields below describe the KEM that checks them. For "
        "rings, `sizes` are those of unpacked encryption, and `kat` is of one product."
    )
    scheme: str
    level: int = Field(description="The NIST security level that is claimed, or 0 for none.")
    sizes: manifest.Sizes
    kat: manifest.KnownAnswers
    notion: manifest.Notion | None = Field(None, description="Null unless it is a KEM.")
    warning: str | None = Field(None, description="It goes wherever the set's figures do.")
    security: manifest.Security | None = None
    claim: manifest.SecurityClaim | None = Field(
        None, description="Where it differs from `security`."
    )
    ring: manifest.Ring | None = None


class ImplementationEntry(Model):
    name: str
    set: str
    description: str
    tuning: manifest.Tuning
    targets: list[str]
    kernels: dict[str, str] = Field(description="Its kernels, each with a description.")
    available: bool
    unavailable_reason: str | None = Field(description="With the remedy, if there is one.")
    unavailable_on: dict[str, str] = Field(
        description="The reason for each target whose workers all cannot run it."
    )


class TargetEntry(targets.Target, frozen=True):
    name: str
    platform: str
    default: bool = Field(False, description="A job that names no target runs here.")
    available: bool
    compilers: list[str] = Field(description="Those that its online workers have.")


class Listing(Model):
    schemes: list[SchemeEntry]
    implementations: list[ImplementationEntry]
    targets: list[TargetEntry]
    metrics: list[Metric] = []
    claims: Table | None = Field(None, description="Each `claim` beside our estimates.")


def list_catalog(catalog: Catalog, workers: Sequence[Presence]) -> Listing:
    implementations = catalog.implementations.values()
    sets = {implementation.set_name: implementation for implementation in implementations}
    return Listing(
        schemes=list(map(_scheme, sets.values())),
        implementations=[_implementation(entry, workers) for entry in implementations],
        targets=[_target(target, catalog, workers) for target in catalog.targets],
        metrics=list(targets.registered_metrics().values()),
        claims=claims_table(catalog.kems),
    )


def _scheme(member: Implementation) -> SchemeEntry:
    fields = ["scheme", "level", "sizes", "kat", "ring"]
    fields += ["notion", "security", "claim"] if member.kind == "kem" else []
    stated = {name: getattr(member.parameters, name) for name in fields}
    warning = member.parameters.warning or None
    return SchemeEntry(name=member.set_name, kind=member.kind, warning=warning, **stated)


def _implementation(code: Implementation, workers: Sequence[Presence]) -> ImplementationEntry:
    serving = [worker for worker in workers if worker.target in code.targets]
    able = {w.target for w in serving if code.name not in w.unavailable}
    unavailable_on = {w.target: w.unavailable[code.name] for w in serving if w.target not in able}
    reasons = (unavailable_on[target] for target in code.targets if target in unavailable_on)
    reason = None if able else next(reasons, f"No worker serves {' or '.join(code.targets)}.")
    return ImplementationEntry(
        name=code.name,
        set=code.set_name,
        description=code.variant.description,
        tuning=code.variant.tuning or "portable",
        targets=code.targets,
        kernels={name: kernel.description for name, kernel in code.kernels.items()},
        available=reason is None,
        unavailable_reason=reason,
        unavailable_on=unavailable_on,
    )


def _target(target: str, catalog: Catalog, workers: Sequence[Presence]) -> TargetEntry:
    suited = {name for name, i in catalog.implementations.items() if target in i.targets}
    serving = [w for w in workers if w.target == target and suited - w.unavailable.keys()]
    compilers = list(dict.fromkeys(name for worker in serving for name in worker.compilers))
    stated, is_default = dict(targets.target_named(target)), target == targets.DEFAULT_TARGET
    return TargetEntry(**stated, default=is_default, available=bool(serving), compilers=compilers)
