"""Reads another tool's results, and stores them on a server."""

import json
from pathlib import Path
from urllib.parse import urlencode

import typer

from kembench.cli.options import JSON, PROJECT, flag, option
from kembench.imports.reading import MAX_FILE_BYTES, parse_setup, read_results
from kembench.imports.records import UNKNOWN_TARGET
from kembench.report.tables import job_tables
from kembench.sdk.display import print_tables, say
from kembench_core.errors import InputError
from kembench_core.vocabulary.results import Run
from kembench_worker.service.client import BINARY, Client, ClientSettings


def import_results(
    files: list[Path] = typer.Argument(metavar="FILE..."),
    dry_run: bool = flag("--dry-run", "Only print. It needs no server."),
    as_json: bool = JSON,
    setup: list[str] | None = option("What the file lacks, such as board=L4R5ZI.", "FIELD=VALUE"),
    target: str | None = option("Such as x86, if the file lacks it."),
    project: str | None = PROJECT,
) -> None:
    """Import results of pqm4, liboqs, SUPERCOP, Vivado or github-action-benchmark."""
    given = parse_setup(setup or [])
    contents: dict[Path, bytes] = {}
    runs: list[Run] = []
    for file in files:  # all are read before any is stored
        try:
            with file.open("rb") as stream:
                contents[file] = stream.read(MAX_FILE_BYTES + 1)
            runs += read_results(contents[file], target, given)
        except (InputError, OSError) as error:
            raise InputError(f"{file}: {getattr(error, 'strerror', error)}") from None
    runs = [run.model_copy(update={"position": at}) for at, run in enumerate(runs)]
    unknown = {name for run in runs for name, value in run.setup.items() if value == "unknown"}
    hints = [f"--setup {name}=..." for name in sorted(unknown)]
    hints += ["--target ..."] if any(run.target == UNKNOWN_TARGET for run in runs) else []
    if hints:
        say(f"Some facts stay unknown without {', '.join(hints)}")

    added = 0
    if not dry_run:
        client = Client(ClientSettings())
        query = {"setup": setup, "target": target, "project": project}
        path = f"/imports?{urlencode({k: v for k, v in query.items() if v}, doseq=True)}"
        for file, content in contents.items():
            reply = client.request("POST", path, content, BINARY).json()
            added += reply["added"]
            outcome = f"imported {len(reply['runs']):,} runs, {reply['added']:,} of them new"
            say(f"{file}: {outcome}. {client.url}/jobs/{reply['job_id']}")
    if as_json:
        listed = [run.model_dump(mode="json") for run in runs]
        print(json.dumps({"added": added, "runs": listed}, indent=2))
    elif dry_run:
        print_tables(job_tables(runs))
