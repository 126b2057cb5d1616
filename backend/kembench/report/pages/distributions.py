"""The distribution of an operation's time, from the readings that its median is taken of."""

import numpy as np
from pydantic import Field

from kembench.analysis.results import Results
from kembench.report.cells import Words, remarks
from kembench.report.labels import labelled
from kembench.report.notes import time_unit
from kembench.store.results import get_samples
from kembench_core.statistics.groups import grouped, unique
from kembench_core.vocabulary.results import Model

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
    span: list[float] = Field(description="The least and the greatest time to draw.")
    logarithmic: bool


def _fence(curve: Distribution) -> float:
    """Give the time past which a reading is an outlier, which must not set the scale."""
    q1, median, q3 = (curve.times[_PERCENTILES.index(at)] for at in (25, 50, 75))
    return min(curve.times[-1], max(q3 + 3 * (q3 - q1), 1.25 * median))


def distributions(results: Results, ids: list[int], wanted: str | None) -> Distributions | None:
    stored = results.load(ids, ["cycles"])
    sampled = grouped(
        (m.operation or "", (run, m))
        for run in labelled(stored[at] for at in ids if at in stored and stored[at].toolchain)
        for m in run.measurements
        if m.sample_count and not run.facts.is_kernel(m.operation)
    )
    if not sampled:
        return None
    operation = wanted if wanted and wanted in sampled else next(iter(sampled))
    times, curves, lacking = dict(sampled[operation]), [], []
    unit, origins = sampled[operation][0][1].unit, unique(m.provenance for m in times.values())
    for run, m in times.items():
        samples = get_samples(results.db, run.id or 0, True, operation).get(operation, [])
        readings = [reading for launch in samples for block in launch for reading in block]
        if readings and m.unit == unit:
            name, at = run.name, np.percentile(readings, _PERCENTILES, method="inverted_cdf")
            name.text += f" ({m.provenance})" if origins[1:] and m.provenance != "measured" else ""
            curves.append(Distribution(name=name, times=at.tolist()))
        else:
            lacking.append(run.label)
    span = [min(curve.times[0] for curve in curves), max(map(_fence, curves))] if curves else []
    cut = ", ".join(curve.name.text for curve in curves if curve.times[-1] > span[1])
    sentences = [
        "Up to the 99th percentile. A steep curve is a steady time.",
        any(run.facts.is_quiet for run in times) and "Only quiet readings are shown.",
        lacking and f"No samples in this unit: {', '.join(lacking)}.",
        cut and f"The slowest readings of {cut} lie beyond the right edge.",
    ]
    return Distributions(
        operations=list(sampled),
        operation=operation,
        title=f"Time of {operation}, in {time_unit(unit, times)} ({', '.join(origins)})",
        note=remarks(*sentences, separator=" ") or "",
        curves=curves,
        span=span,
        logarithmic=bool(span) and 0 < _WIDEST_LINEAR * span[0] < span[1],
    )
