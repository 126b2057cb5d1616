"""The distribution of an operation's time, from the readings that its median is taken of."""

import numpy as np
from pydantic import Field
from sqlalchemy.orm import Session

from kembench.report.cells import Words
from kembench.report.labels import labelled
from kembench.report.notes import time_unit
from kembench.report.table import unique
from kembench.results.store import get_samples
from kembench_core.vocabulary.results import Model, Run

_PERCENTILES = [half / 2 for half in range(1, 199)]
_WIDEST_LINEAR = 4
"""With a larger ratio of its ends, the axis is logarithmic."""


class Distribution(Model):
    name: Words
    times: list[float] = Field(description="One for each of the `percentiles`.")


class Distributions(Model):
    operations: list[str] = Field(description="Those that have samples.")
    operation: str
    title: str
    note: str
    percentiles: list[float] = _PERCENTILES
    curves: list[Distribution]
    span: list[float] = Field([], description="The least and the greatest time to draw.")
    logarithmic: bool = False


def _fence(curve: Distribution) -> float:
    """Give the time past which a reading is an outlier, which must not set the scale."""
    q1, median, q3 = (curve.times[_PERCENTILES.index(at)] for at in (25, 50, 75))
    return min(curve.times[-1], max(q3 + 3 * (q3 - q1), 1.25 * median))


def distributions(db: Session, stored: list[Run], wanted: str | None) -> Distributions | None:
    times = [
        (run.id, run, m)
        for run in labelled(stored)
        for m in run.measurements
        if run.id and run.toolchain and m.sample_count and not run.facts.is_kernel(m.operation)
    ]
    if not (operations := unique(m.operation or "" for *_, m in times)):
        return None
    operation = wanted if wanted and wanted in operations else operations[0]
    times = [time for time in times if time[2].operation == operation]
    origins = unique(m.provenance for *_, m in times)
    unit, curves, lacking = times[0][2].unit, [], []
    for run_id, run, m in times:
        samples = get_samples(db, run_id, True, operation).get(operation, [])
        readings = [reading for launch in samples for block in launch for reading in block]
        if readings and m.unit == unit:
            mark = f" ({m.provenance})" * (len(origins) > 1 and m.provenance != "measured")
            name = run.name.model_copy(update={"text": run.label + mark})
            at = np.percentile(readings, _PERCENTILES, method="inverted_cdf")
            curves.append(Distribution(name=name, times=at.tolist()))
        else:
            lacking.append(run.label)
    note = "Up to the 99th percentile. A steep curve is a steady time."
    note += " Only quiet readings are shown." * any(run.facts.is_quiet for _, run, _ in times)
    note += f" No samples in this unit: {', '.join(lacking)}." * bool(lacking)
    title = f"Time of {operation}, in {time_unit(unit, [run for _, run, _ in times])}"
    shown = Distributions(
        operations=operations,
        operation=operation,
        title=f"{title} ({', '.join(origins)})",
        note=note,
        curves=curves,
    )
    if curves:
        least, most = min(curve.times[0] for curve in curves), max(map(_fence, curves))
        shown.span, shown.logarithmic = [least, most], 0 < _WIDEST_LINEAR * least < most
        if cut := [curve.name.text for curve in curves if curve.times[-1] > most]:
            shown.note += f" The slowest readings of {', '.join(cut)} lie beyond the right edge."
    return shown
