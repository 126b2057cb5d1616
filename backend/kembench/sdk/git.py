"""Runs git, and reads a folder as it was at a revision, with no change to the working tree."""

import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from kembench_core.custom.manifests import MANIFEST
from kembench_core.custom.surroundings import checkout_of, read_code
from kembench_core.errors import InputError
from kembench_core.functions.finding import is_source, read_function
from kembench_core.schemes.sources import SourceTree

_SUBMODULE = "160000"


def git(folder: Path, *words: str, index: Path | None = None, paths: Iterable[Path] = ()) -> str:
    """Run git, with `paths` on its input. Its status 1 without a complaint means "none"."""
    env = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
    listed = b"".join(bytes(path) + b"\0" for path in paths)
    try:
        done = subprocess.run(
            ["git", *words], cwd=folder, env=env, input=listed, capture_output=True
        )
    except OSError as error:
        raise InputError(f"This needs git: {error.strerror}.") from None
    if done.returncode > 1 or (done.returncode and done.stderr):
        complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(f"In {folder}, git says: {complaint}")
    return os.fsdecode(done.stdout).rstrip("\n")


def _commit(folder: Path, revision: str) -> str:
    try:
        return git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except InputError as error:
        raise InputError(f"{folder} has no revision {revision!r}. {error}") from None


def is_revision(folder: Path, text: str) -> bool:
    try:
        return bool(_commit(folder, text))
    except InputError:
        return False


def _check_out(top: Path, commit: str, into: Path) -> None:
    """Write a commit's files, and those of each submodule that is there."""
    with tempfile.TemporaryDirectory() as scratch:
        git(top, "read-tree", commit, index=(index := Path(scratch, "index")))
        git(top, "checkout-index", "--all", f"--prefix={into}/", index=index)
    for entry in git(top, "ls-tree", "-r", "-z", commit).split("\0"):
        about, _, name = entry.partition("\t")
        if about.startswith(_SUBMODULE) and (top / name / ".git").exists():
            _check_out(top / name, about.split()[2], into / name)


def _point_inwards(top: Path, copy: Path) -> None:
    """Let absolute links and checkouts that lead into the working tree lead into its copy."""
    for path in list(copy.rglob("*")):
        if path.is_symlink():
            stated = str(path.readlink())
        elif path.name == MANIFEST and (checkout := checkout_of(path.parent)):
            stated = str(checkout)
        else:
            continue
        place = Path(os.path.realpath(Path(stated).parent), Path(stated).name)
        if Path(stated).is_absolute() and place.is_relative_to(top):
            inward = os.path.relpath(copy / place.relative_to(top), path.parent)
            if path.is_symlink():
                path.unlink()
                path.symlink_to(inward)
            else:
                path.write_bytes(
                    path.read_bytes().replace(os.fsencode(stated), os.fsencode(inward))
                )


def read_at(path: Path, revision: str | None, choice: str | None) -> SourceTree:
    """Read a folder or a file. A revision is read in a copy of all that its links may lead to."""
    if revision is None:
        return (read_function if is_source(path) else read_code)(path, choice)
    folder = path if path.is_dir() else path.parent
    commit, top = _commit(folder, revision), Path(git(folder, "rev-parse", "--show-toplevel"))
    with tempfile.TemporaryDirectory() as scratch:
        _check_out(top, commit, copy := Path(scratch, top.name).resolve())
        (copy / ".git").mkdir(parents=True)  # where the search for shared folders ends
        _point_inwards(top.resolve(), copy)
        if not (found := copy / path.resolve().relative_to(top.resolve())).exists():
            raise InputError(f"{path} does not exist at {revision}.")
        if (checkout := checkout_of(found)) and not checkout.resolve().is_relative_to(copy):
            raise InputError(
                f"The checkout of {folder} at {revision} is outside its repository, so it has no "
                "such revision. Compare two manifests, each with a checkout of its own."
            )
        tree = read_at(found, None, choice)
        for name, origin in tree.origins.items():
            if not origin.resolve().is_relative_to(copy):
                raise InputError(
                    f"At {revision}, {name} is {origin.resolve()}, which is outside the "
                    f"repository, and so is no part of that revision. Commit the file itself."
                )
        return SourceTree(tree.files)
