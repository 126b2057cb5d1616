"""Commands that build and measure on this machine, with no server."""

import json
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated
from zipfile import ZipFile

import typer

from kembench.bundle.writing import bundle_of_plan
from kembench.cli import options, watching
from kembench.cli.display import messages, progress_display
from kembench.cli.estimating import changed_template
from kembench.cli.paths import LocalCode, place_of
from kembench.cli.revisions import is_revision
from kembench.cli.saving import make_folder, save_artifacts
from kembench.cli.verdict import conclude, outcome, show
from kembench_core.custom.drafts import draft
from kembench_core.custom.surroundings import watched_paths
from kembench_core.custom.template import adapter_template, crate_template, target_option, template
from kembench_core.errors import InputError
from kembench_core.files import replace_files
from kembench_core.jobs.plan import Plan, plan_job
from kembench_core.schemes.catalog import Catalog
from kembench_core.statistics.gate import Gate, judge
from kembench_core.vocabulary.results import RunResult
from kembench_core.vocabulary.targets import DEFAULT_TARGET, target_named
from kembench_core.vocabulary.toolchain import DEFAULT_COMPILER, DEFAULT_FLAGS
from kembench_worker.runner import load_runner, run_batch
from kembench_worker.sandbox import is_confined
from kembench_worker.settings import RunnerSettings, TrustingSettings

_Implementation = Annotated[str, typer.Argument(metavar="IMPL", help=options.NAME_OR_PATH)]
_NoSandbox = Annotated[
    bool, typer.Option("--no-sandbox", help="Let your own code run with all of your rights.")
]


_Quick = Annotated[
    bool, typer.Option("--quick", help="Make a few checks and a short timing, not for a paper.")
]


def _settings(plan: Plan, no_sandbox: bool) -> RunnerSettings:
    settings = (TrustingSettings if no_sandbox else RunnerSettings)(share_objects=True)
    for request in plan.runs:
        is_confined(request.implementation, settings)  # refuse before any work is done
    return settings


def _execute(plan: Plan, no_sandbox: bool, given: options.CommonOptions) -> list[RunResult]:
    settings = _settings(plan, no_sandbox)
    given.make_folders()
    results = []
    with progress_display(logs=given.verbose) as control:
        for name, runs in plan.by_target().items():
            results += run_batch(load_runner(name, settings), plan.batch(runs), settings, control)
    save_artifacts(results, lambda run, file: run.files[file.sha256], given.output, given.verbose)
    return results


def _print_json(plan: Plan, results: list[RunResult], gate: Gate | None, samples: bool) -> None:
    document = {
        "status": outcome(results, gate),
        "seed": plan.seed,
        **({"gate": gate.model_dump(mode="json")} if gate else {}),
        "runs": [
            r.model_dump(mode="json", exclude=None if samples else {"samples", "probes"})
            for r in results
        ],
    }
    print(json.dumps(document, indent=None if samples else 2))


def _plan(
    implementations: list[str], given: options.JobOptions, quick: bool, sharing: bool = False
) -> Plan:
    code = LocalCode(given.target, sharing, given.verbose or given.list_files)
    names = code.resolver.every(implementations)
    spec = given.spec(names, baseline=given.baseline and code.resolver.one(given.baseline))
    return plan_job(spec, code.catalog, quick=quick)


def _watch(implementations: list[str], given: options.JobOptions, no_sandbox: bool) -> None:
    places = [place for place in map(place_of, implementations) if place and not place.revision]
    if not places:
        raise InputError(
            "--watch needs a folder. `kembench init --from NAME` copies built-in code."
        )
    looked_at = _plan(implementations, given, quick=True).runs[:0]  # wrong usage ends it here

    def look() -> list[RunResult] | None:
        plan = _plan(implementations, given, quick=True)
        if plan.runs == looked_at:
            return None
        looked_at[:] = plan.runs
        return _execute(plan, no_sandbox, given)

    with suppress(KeyboardInterrupt):
        watching.watch([path for place in places for path in watched_paths(place.path)], look)


@options.with_options
def run(
    implementations: options.Implementations,
    *,
    given: options.JobOptions,
    samples: Annotated[
        bool, typer.Option("--samples", help="Print JSON that includes the raw samples and probes.")
    ] = False,
    no_sandbox: _NoSandbox = False,
    quick: _Quick = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Take a quick look at each save, and show the change.")
    ] = False,
    bundle: Annotated[
        Path | None,
        typer.Option(dir_okay=False, metavar="FILE", help="Write a zip that `reproduce` reruns."),
    ] = None,
) -> None:
    """Build, check and measure here, with no server."""
    if bundle and (quick or watch):
        raise InputError("A quick look is not for a paper, so it makes no bundle.")
    if given.list_files and not bundle:
        raise InputError("--list-files lists a bundle, so it needs --bundle.")
    if watch:
        if given.as_json or samples or given.reports:
            raise InputError("--watch only prints tables, so it writes no JSON and no reports.")
        _watch(implementations, given, no_sandbox)
        return
    plan = _plan(implementations, given, quick, sharing=bool(bundle))
    if bundle:
        make_folder(bundle.parent)
    results = _execute(plan, no_sandbox, given)
    if given.as_json or samples:
        _print_json(plan, results, None, samples)
    else:
        show(results, None, given)
    if bundle:
        replace_files({bundle: (packed := bundle_of_plan(plan, results))})
        for name in ZipFile(BytesIO(packed)).namelist() if given.list_files else ():
            messages.print(name, soft_wrap=True)
        messages.print(f"Wrote {bundle}.", soft_wrap=True)
    conclude(results, None, given)


