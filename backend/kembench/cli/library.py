"""`kembench build`."""

from pathlib import Path
from typing import Annotated

import typer

from kembench.cli import options
from kembench.sdk.display import progress_display, say
from kembench.sdk.local import own_settings
from kembench.sdk.paths import Resolver
from kembench_core.errors import InputError
from kembench_core.files import make_folder, replace_files
from kembench_core.jobs.plan import plan_job
from kembench_core.vocabulary.targets import DEFAULT_TARGET, target_named
from kembench_core.vocabulary.toolchain import DEFAULT_COMPILER, DEFAULT_FLAGS
from kembench_worker.build.library import build_library, check_prefix
from kembench_worker.build.spec import CORTEX_M4, X86, BuildSpec
from kembench_worker.host.hostlock import host_lock


def build(
    implementation: Annotated[str, typer.Argument(metavar="IMPL", help=options.NAME_OR_PATH)],
    output: Annotated[Path, typer.Option("-o", "--output", file_okay=False, metavar="DIR")],
    compiler: Annotated[str, typer.Option(help="gcc, clang or gcc-13.")] = DEFAULT_COMPILER,
    flags: Annotated[str, typer.Option(help="One quoted set of flags.")] = DEFAULT_FLAGS,
    no_sandbox: options.NoSandbox = False,
    target: Annotated[str, typer.Option(help="x86, or m4-emu for the Cortex-M4.")] = DEFAULT_TARGET,
    prefix: Annotated[str, typer.Option(help="Goes before every name, such as ctru768_.")] = "",
) -> None:
    """Write api.h and libkem.a. Your program supplies randombytes."""
    check_prefix(prefix)
    platform = target_named(target).platform
    if platform == "fpga":
        raise InputError(f"A library is for x86 or the Cortex-M4, and {target} is neither.")
    code = Resolver()
    spec = code.spec([implementation], most=1, targets=target, compilers=compiler, flags=flags)
    plan = plan_job(spec, code.catalog)
    run = plan.runs[0]
    if run.implementation.kind == "ring":
        raise InputError(
            f"{implementation} is not a KEM. Include impls/ring/include/ring/ring.hpp."
        )
    settings = own_settings(not no_sandbox)
    make_folder(output)
    with progress_display() as control, host_lock(settings.host_lock, control, exclusive=False):
        control.progress(0, f"Building {implementation}")
        parts = run.implementation, plan.sources[run.source_digest], run.toolchain
        wanted = BuildSpec(
            *parts, settings, control, platform=CORTEX_M4 if platform == "m4" else X86
        )
        files = build_library(wanted, prefix)
    replace_files({output / name: content for name, content in files.items()})
    say(f"Wrote {output / 'api.h'} and {output / 'libkem.a'}.")
