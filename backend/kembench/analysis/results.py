"""A stored run or a published entry, in one form, with the facts of its parameter set."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from pydantic import Field, ValidationInfo, field_validator
from sqlalchemy import BigInteger, ColumnElement, any_, cast, func, literal, select
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, JSONPATH
from sqlalchemy.orm import Session

from kembench.analysis.finding import latest_runs, recent_runs
from kembench.imports.records import UNKNOWN_TARGET
from kembench.results.tables import MeasurementRow, RunRow
from kembench_core.literature.kem_designs import published_kem_designs
from kembench_core.literature.papers import published_designs
from kembench_core.literature.published import Published, published_figures
from kembench_core.schemes.catalog import Catalog
from kembench_core.vocabulary.facts import Facts
from kembench_core.vocabulary.manifest import Security, Sizes
from kembench_core.vocabulary.results import Comparison, HasFigures, Measurement, Model, Run
from kembench_core.vocabulary.targets import metric_name, target_named
from kembench_core.vocabulary.toolchain import Toolchain

MOST_LISTED = 300

_MOST_EARLIER_REPORTS = 10
_OF_ONE_BUILD = ("imported_from", "synthesis", "build_digest", "commit")


class StoredResult(Model, HasFigures):
    key: str = Field(description="Selects it in a comparison: a run's id, or `published:...`.")
    implementation: str
    target: str
    toolchain: Toolchain | None = None
    job_id: int | None = Field(None, description="Null for a published entry.")
    job_position: int | None = None
    finished_at: datetime | None = None
    url: str | None = Field(None, description="Of a published entry's source.")
    setup: dict[str, str]
    facts: Facts = Field(None, validate_default=True)
    scheme: str | None = Field(None, description="Null unless it is a set that kembench knows.")
    level: int = Field(0, description="The NIST security level that is claimed, or 0.")
    sizes: Sizes | None = None
    security: Security | None = None
    measurements: list[Measurement]
    stored_comparisons: list[Comparison] = Field([], exclude=True)

    @field_validator("facts", mode="before")
    @classmethod
    def _read_facts(cls, value: object, known: ValidationInfo) -> object:
        return value or Facts.from_fields(known.data)

    @property
    def set_name(self) -> str:
        return self.facts.parameter_set or "unknown"

    def shares_a_batch_with(self, other: "StoredResult") -> bool:
        ran = self.toolchain is not None  # the runs of an import were not timed together
        return ran and (self.job_id, self.target) == (other.job_id, other.target)

    def compares_with(self, other: "StoredResult") -> bool:
        """Say whether the ratio of their times is free of what the machines were doing."""
        return self.shares_a_batch_with(other) or self.facts.compares_across_jobs(other.facts)


def describe_kernels(run: Run | StoredResult, catalog: Catalog) -> None:
    """Take the kernels' descriptions from the catalog, for a run that recorded none."""
    if run.facts.kernels is None and (known := catalog.implementations.get(run.implementation)):
        timed = {m.operation for m in run.measurements}
        described = {name: kernel.description for name, kernel in known.kernels.items()}
        run.facts.kernels = {k: described.get(k, "") for k in timed if k and run.facts.is_kernel(k)}


def _completed(result: StoredResult, catalog: Catalog) -> StoredResult:
    """Add what the catalog knows about the result's parameter set."""
    facts = result.facts
    if result.exchange_time() or result.set_name in catalog.kems:
        facts.subject = "kem"  # without facts of its own, all on an FPGA was taken for a multiplier
    describe_kernels(result, catalog)
    if known := catalog.kems.get(result.set_name):
        result.scheme, result.security = known.scheme, known.security
        facts.notion, facts.warning, facts.sizes = known.notion, known.warning, known.sizes
        if "claimed_level" not in result.setup:
            facts.level = known.level
        if known.warning:
            result.setup.setdefault("security", known.warning)
    result.level, result.sizes = facts.level, facts.sizes
    return result


def load_runs(
    db: Session,
    catalog: Catalog,
    ids: Collection[int],
    metrics: Collection[str] | None = None,
    *,
    operation: str | None = None,
    comparisons: bool = False,
) -> dict[int, StoredResult]:
    """Load the runs that have figures. It reads plain rows, since a page can need thousands."""
    wanted = any_(literal(list(ids), ARRAY(BigInteger)))
    columns = (getattr(MeasurementRow, name) for name in Measurement.model_fields)
    rows = select(MeasurementRow.run_id, *columns).where(MeasurementRow.run_id == wanted)
    if metrics is not None:
        rows = rows.where(MeasurementRow.metric.in_(metrics))
    if operation is not None:
        rows = rows.where(MeasurementRow.operation == operation)
    figures = defaultdict(list)
    for run_id, *values in db.execute(
        rows.order_by(MeasurementRow.run_id, MeasurementRow.id)
    ).all():
        figures[run_id].append(dict(zip(Measurement.model_fields, values, strict=True)))

    ratios: ColumnElement[Any] = RunRow.comparisons.expression
    if operation is not None:
        path = cast("$[*] ? (@.operation == $name)", JSONPATH)
        ratios = func.jsonb_path_query_array(ratios, path, literal({"name": operation}, JSONB))
    runs = select(
        *(RunRow.id, RunRow.implementation, RunRow.target, RunRow.toolchain, RunRow.setup),
        *(RunRow.job_id, RunRow.position.label("job_position"), RunRow.finished_at, RunRow.facts),
        *([ratios.label("stored_comparisons")] if comparisons else []),
    ).where(RunRow.id == wanted, RunRow.status.in_(("passed", "imported")))
    return {
        run["id"]: _completed(
            StoredResult.model_validate(
                {**run, "key": str(run["id"]), "measurements": figures[run["id"]]}
            ),
            catalog,
        )
        for run in db.execute(runs).mappings().all()
    }


