"""Gathers the commands, and turns errors into messages and exit codes."""

import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer
from pydantic import ValidationError

from kembench.cli import (
    estimating,
    fingerprints,
    importing,
    local,
    remote,
    reproducing,
    serve,
    survey,
    tokens,
    upkeep,
)
from kembench.cli.display import messages
from kembench_core.errors import InputError, KembenchError, describe_faults
from kembench_core.vocabulary.model import plain_text

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(serve.up)
app.command()(survey.doctor)
app.command("list")(survey.list_all)
app.command()(local.run)
app.command()(local.compare)
app.command()(reproducing.reproduce)
app.command()(remote.submit)
app.command("import")(importing.import_results)
app.command()(estimating.estimate)
app.command()(local.init)
app.command()(local.build)
app.command()(serve.worker)
app.command()(serve.serve)
for command in (upkeep.migrate, upkeep.backup, upkeep.restore, upkeep.clean):
    app.command()(command)
app.command()(fingerprints.fingerprints)
app.add_typer(tokens.app, name="token")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"kembench {version('kembench')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Build, check and measure lattice KEMs.

    Exit status: 0 for success, 1 for a failed run, a failed check or a regression, 2 for wrong
    usage or unusable input, 3 if a gate or a reproduction could not decide.
    """


def _fail(message: str, status: int) -> None:
    messages.print(f"Error: {plain_text(message)}", style="red", soft_wrap=True)
    sys.exit(status)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as after Ctrl-C
    try:
        app(prog_name="kembench")
    except ValidationError as error:
        faults = error.errors()
        if error.title.endswith("Settings"):
            faults = [{**f, "loc": (f"KEMBENCH_{f['loc'][0]}".upper(),)} for f in faults]
        _fail(describe_faults(faults), 2)
    except InputError as error:
        _fail(str(error), 2)
    except (KembenchError, OSError) as error:
        _fail(str(error), 1)
