"""FPGA designs for tests: a toy core with planted faults, and edited copies of the multiplier."""

from pathlib import Path

from kembench_core.custom.archives import read_path
from kembench_core.custom.uploads import find_uploads
from kembench_core.jobs.plan import BatchRequest, JobSpec, plan_job
from kembench_core.schemes.catalog import Catalog
from kembench_fpga.flow import Flow
from kembench_fpga.multiplier import call_with, coefficients
from kembench_fpga.project import Project
from kembench_fpga.runners import SUBJECTS
from kembench_fpga.verilator import CXX, VERILATOR, compile_model, lint
from kembench_worker.control import Control
from kembench_worker.runner import load_runner, run_batch
from kembench_worker.settings import RunnerSettings
from support.builds import CATALOG
from support.firmware import needs
from support.vectors import REPO

BENCHES = REPO / "tests" / "fpga"
TOY = (BENCHES / "rtl" / "toy_core.sv").read_text()
FAULTS = {"never-done": 1, "late-mistake": 2, "ignores-valid": 3, "assertion": 4, "deaf": 5}


def toy_catalog(root, source=TOY, clock_mhz=10):
    """Has toy-core/ok, toy-core/slow, and a design for each fault."""
    parameters = {"ok": "", "slow": "Cycles = 100"} | {n: f"Fault = {v}" for n, v in FAULTS.items()}
    folder = root / "toy-core"
    folder.mkdir(exist_ok=True)
    (folder / "toy_core.sv").write_text(source)
    (folder / "impl.toml").write_text(
        "".join(
            f'[designs.{name}]\ndescription = "A toy"\ntop = "toy_core"\nclock_mhz = {clock_mhz}\n'
            f'sources = ["toy-core/*.sv"]\nparameters = {{ {values} }}\n'
            for name, values in parameters.items()
        )
    )
    return Catalog.load(root)


def toy_with(addition):
    return TOY.replace("endmodule", f"{addition}\nendmodule")


def with_design(catalog, name, **changes):
    entry = catalog.implementation(name)
    changed = entry.model_copy(update={"design": entry.design.model_copy(update=changes)})
    if not entry.trusted:
        return catalog.including({name: (changed, catalog.sources(entry))})
    return Catalog(catalog.root, {name: changed})


def project_of(catalog, name):
    entry = catalog.implementation(name)
    streams, _ = SUBJECTS[entry.kind]
    return Project(entry.design, catalog.sources(entry), streams(entry))


def linted(project, flow):
    return lint(project, flow)[0]


def computed(link, operation, *operands):
    """Gives a multiplier's result, its cycles, and those of its transfers."""
    outcome = link.run(call_with(operation, *operands))
    return list(coefficients(outcome.output)), outcome.watched, outcome.total - outcome.watched - 1


def catalog_of(files, root, *edits):
    """Adds `init`'s files as custom/mine. Each edit is a file, a text and its replacement."""
    files.write(root / "mine")
    for name, old, new in edits:
        text = (root / "mine" / name).read_text()
        assert old in text, (name, old)
        (root / "mine" / name).write_text(text.replace(old, new))
    (own,) = find_uploads(read_path(root / "mine"), "mine")
    return CATALOG.including({"custom/mine": (own.implementation, own.sources)})


def new_flow(control=None, **settings):
    needs(VERILATOR)
    needs(CXX)
    return Flow(RunnerSettings(**settings), control or Control())


def run_designs(catalog, target, *names, control=None, quick=False, **options):
    flow = new_flow(control)
    spec = JobSpec(implementations=names, targets=[target], **options)
    plan = plan_job(spec, catalog, quick=quick)
    request = BatchRequest(plan.runs, plan.sources, plan.seed)
    return run_batch(load_runner(target, flow.settings), request, flow.settings, flow.control)


def build_bench(folder: Path, bench, top, files):
    compile_model(folder, ["--top-module", top, *files], str(BENCHES / bench), new_flow())
    return folder / "simulator"


def verdicts(run):
    return {check.name: check.status for check in run.checks}


def figures(run, metric):
    return {m.operation: m.value for m in run.measurements if m.metric == metric}


def artifact(run, name):
    return next(run.files[a.sha256] for a in run.artifacts if a.name == name)
