"""Plants small faults in copies of our ML-KEM and CTRU, and counts those that a plain run catches.

Usage: mutation.py [FAULTS_OF_A_KIND [IMPLEMENTATION]...]

A fault that does not compile, or leaves the machine code as it was, is replaced by the next. One
that no check catches counts as missed, unless mutation_survivors.toml shows that it is harmless.
"""

import os
import re
import sys
import tomllib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import islice, product
from pathlib import Path

from figures import renew
from measuring import Goal, report
from mutants import KINDS, LEAK, Mutant, leaks, mutants

from kembench.report.table import Table
from kembench_core.custom.template import template
from kembench_core.custom.uploads import find_uploads
from kembench_core.jobs.plan import BatchRequest, JobSpec, plan_job
from kembench_core.schemes.catalog import Catalog
from kembench_core.schemes.sources import SourceTree
from kembench_m4.build import build_firmware
from kembench_worker.build.spec import CORTEX_M4, X86, BuildError, BuildSpec
from kembench_worker.control import Control
from kembench_worker.runner import load_runner, run_batch
from kembench_worker.settings import RunnerSettings
from kembench_x86 import host
from kembench_x86.build import build_harness

METHOD = """
Each copy of ML-KEM-768 or CTRU-768 gets one small fault, and a plain run. A leak changes no output,
and `constant-time` must find it. The faults that change no behaviour are model-labelled, with a
reason for each in `benchmarks/mutation_survivors.toml`.
"""
SUBJECTS = [
    *(f"{name}/{variant}" for name in ("ml-kem-768", "ctru-768") for variant in ("ref", "avx2")),
    *("ml-kem-768/avx512", "ml-kem-768/m4"),
]
FAULTS_OF_A_KIND = 6
SEED = 1
_PORTABLE = re.compile(r"(ml-kem|ctru)/.*\.[ch]|common/(ct.h|sponge.c|portable/(bi.*|field).h)")
_TUNED = re.compile(r".*/(simd|avx2|avx512|hashing|m4)/.*\.[chS]")
_SPARED = re.compile("kernels|tables|compaction|stack")
_SETTINGS = RunnerSettings(call_timeout=2, quiet_timeout=0, checks="auto", share_objects=True)
_HARMLESS = tomllib.loads(Path(__file__).with_name("mutation_survivors.toml").read_text())


@dataclass(frozen=True)
class Outcome:
    subject: str
    mutant: Mutant
    caught_by: list[str]

    @property
    def is_harmless(self) -> bool:
        return not self.caught_by and str(self.mutant) in _HARMLESS


@cache
def _files(subject: str) -> dict[str, bytes]:
    catalog = Catalog.load()
    return dict(template(catalog, catalog.implementation(subject)).files)


def _target(subject: str) -> str:
    return "m4-emu" if "/m4" in subject else "x86"


def _request(subject: str, mutant: Mutant | None) -> BatchRequest:
    files = _files(subject) | ({mutant.file: mutant.text.encode()} if mutant else {})
    (upload,) = find_uploads(SourceTree(files), "mutant")
    catalog = Catalog.load().including({upload.reference: (upload.implementation, upload.sources)})
    spec = JobSpec(implementations=[upload.reference], targets=[_target(subject)], seed=SEED)
    plan = plan_job(spec, catalog)
    return plan.batch(plan.runs)


def _machine_code(request: BatchRequest) -> bytes | None:
    (run,) = request.runs
    sources = request.sources[run.source_digest]
    is_x86 = run.target == "x86"
    spec = BuildSpec(
        run.implementation,
        sources,
        run.toolchain,
        _SETTINGS,
        Control(),
        platform=X86 if is_x86 else CORTEX_M4,
    )
    try:
        build = build_harness(spec) if is_x86 else build_firmware(spec)
    except BuildError:
        return None
    return build.kem_object.read_bytes()


def _failures(request: BatchRequest) -> list[str]:
    (run,) = run_batch(
        load_runner(request.runs[0].target, _SETTINGS), request, _SETTINGS, Control()
    )
    if run.status == "unsupported":
        sys.exit(run.error)
    failed = [check.name for check in run.checks if check.status == "failed"]
    is_unexplained = run.status == "failed" and not any(c.fails_the_run for c in run.checks)
    return failed + ["a crash while it was measured"] * is_unexplained


def _plant(subject: str, kind: str, count: int) -> list[Outcome]:
    original = _request(subject, None)
    seen, usual = {None, _machine_code(original)}, _failures(original)
    texts = {name: content.decode() for name, content in _files(subject).items()}
    chosen = _PORTABLE if subject.endswith("/ref") else _TUNED
    own = {n: text for n, text in texts.items() if chosen.fullmatch(n) and not _SPARED.search(n)}

    def outcomes() -> Iterator[Outcome]:
        for mutant in leaks(texts, SEED) if kind == LEAK else mutants(kind, own, SEED):
            request = _request(subject, mutant)
            if (code := _machine_code(request)) not in seen:
                seen.add(code)
                caught_by = [name for name in _failures(request) if name not in usual]
                if kind == LEAK:  # its own check must see it
                    caught_by = [name for name in caught_by if name == "constant-time"]
                print(f"{subject}, {mutant}  ->  {caught_by or 'SURVIVED'}", file=sys.stderr)
                yield Outcome(subject, mutant, caught_by)

    return list(islice(outcomes(), count))


def _counts(outcomes: list[Outcome]) -> list[int]:
    harmful = [one for one in outcomes if not one.is_harmless]
    return [len(outcomes), len(harmful), sum(bool(one.caught_by) for one in harmful)]


def _runs_here(subject: str) -> bool:
    return not host.this_cpu().lacks(Catalog.load().implementation(subject).variant.cpu_features)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else FAULTS_OF_A_KIND
    subjects, kinds = sys.argv[2:] or list(filter(_runs_here, SUBJECTS)), [*KINDS, LEAK]
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        groups = pool.map(_plant, *zip(*product(subjects, kinds, [count]), strict=True))
        found = [outcome for group in groups for outcome in group]
    parts = {kind: [one for one in found if one.mutant.kind == kind] for kind in kinds}
    parts |= {name: [one for one in found if one.subject == name] for name in subjects}
    rows = [[name, *map(str, _counts(part))] for name, part in (parts | {"All": found}).items()]
    rest = [
        [one.subject, str(one.mutant), _HARMLESS.get(str(one.mutant), "MISSED")]
        for one in found
        if not one.caught_by
    ]
    planted, harmful, caught = _counts([one for one in found if one.mutant.kind != LEAK])
    _, leaking, seen = _counts(parts[LEAK])
    share = f"{caught / harmful:.1%}"
    header = ["Faults", "Planted", "Change behaviour", "Caught"]
    renew("Planted faults", METHOD, Table("Planted faults", header, rows))
    report(
        [
            Goal("Faults planted", "100", str(planted), planted >= 100),
            Goal("Caught, of those that change behaviour", "99%", share, caught >= 0.99 * harmful),
            Goal("Leaks caught", "all", f"{seen} of {leaking}", seen == leaking),
        ],
        Table("What is not caught", ["In", "Fault", "Why it is harmless"], rest, 3),
    )
