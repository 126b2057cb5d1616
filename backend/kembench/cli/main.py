"""Gathers the commands, and turns errors into messages and exit codes."""

import gc
import signal
import sys
from importlib import import_module

import typer

from kembench_core.errors import InputError, KembenchError, input_errors

_COMMANDS = {
    "run": ("running.run", "Build, check and measure here, with no server."),
    "compare": ("running.compare", "Time two versions together, and fail on a regression."),
    "kernel": ("running.kernel", "Check and time single functions against the first."),
    "init": ("starting.init", "Write a working implementation or a manifest to start from."),
    "estimate": ("estimating.estimate", "Estimate a set's sizes, security and failure rate."),
    "build": ("library.build", "Write a KEM as a library."),
    "reproduce": ("reproducing.reproduce", "Measure a bundle again."),
    "list": ("survey.list_all", "Show the schemes, implementations and targets."),
    "doctor": ("doctor.doctor", "Say what works here, and how to get the rest."),
    "up": ("serve.up", "Start the server, its database and its workers."),
    "submit": ("running.submit", "Queue a job on a server."),
    "import": ("importing.import_results", "Store another tool's results on a server."),
    "token": ("upkeep.token", "Manage a server's tokens."),
    "worker": ("serve.worker", "Work for a server."),
    "serve": ("serve.serve", "Run only the API and the web UI."),
    "migrate": ("upkeep.migrate", "Bring a database up to date."),
    "backup": ("upkeep.backup", "Write the database into one file."),
    "restore": ("upkeep.restore", "Fill a new database from a backup."),
    "clean": ("upkeep.clean", "Free space in the build cache or on a server."),
    "fingerprints": ("fingerprints.fingerprints", "Record a family's correct outputs."),
}
"""Where each command is in this package, and its line in `kembench --help`."""


def _show_version(wanted: bool) -> None:
    if wanted:
        print("kembench", import_module("importlib.metadata").version("kembench"))
        raise typer.Exit


def _root(
    _: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version."),
) -> None:
    """Build, check and measure lattice KEMs.

    Exit status: 0 for success, 1 for a failed run or a regression,
    2 for wrong usage or unusable input, 3 if the result is undecided.
    """


def _app(chosen: str | None) -> typer.Typer:
    """Import only the chosen command, since all of them take a second to load."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, (place, summary) in _COMMANDS.items():
        module, _, attribute = f"kembench.cli.{place}".rpartition(".")
        command = getattr(import_module(module), attribute) if name == chosen else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, short_help=summary)
        else:
            app.command(name, short_help=summary)(command)
    return app


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as after Ctrl-C
    gc.disable()  # imports leave no garbage, and looking for it takes a tenth of their time
    app = _app(next((word for word in sys.argv[1:] if word[:1] != "-"), None))
    gc.freeze()
    gc.enable()
    try:
        with input_errors():
            app(prog_name="kembench")
    except (KembenchError, OSError) as error:
        from kembench.sdk.display import say

        say(f"Error: {error}", "red")
        sys.exit(2 if isinstance(error, InputError) else 1)