def _or_revision(argument: str) -> str:
    is_taken = argument in Catalog.load().implementations or place_of(argument)
    return f".@{argument}" if not is_taken and is_revision(Path(), argument) else argument


@options.with_options
def compare(
    base: Annotated[str, typer.Argument(help=options.NAME_OR_PATH)],
    head: Annotated[str, typer.Argument(help="The same, with your change.")],
    *,
    given: options.CommonOptions,
    fail_above: options.FailAbove = None,
    no_sandbox: _NoSandbox = False,
    quick: _Quick = False,
) -> None:
    """Time two versions together here. Fail if HEAD is surely slower, or if a check fails.

    It exits with 3 if it cannot decide. Two git revisions alone, such as `main HEAD`, stand
    for the current folder at each.
    """
    code = LocalCode(given.target, verbose=given.verbose)
    names = [code.resolver.one(_or_revision(argument)) for argument in (base, head)]
    spec = given.spec(names, baseline=names[0], **options.gate_fields(fail_above))
    plan = plan_job(spec, code.catalog, quick=quick)
    results = _execute(plan, no_sandbox, given)
    assert spec.fail_above is not None
    gate = judge(results, spec.fail_above, spec.limits)
    if given.as_json:
        _print_json(plan, results, gate, samples=False)
    else:
        show(results, gate, given)
    conclude(results, gate, given)


def build(
    implementation: _Implementation,
    output: Annotated[Path, typer.Option("-o", "--output", file_okay=False, metavar="DIR")],
    compiler: Annotated[str, typer.Option(help="gcc, clang or gcc-13.")] = DEFAULT_COMPILER,
    flags: Annotated[str, typer.Option(help="One quoted set of flags.")] = DEFAULT_FLAGS,
    no_sandbox: _NoSandbox = False,
    target: Annotated[str, typer.Option(help="x86, or m4-emu for the Cortex-M4.")] = DEFAULT_TARGET,
    prefix: Annotated[str, typer.Option(help="Goes before every name, such as ctru768_.")] = "",
) -> None:
    """Write api.h and libkem.a. Your program supplies randombytes."""
    from kembench_m4 import library as m4_library
    from kembench_m4.build import FirmwareBuilder
    from kembench_worker.build.library import check_prefix
    from kembench_worker.host.hostlock import host_lock
    from kembench_x86 import library as x86_library
    from kembench_x86.build import Builder

    check_prefix(prefix)
    platform = target_named(target).platform
    if platform == "fpga":
        raise InputError(f"A library is for x86 or the Cortex-M4, and {target} is neither.")
    code = LocalCode()
    spec = options.job_spec(
        [code.resolver.one(implementation)], targets=[target], compilers=[compiler], flags=[flags]
    )
    plan = plan_job(spec, code.catalog)
    run = plan.runs[0]
    if run.implementation.kind == "ring":
        raise InputError(
            f"{implementation} is not a KEM. Include impls/ring/include/ring/ring.hpp."
        )
    settings = _settings(plan, no_sandbox)
    make_folder(output)
    with (
        progress_display() as control,
        host_lock(settings.host_lock, control, exclusive=False),
        TemporaryDirectory() as scratch,
    ):
        control.progress(0, f"Building {implementation}")
        made = Path(scratch)
        parts = run.implementation, plan.sources[run.source_digest], run.toolchain
        if platform == "m4":
            m4_library.build_library(FirmwareBuilder(*parts, settings, control), made, prefix)
        else:
            x86_library.build_library(Builder(*parts, settings, control), made, prefix)
        replace_files({output / path.name: path.read_bytes() for path in made.iterdir()})
    messages.print(f"Wrote {output / 'api.h'} and {output / 'libkem.a'}.", soft_wrap=True)


def init(
    folder: Annotated[Path, typer.Argument(file_okay=False, metavar="DIR")] = Path("my-kem"),
    original: Annotated[
        str,
        typer.Option(
            "--from",
            metavar="IMPL",
            help="A built-in KEM or FPGA design, a crate such as rust/ml-kem, adapter/kem or "
            "adapter/multiplier for your own RTL, or a checkout.",
        ),
    ] = "ml-kem-768/ref",
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--with",
            metavar="NAME=VALUE",
            help="Change a parameter of a built-in KEM, as in `estimate`. Can be repeated.",
        ),
    ] = None,
) -> None:
    """Write a working implementation with its impl.toml, to change into your own."""
    catalog, what = Catalog.load(), f"a copy of {original}"
    built_in = catalog.implementations.get(original)
    option = target_option(built_in) if built_in else ""
    if changes:
        if place_of(original) or original.startswith(("rust/", "adapter/")):
            raise InputError(f"--with changes a built-in KEM, and {original} is none.")
        files, what = changed_template(original, changes)
    elif place := place_of(original):
        files, what = (
            draft(place.path, place.choice, folder),
            f"a manifest for {original}, to check",
        )
    elif original.startswith("rust/"):
        files, what = crate_template(original), f"a wrapper of the crate {original[5:]}"
    elif original.startswith("adapter/"):
        files, what = adapter_template(original), "an adapter around an example core"
        option = " --target fpga-sim"
    else:
        files = template(catalog, catalog.implementation(original))
    if taken := [name for name in files.files if (folder / name).exists()]:
        raise InputError(f"{folder / min(taken)} exists. Nothing was written.")
    make_folder(folder)
    replace_files({folder / name: content for name, content in files.files.items()})
    messages.print(f"Wrote {what}. Try: kembench run {folder}{option}", soft_wrap=True)
