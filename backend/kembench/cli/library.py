"""`kembench build`."""

from pathlib import Path

import typer

from kembench.cli.options import NAME_OR_PATH, NO_SANDBOX, option
from kembench.sdk.display import progress_display, say
from kembench.sdk.local import own_settings
from kembench.sdk.paths import plan
from kembench_core.errors import InputError
from kembench_core.files import make_folder, replace_files
from kembench_core.vocabulary.targets import DEFAULT_TARGET, target_named
from kembench_core.vocabulary.toolchain import DEFAULT_COMPILER, DEFAULT_FLAGS
from kembench_worker.build.library import build_library, check_prefix
from kembench_worker.build.spec import CORTEX_M4, X86, BuildSpec
from kembench_worker.host.hostlock import host_lock


def build(
    implementation: str = typer.Argument(metavar="IMPL", help=NAME_OR_PATH),
    output: Path = typer.Option(..., "-o", "--output", file_okay=False, metavar="DIR"),
    compiler: str = option("gcc, clang or gcc-13.", default=DEFAULT_COMPILER),
    flags: str = option("One quoted set of flags.", default=DEFAULT_FLAGS),
    no_sandbox: bool = NO_SANDBOX,
    target: str = option("x86, or m4-emu for the Cortex-M4.", default=DEFAULT_TARGET),
    prefix: str = option("Goes before every name, such as ctru768_.", default=""),
) -> None:
    """Write api.h and libkem.a. Your program supplies randombytes."""
    check_prefix(prefix)
    if not (platform := {"m4": CORTEX_M4, "fpga": None}.get(target_named(target).platform, X86)):
        raise InputError(f"A library is for x86 or the Cortex-M4, and {target} is neither.")
    planned = plan([implementation], most=1, targets=target, compilers=compiler, flags=flags)
    (run,), settings = planned.runs, own_settings(not no_sandbox)
    if run.implementation.kind == "ring":
        header = "impls/ring/include/ring/ring.hpp"
        raise InputError(f"{implementation} is not a KEM. Include {header}.")
    make_folder(output)
    with progress_display() as control, host_lock(settings.host_lock, control, exclusive=False):
        control.progress(0, f"Building {implementation}")
        parts = run.implementation, planned.sources[run.source_digest], run.toolchain
        files = build_library(BuildSpec(*parts, settings, control, platform=platform), prefix)
    replace_files({output / name: content for name, content in files.items()})
    say(f"Wrote {output / 'api.h'} and {output / 'libkem.a'}.")
