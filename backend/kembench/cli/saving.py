"""Writes the artifacts of runs to the user's disk."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from kembench.cli.display import messages
from kembench_core.errors import InputError
from kembench_core.files import replace_files
from kembench_core.vocabulary.results import ROUTINE_ARTIFACTS, Artifact, Run
from kembench_worker.host.cache import cache_key
from kembench_worker.settings import RunnerSettings

R = TypeVar("R", bound=Run)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None


def save_artifacts(
    runs: Sequence[R], content: Callable[[R, Artifact], bytes], output: Path | None, verbose: bool
) -> None:
    """Write the runs' files. Each run gets a folder of its own."""
    wanted = [
        (r, a) for r in runs for a in r.artifacts if output or a.name not in ROUTINE_ARTIFACTS
    ]
    key = cache_key([artifact.sha256 for _, artifact in wanted])[:12]
    top = output or RunnerSettings().cache_dir / "artifacts" / key
    for run, artifact in wanted:
        folder = top / f"{run.position}-{run.implementation.replace('/', '-')}-{run.target}"
        replace_files({folder / artifact.name: content(run, artifact)})
        if verbose:
            messages.print(f"{artifact.description}: {folder / artifact.name}", soft_wrap=True)
    if wanted and not verbose:
        names = ", ".join(dict.fromkeys(artifact.name for _, artifact in wanted))
        messages.print(f"Saved {names} under {top}", soft_wrap=True)
