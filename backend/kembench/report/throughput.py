"""A table of rates for full decapsulation, and another for core decryption."""

from collections.abc import Iterator, Sequence

from kembench.report.cells import NUMBER, Cell, figure
from kembench.report.labels import LabelledRun
from kembench.report.setups import setup_caption
from kembench.report.table import ResultTable, table
from kembench_core.vocabulary.metrics import unit_name
from kembench_core.vocabulary.subjects import CORE_DECRYPTION

THROUGHPUT_METRICS = {
    "throughput": "One core",
    "sustained_cycles": "Time on one core",
    "throughput_all_cores": "All cores",
    "sustained_cycles_all_cores": "Time with all cores",
}
_SUBJECTS = {
    "decaps": ("full decapsulation", "From bytes to the shared secret, under one key."),
    CORE_DECRYPTION: (
        "core decryption",
        "No decoding or hashing, and the key is prepared. It does not compare with decapsulation.",
    ),
}


def _cells(run: LabelledRun, operation: str) -> Iterator[Cell]:
    yield run.name
    for m in (run.figure(metric, operation) for metric in THROUGHPUT_METRICS):
        yield figure(m.value, NUMBER, (m.minimum, m.maximum), unit=m.unit) if m else None


def rate_tables(runs: Sequence[LabelledRun]) -> Iterator[ResultTable]:
    """Show the rates of one batch's runs, which share a machine and a counter."""
    for operation, (subject, method) in _SUBJECTS.items():
        own = [run for run in runs if run.figure("sustained_cycles", operation)]
        if not (own and (time := own[0].figure("sustained_cycles", operation))):
            continue
        setup, place = own[0].setup, f"{subject} on {own[0].target}"
        small = setup.get("efficiency_cores")
        notes = [
            f"{method} Median (range) of {time.sample_count} runs.",
            f"Time is that of one operation on its core, in {unit_name(time.unit)}.",
            f"Physical cores: {setup.get('physical_cores')}, of {setup.get('machine')}.",
            small and f"{small} of them are efficiency cores.",
        ]
        title = f"Throughput of {place}, in operations per second ({time.provenance})"
        header = ["Implementation", *THROUGHPUT_METRICS.values()]
        rows = (_cells(run, operation) for run in own)
        yield table(title, header, rows, notes, setup=setup_caption(own))
