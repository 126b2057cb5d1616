"""Options that several commands share. An option is declared as its parameter's default."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Any

import typer

from kembench_core.errors import InputError
from kembench_core.files import make_folder
from kembench_core.jobs.plan import Checks, JobSpec
from kembench_core.statistics.gate import DEFAULT_THRESHOLD
from kembench_core.vocabulary.signatures import ALL
from kembench_core.vocabulary.targets import DEFAULT_TARGET


def option(
    text: str, metavar: str | None = None, *names: str, default: object = None, **more: Any
) -> Any:
    """`shown` describes a default that is no plain value. Other keywords are Typer's."""
    shown = more.pop("shown", True)
    return typer.Option(default, *names, help=text, metavar=metavar, show_default=shown, **more)


def flag(name: str, text: str, **more: Any) -> Any:
    return typer.Option(False, name, help=text, **more)


file = partial(option, metavar="FILE", dir_okay=False)
_FUNCTIONS = "Single functions"
_of_functions = partial(option, rich_help_panel=_FUNCTIONS)

NAME_OR_PATH = "A name from `kembench list`, a folder, an archive, a manifest or FOLDER@REVISION."
IMPLEMENTATIONS = typer.Argument(metavar="IMPL...", help=NAME_OR_PATH)
FAIL_ABOVE = option(
    "Fail above this slowdown, or above this growth of a metric, such as stack=0. Can be repeated.",
    "[METRIC=]PERCENT",
    shown=f"{DEFAULT_THRESHOLD:g}",
)
VERBOSE = typer.Option(False, "-v", "--verbose", help="Show every figure, and the log.")
JSON = flag("--json", "Print JSON instead of tables.")
CSV = file("Write every figure to this, as CSV.")
LATEX = file("Write the tables to this, as LaTeX.")
PROJECT = option("Files the job under this name, for history.")
NO_SANDBOX = flag("--no-sandbox", "Let your own code run with all of your rights.")
DATA = option(
    "Holds the database, tokens and logs.",
    "DIR",
    envvar="KEMBENCH_DATA",
    shown="~/.local/share/kembench/data",
)


def gate_fields(fail_above: list[str] | None) -> dict[str, Any]:
    """Read the values of --fail-above into the fields of a job."""
    limits = {"cycles": DEFAULT_THRESHOLD}
    for text in fail_above or ():
        metric, _, percent = text.rpartition("=")
        try:
            limits[metric.strip().lower() or "cycles"] = float(percent.removesuffix("%"))
        except ValueError:
            forms = "a percentage, as in 2 or stack=0"
            raise InputError(f"--fail-above takes {forms}, not {text[:80]!r}.") from None
    return {"fail_above": limits.pop("cycles"), "limits": limits}


def _by_argument(option: str, values: list[str] | None) -> Iterator[tuple[str, tuple[int, int]]]:
    """Read values such as 256, n=256 and r=-3328..3328."""
    for text in values or ():
        name, _, numbers = text.rpartition("=")
        low, is_range, high = numbers.partition(".." if option == "--range" else "=")
        try:
            yield name.strip() or ALL, (int(low, 0), int(high if is_range else low, 0))
        except ValueError:
            form = "-3328..3328" if option == "--range" else "256"
            raise InputError(f"{option} takes {form} or NAME={form}, not {text[:80]!r}.") from None


