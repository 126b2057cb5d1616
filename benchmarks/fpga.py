"""Our FPGA designs through the whole flow. Name `kems`, `multipliers` or `tools` for one part.

`tools` times the runs of someone who edits a core, and needs an idle machine. It and the
multipliers start from an empty cache. Further options go to fpga-ecp5.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from figures import renew
from measuring import KEMBENCH, Goal, findings, operation_values, report, run_together, triple

from kembench.report.designs import module_table
from kembench.report.labels import labelled
from kembench.report.table import Table
from kembench_core.vocabulary.results import Run
from kembench_core.vocabulary.subjects import DESIGN_OPERATIONS, OPERATIONS

METHOD = """
Cycles are simulated, and the xc7 areas are Yosys's estimates. The ECP5 is an LFE5U-85F at speed
grade 6. No board has confirmed these figures. Times are those of {}.
"""
TOOLS_METHOD = """
Each is the wall time of `kembench run` on a copy of `ml-kem-768/rtl`, with every check. The cache
starts empty, and untimed runs first compile Yosys for the machine and simulate the unedited copy.
"""
COLUMNS = {
    "total_cycles": ("Cycles with transfers", ",.0f"),
    "recovery_cycles": ("Recovery", ",.0f"),
    "cycles": ("Cycles", ",.0f"),
    "stream_bits": ("Stream bits", ".0f"),
    "lut": ("LUT", ",.0f"),
    "ff": ("FF", ",.0f"),
    "dsp": ("DSP", ".0f"),
    "bram": ("BRAM", "g"),
    "fmax": ("Fmax, MHz", ".2f"),
    "latency": ("Time, µs", ".2f"),
    "area_time": ("LUT·µs", ",.0f"),
    "up_score": ("UP score", ".2f"),
}
"""The heading and the format of each metric."""
DESIGNS = [f"kyber-polymul/k2red-{butterflies}" for butterflies in (16, 8, 4, 2)]
RESOURCES = ("lut", "ff", "dsp", "bram")
KEMS = [
    f"{name}/rtl" for name in ("ml-kem-512", "ml-kem-768", "ml-kem-1024", "ctru-768", "cntr-768")
]
LIMITS = {
    "ml-kem-768/rtl": ((1900, 2200, 2800), 13_000, 16),
    "ctru-768/rtl": ((2300, 1700, 4000), 13_000, 16),
}
"""The most cycles with transfers, xc7 LUTs and DSPs."""


class PeakMemory(threading.Thread):
    """Samples the summed resident sets of this process's descendants."""

    peak = 0

    def run(self) -> None:
        while True:
            with suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                self.peak = max(self.peak, sum(child.memory_info().rss for child in children))
            time.sleep(0.2)


def _value(run: Run, metric: str, operation: str | None = None) -> float:
    return next(m.value for m in run.measurements if (m.metric, m.operation) == (metric, operation))


def _table(title: str, runs: list[Run], *metrics: str) -> Table:
    """Give a row for each design. A metric's cell has its value for each operation."""

    def cell(run: Run, metric: str) -> str:
        return triple((m.value for m in run.measurements if m.metric == metric), COLUMNS[metric][1])

    rows = [[run.implementation, *(cell(run, metric) for metric in metrics)] for run in runs]
    seeds = [
        f"{r.implementation}: {r.setup['fmax_by_seed']}" for r in runs if "fmax_by_seed" in r.setup
    ]
    return Table(title, ["Design", *(COLUMNS[metric][0] for metric in metrics)], rows, notes=seeds)


def _at_most(subject: str, found: float, limit: int) -> Goal:
    return Goal(subject, f"at most {limit:,}", f"{found:,}", found <= limit)