def published_results(catalog: Catalog, target: str) -> list[StoredResult]:
    """Give what others have published for the target's platform."""

    def result(entry: Published) -> StoredResult:
        setup = {"machine": entry.board, "source": entry.source, **entry.setup}
        setup["claimed_level"] = str(entry.level)
        if entry.platform == "m4":
            setup["statistic"] = "mean"
            setup["tuning"] = "portable" if entry.implementation.endswith("/clean") else "tuned"
        return StoredResult(
            key=f"published:{entry.implementation}@{entry.board}",
            implementation=entry.implementation,
            target=entry.platform,
            url=entry.url or None,
            setup=setup,
            measurements=entry.measurements,
        )

    entries = (*published_figures(), *published_designs(), *published_kem_designs())
    return [_completed(result(e), catalog) for e in entries if e.platform == platform(target)]


def _are_of_one_build(one: StoredResult, other: StoredResult) -> bool:
    """Say whether two reports agree on the build. One may name the device without its grade."""
    short, long = sorted(
        (r.setup.get("device", "").replace("-", "") for r in (one, other)), key=len
    )
    same = all(one.setup.get(name) == other.setup.get(name) for name in _OF_ONE_BUILD)
    return same and bool(short) and long.startswith(short)


def with_earlier_reports(db: Session, catalog: Catalog, run: StoredResult) -> StoredResult:
    """Complete a vendor's report from the same design's earlier ones, such as timing with area."""
    if run.toolchain or not (run.job_id and is_for_designs(run.target)):
        return run
    recent = recent_runs(db, run.target, run.implementation)
    ids = [one.run_id for one in recent if one.run_id < int(run.key)][:_MOST_EARLIER_REPORTS]
    figures, sources, setup = list(run.measurements), [], run.setup
    for _, earlier in sorted(load_runs(db, catalog, ids).items(), reverse=True) if ids else ():
        known = {m.metric for m in figures}
        # A report that repeats a figure is of an older state of the design.
        if _are_of_one_build(run, earlier) and not known & {m.metric for m in earlier.measurements}:
            figures += earlier.measurements
            names = ", ".join(metric_name(m.metric) for m in earlier.measurements)
            sources.append(f"{names} from the import of job {earlier.job_id}")
            setup = earlier.setup | setup | {"earlier_reports": "; ".join(sources)}
    return run.model_copy(update={"measurements": figures, "setup": setup})


def with_our_cycles(imported: StoredResult, ours: Iterable[StoredResult]) -> StoredResult | None:
    """Join a vendor's report to the cycles of the very build that our script was written for."""
    digest = imported.setup.get("build_digest")
    builds = (one for one in ours if digest and one.setup.get("build_digest") == digest)
    if not (same := next(builds, None)):
        return None
    added = [m for m in same.measurements if m.metric == "cycles"]
    if fmax := imported.figure("fmax"):
        time = {"metric": "latency", "unit": "microseconds"}
        added += [
            fmax.model_copy(
                update={**time, "operation": m.operation, "value": round(m.value / fmax.value, 3)}
            )
            for m in added
        ]
    update = {"measurements": [*imported.measurements, *added], "facts": same.facts}
    return imported.model_copy(update=update)


def platform(target: str) -> str:
    return target_named(target).platform


def is_for_designs(target: str) -> bool:
    return "fpga" in target_named(target).subjects


def latest_results(
    db: Session, catalog: Catalog, target: str, *, nearby_imports: bool = False
) -> list[StoredResult]:
    """Give a run of each implementation on the target, and its platform's published entries.

    `nearby_imports` adds the imports on the platform's other targets, and those with no target.
    """
    everywhere = latest_runs(db, list(catalog.implementations))
    latest = [run for run in everywhere if run.target == target]
    latest.sort(key=lambda run: run.implementation not in catalog.implementations)
    ids = [run.run_id for run in latest[:MOST_LISTED]]
    if nearby_imports:
        platforms = (platform(target), UNKNOWN_TARGET)
        near = [
            r.run_id for r in everywhere if r.target != target and platform(r.target) in platforms
        ]
        imports = select(RunRow.id).where(RunRow.id == any_(literal(near, ARRAY(BigInteger))))
        imports = imports.filter_by(status="imported").order_by(RunRow.id.desc())
        ids += db.scalars(imports.limit(MOST_LISTED))
    metrics = None if is_for_designs(target) else ("cycles", "stack", "code_size")
    runs = load_runs(db, catalog, ids, metrics).values()
    by_name = sorted(runs, key=lambda run: (run.implementation, run.target))
    whole = (with_earlier_reports(db, catalog, run) for run in by_name)
    return [*whole, *published_results(catalog, target)]