@dataclass
class BasicOptions:
    """The options of every command that measures. Those that `JobSpec` has go into the job."""

    target: list[str] | None = option("Can be repeated.", shown=DEFAULT_TARGET)
    compiler: list[str] | None = option("gcc, clang or gcc-13. Can be repeated.", shown="gcc")
    flags: list[str] | None = option("One quoted set of flags. Can be repeated.", shown="-O3")
    seed: int | None = option("Fixes the inputs and the timing order.", shown="random")
    ticks: bool = flag("--ticks", "On x86, give plain time-stamp ticks, not core cycles.")
    verbose: bool = VERBOSE
    as_json: bool = JSON
    csv: Path | None = CSV
    latex: Path | None = LATEX
    markdown: Path | None = file("Append a summary to this.")
    junit: Path | None = file("Write JUnit XML to this.")
    output: Path | None = option(
        "Save known answers, firmware, bitstreams, logs and waveforms here.",
        *("DIR", "-o", "--output"),
        file_okay=False,
        shown="a folder in the cache",
    )
    length: list[str] | None = _of_functions("How many integers a pointer has.", "[ARG=]N")
    range: list[str] | None = _of_functions(
        "The inputs, or one value such as n=256.", "[ARG=]LOW..HIGH"
    )
    modulo: int | None = _of_functions("Outputs need only be equal modulo this.", "Q")
    any_order: bool = flag(
        "--any-order", "Outputs may have another, fixed order.", rich_help_panel=_FUNCTIONS
    )
    public: list[str] | None = _of_functions("The time may depend on this.", "ARG")
    prototype: str | None = _of_functions(
        "The arguments of assembly, if not the first C function's.", "C"
    )

    @property
    def reports(self) -> dict[str, Path]:
        """The files that were asked for, by their option."""
        named = ((name, getattr(self, name)) for name in ("csv", "latex", "markdown", "junit"))
        return {name: path for name, path in named if path}

    def make_folders(self) -> None:
        """Refuse a place that cannot be written to, before any work is done."""
        for folder in filter(None, (self.output, *(p.parent for p in self.reports.values()))):
            make_folder(folder)

    @property
    def keywords(self) -> dict[str, Any]:
        """The job's options and `verbose`, as the Python API names them."""
        contract = {
            "lengths": {name: low for name, (low, _) in _by_argument("--length", self.length)},
            "ranges": dict(_by_argument("--range", self.range)),
            **{name: getattr(self, name) for name in ("modulo", "public", "prototype")},
            "any_order": self.any_order or None,
        }
        stated = {name: value for name, value in contract.items() if value not in (None, {})}
        renamed = {"targets": self.target, "compilers": self.compiler, "contract": stated or None}
        wanted = {*JobSpec.model_fields, "verbose"}
        return {name: value for name, value in vars(self).items() if name in wanted} | renamed


@dataclass
class CommonOptions(BasicOptions):
    """The options of `run`, `submit` and `compare`."""

    checks: Checks | None = option(
        "`standard` leaves out edge cases, memory, constant time and more.",
        shown="all, for your code",
    )
    expect: str | None = option("Fail unless your code is this known set.", "SET")
    soak: int | None = option("Also check this many exchanges.", "N")
    measure_anyway: bool = flag(
        "--measure-anyway", "Time code that failed a check. It stays failed."
    )
    profile: bool = flag("--profile", "Also show where the time goes, by function.")


@dataclass
class JobOptions(CommonOptions):
    """The options of `run` and `submit`."""

    baseline: str | None = option(
        "What the others are compared with.",
        shown="upstream, or upstream-avx512 for AVX-512 code, or else the first",
    )
    list_files: bool = flag(
        "--list-files", "List the files of a bundle, or of an upload instead of sending it."
    )
    kernels: bool = flag("--kernels", "Also time building blocks such as the NTT.")
    throughput: bool = flag(
        "--throughput", "Also count decapsulations a second, on one core and all."
    )
    placements: int | None = option(
        "Place and route an FPGA design with this many seeds.", shown="1"
    )


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's parameter `given` by an option for each field of its dataclass."""
    own = dict(inspect.signature(command).parameters)
    group = own.pop("given").annotation
    fields = inspect.signature(group).parameters

    @wraps(command)
    def gathering(**named: object) -> None:
        command(group(**{name: named.pop(name) for name in fields}), **named)

    merged = [*own.values(), *fields.values()]
    gathering.__signature__ = inspect.Signature(merged)  # type: ignore[attr-defined]
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in merged}
    return gathering
