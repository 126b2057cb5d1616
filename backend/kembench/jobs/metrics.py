"""The state of the queues and the workers, for Prometheus. It is read from the database."""

from collections import Counter as Tally
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prometheus_client import Counter
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from kembench.db.base import now
from kembench.jobs.tables import IS_OPEN, BatchRow, JobRow
from kembench.jobs.workers import all_workers

JOBS_ENDED = Counter("kembench_jobs_ended", "Since the API started.", ["status"])
LEASES_LOST = Counter("kembench_leases_lost", "Batches taken from silent workers.", ["target"])


@dataclass(eq=False)
class QueueState(Collector):
    db: Session
    targets: Sequence[str]

    def collect(self) -> Iterator[Metric]:
        groups = (BatchRow.target, BatchRow.status)
        rows = select(*groups, func.count(), func.min(JobRow.created_at)).join(JobRow)
        counts, waits = Tally[tuple[str, str]](), {}
        for target, status, count, oldest in self.db.execute(
            rows.where(text(f"batches.{IS_OPEN}")).group_by(*groups)
        ):
            counts[target, status] = count
            waits[target, status] = (now() - oldest).total_seconds()
        online = Tally(worker.target for worker in all_workers(self.db) if worker.online)

        for name, about, value in (
            ("batches_queued", "Waiting for a worker.", lambda t: counts[t, "queued"]),
            ("batches_running", "With a worker.", lambda t: counts[t, "running"]),
            (
                "queue_age_seconds",
                "Of the oldest queued job.",
                lambda t: waits.get((t, "queued"), 0),
            ),
            ("workers_online", "Heard from in the last 30 s.", lambda t: online[t]),
        ):
            gauge = GaugeMetricFamily(f"kembench_{name}", about, labels=["target"])
            for target in self.targets:
                gauge.add_metric([target], value(target))
            yield gauge
