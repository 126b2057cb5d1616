"""Loads the figures of stored and published runs, with the facts of their parameter sets."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import BigInteger, any_, literal, select
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Session

from kembench.analysis import finding
from kembench.analysis.times import TIMES
from kembench.imports.records import UNKNOWN_TARGET
from kembench.store.tables import MeasurementRow, RunRow
from kembench_core.literature.published import published_designs, published_figures
from kembench_core.schemes.catalog import Catalog
from kembench_core.statistics.groups import grouped
from kembench_core.vocabulary.facts import Facts
from kembench_core.vocabulary.results import Measurement, Run
from kembench_core.vocabulary.targets import metric_name, target_named

_MOST_LISTED, _MOST_EARLIER_REPORTS = 300, 10
_LISTED_METRICS = (*TIMES, "generator_cycles", "stack", "code_size")
_OF_ONE_BUILD = ("imported_from", "synthesis", "build_digest", "commit", "design_state")


def platform(target: str) -> str:
    return target_named(target).platform


def is_for_designs(target: str) -> bool:
    return "fpga" in target_named(target).subjects


def _completed(run: Run, catalog: Catalog) -> Run:
    """Add what the catalog knows about the run's set. A user's code keeps what is its own."""
    facts, known = run.facts, catalog.kems.get(run.facts.parameter_set or "")
    if known or run.exchange_time():
        facts.subject = "kem"  # others' designs are taken for multipliers until this shows
    if known:
        own = facts if facts.own_code else Facts()
        facts.warning, facts.sizes = own.warning or known.warning, own.sizes or known.sizes
        facts.notion = known.notion
        if "claimed_level" not in run.setup:
            facts.level = known.level
        if known.warning:
            run.setup.setdefault("security", known.warning)
    return run


def _are_of_one_build(one: Run, other: Run) -> bool:
    """Say whether two reports agree on the build. One may name the device without its grade."""
    short, long = sorted(r.setup.get("device", "").replace("-", "") for r in (one, other))
    same = all(one.setup.get(name) == other.setup.get(name) for name in _OF_ONE_BUILD)
    return same and bool(short) and long.startswith(short)


def with_our_cycles(imported: Run, ours: Iterable[Run]) -> Run | None:
    """Join a vendor's report to the cycles of the very build that our script was written for."""
    digest = imported.setup.get("build_digest")
    builds = (one for one in ours if digest and one.setup.get("build_digest") == digest)
    if not (same := next(builds, None)):
        return None
    added = [m for m in same.measurements if m.metric in (same.time_metric, "stream_bits")]
    if fmax := imported.figure("fmax"):
        time = fmax.model_copy(update={"metric": "latency", "unit": "microseconds"})
        values = {m.operation: round(m.value / fmax.value, 3) for m in added if m.operation}
        added += [time.model_copy(update={"operation": op, "value": v}) for op, v in values.items()]
    update = {"measurements": [*imported.measurements, *added], "facts": same.facts}
    return imported.model_copy(update=update)


@dataclass
class Results:
    db: Session
    catalog: Catalog

    def load(self, ids: Collection[int], metrics: Collection[str] = ()) -> dict[int, Run]:
        """Load the runs that have figures: some metrics, or else all with their comparisons.

        It reads plain rows, and no checks or profiles, since a page can need thousands.
        """
        wanted, fields = any_(literal(list(ids), ARRAY(BigInteger))), Measurement.model_fields
        rows = select(MeasurementRow.run_id, *(getattr(MeasurementRow, name) for name in fields))
        rows = rows.where(MeasurementRow.metric.in_(metrics)) if metrics else rows
        rows = rows.where(MeasurementRow.run_id == wanted).order_by("run_id", MeasurementRow.id)
        read = self.db.execute(rows).all()
        figures = grouped((at, dict(zip(fields, values, strict=True))) for at, *values in read)
        runs = select(
            *(RunRow.id, RunRow.implementation, RunRow.target, RunRow.toolchain, RunRow.setup),
            *(RunRow.job_id, RunRow.position, RunRow.status, RunRow.finished_at, RunRow.facts),
            *([] if metrics else [RunRow.comparisons]),
        ).where(RunRow.id == wanted, RunRow.status.in_(("passed", "imported")))
        stored = self.db.execute(runs).mappings()
        found = (Run(**row, measurements=figures.get(row["id"], [])) for row in stored)
        return {run.id or 0: _completed(run, self.catalog) for run in found}

    def published(self, target: str) -> list[Run]:
        """Give what others have published for the target's platform."""
        entries = (*published_figures(), *published_designs())
        own = (entry.as_run() for entry in entries if entry.platform == platform(target))
        return [_completed(run, self.catalog) for run in own]

    def whole(self, run: Run) -> Run:
        """Complete a vendor's report from its design's earlier ones, such as timing with area."""
        if run.toolchain or not is_for_designs(run.target):
            return run
        ids = finding.earlier_runs(self.db, run)[:_MOST_EARLIER_REPORTS]
        figures, sources, setup = list(run.measurements), [], run.setup
        for _, earlier in sorted(self.load(ids).items(), reverse=True):
            # A report that repeats a figure is of an older state of the design.
            repeated = {m.metric for m in figures} & {m.metric for m in earlier.measurements}
            if _are_of_one_build(run, earlier) and not repeated:
                figures += earlier.measurements
                names = ", ".join(metric_name(m.metric) for m in earlier.measurements)
                sources.append(f"{names} from the import of job {earlier.job_id}")
                setup = earlier.setup | setup | {"earlier_reports": "; ".join(sources)}
        return run.model_copy(update={"measurements": figures, "setup": setup})

    def chosen(self, target: str, keys: Sequence[str]) -> dict[str, Run]:
        """Give the runs that these keys or names mean. Those that mean none are left out."""
        found = {run.key: run for run in self.published(target)}
        ids = {key: int(key) for key in keys if key.isascii() and key.isdigit() and len(key) < 19}
        names = [key for key in keys if key not in ids and key not in found]
        ids |= finding.named_runs(self.db, self.catalog.implementations, target, names)
        runs = self.load(ids.values())
        found |= {key: self.whole(runs[at]) for key, at in ids.items() if at in runs}
        return {key: found[key] for key in keys if key in found}

    def latest(self, target: str, *, nearby_imports: bool = False) -> list[Run]:
        """Give a run of each implementation on the target, and its platform's published entries.

        `nearby_imports` adds the imports on the platform's other targets, and those with no target.
        """
        everywhere = finding.latest_runs(self.db, self.catalog.implementations)
        latest = [run for run in everywhere if run.target == target]
        latest.sort(key=lambda run: run.implementation not in self.catalog.implementations)
        ids = [run.id for run in latest[:_MOST_LISTED]]
        if nearby_imports:
            alike = (platform(target), UNKNOWN_TARGET)
            near = [r.id for r in everywhere if r.target != target and platform(r.target) in alike]
            imports = select(RunRow.id).where(RunRow.id == any_(literal(near, ARRAY(BigInteger))))
            imports = imports.filter_by(status="imported").order_by(RunRow.id.desc())
            ids += self.db.scalars(imports.limit(_MOST_LISTED))
        runs = self.load(ids, () if is_for_designs(target) else _LISTED_METRICS).values()
        by_name = sorted(runs, key=lambda run: (run.implementation, run.target))
        return [*map(self.whole, by_name), *self.published(target)]