def tools(_: list[str]) -> tuple[list[Goal], list[Table]]:
    """Time the loop of someone who edits a copy of our ML-KEM, and so gets every check."""
    goals = []
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "core")
        subprocess.run([*KEMBENCH, "init", copy, "--from", KEMS[1]], check=True)
        # A comment leaves the netlist as it is, so the usual cache could hold what is made of that.
        env = os.environ | {"KEMBENCH_CACHE_DIR": str(Path(folder, "cache"))}
        run_together(DESIGNS[-1], "--target", "fpga-xc7", "--quick", env=env)
        run_together(str(copy), "--target", "fpga-sim", env=env)
        for subject, target, is_edited, limit in (
            ("fpga-sim after an edit", "fpga-sim", True, 30),
            ("a cached fpga-sim", "fpga-sim", False, 5),
            ("a first fpga-xc7", "fpga-xc7", True, 90),
        ):
            with (copy / "common/rtl/kem_core.sv").open("a") as source:
                source.write(f"// {time.time()}\n" * is_edited)
            began = time.monotonic()
            run_together(str(copy), "--target", target, env=env)
            goals.append(_at_most(f"{subject}, seconds", round(time.monotonic() - began, 1), limit))
    renew("FPGA tools", TOOLS_METHOD, findings(goals))
    return goals, []


def kems(options: list[str]) -> tuple[list[Goal], list[Table]]:
    xc7 = run_together(*KEMS, "--target", "fpga-xc7")
    ecp5 = run_together(*KEMS, "--target", "fpga-ecp5", *options)
    goals: list[Goal] = []
    for name, (cycles, luts, dsps) in LIMITS.items():
        estimated, fmax = xc7[KEMS.index(name)], _value(ecp5[KEMS.index(name)], "fmax")
        times = zip(OPERATIONS, operation_values(estimated, "total_cycles"), cycles, strict=True)
        goals += [
            *(_at_most(f"{name}: cycles of {op}", found, most) for op, found, most in times),
            _at_most(f"{name}: xc7 LUT", _value(estimated, "lut"), luts),
            _at_most(f"{name}: xc7 DSP", _value(estimated, "dsp"), dsps),
            Goal(f"{name}: ECP5 Fmax, MHz", "at least 100", f"{fmax}", fmax >= 100),
        ]
    counts = ("total_cycles", "recovery_cycles", "stream_bits")
    tables = (
        _table("Simulated, with estimates for xc7", xc7, *counts, *RESOURCES),
        _table("Routed on ECP5", ecp5, *RESOURCES, "fmax", "latency"),
    )
    renew("KEMs on FPGAs", METHOD.format(" / ".join(OPERATIONS)), *tables, runs=ecp5)
    return goals, [module_table(r).as_text() for r in labelled(xc7) if r.implementation in LIMITS]


def multipliers(options: list[str]) -> tuple[list[Goal], list[Table]]:
    memory = PeakMemory(daemon=True)
    memory.start()
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"KEMBENCH_CACHE_DIR": cache}
        began = time.monotonic()
        (simulated,) = run_together(DESIGNS[0], "--target", "fpga-sim", env=env)
        seconds = time.monotonic() - began
        if simulated.status != "passed":
            sys.exit(simulated.error)
        xc7 = run_together(*DESIGNS, "--target", "fpga-xc7", env=env)
        ecp5 = run_together(*DESIGNS, "--target", "fpga-ecp5", *options, env=env)

    fmax = _value(ecp5[0], "fmax")
    goals = [
        _at_most("cycles of a product", _value(simulated, "cycles", "polymul"), 235),
        _at_most("xc7 DSP", _value(xc7[0], "dsp"), 16),
        _at_most("xc7 LUT", _value(xc7[0], "lut"), 6500),
        _at_most("xc7 BRAM", _value(xc7[0], "bram"), 4),
        Goal("ECP5 Fmax, MHz", "at least 110", f"{fmax}", fmax >= 110),
        _at_most("fpga-sim from cold, seconds", round(seconds, 1), 90),
        _at_most("the flow's peak memory, MB", round(memory.peak / 1e6), 2000),
    ]
    tables = (
        _table("Simulated, with estimates for xc7", xc7, "cycles", *RESOURCES),
        _table("Routed on ECP5", ecp5, *RESOURCES, "fmax", "latency", "area_time", "up_score"),
    )
    renew("Multipliers on FPGAs", METHOD.format(" / ".join(DESIGN_OPERATIONS)), *tables, runs=ecp5)
    return goals, []


def main() -> None:
    known = {"kems": kems, "multipliers": multipliers, "tools": tools}
    options = [word for word in sys.argv[1:] if word not in known]
    chosen = [name for name in known if name in sys.argv] or known
    parts = [known[name](options) for name in chosen]
    report([goal for goals, _ in parts for goal in goals], *(t for _, some in parts for t in some))


if __name__ == "__main__":
    main()
