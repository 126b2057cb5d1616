"""Where a step works, and what spares it the work: the caches of builds and of single objects."""

import hashlib
import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from inotify_simple import INotify, flags

from kembench_worker.build.spec import BuildSpec
from kembench_worker.build.supplied import supplied_sources
from kembench_worker.host.cache import cache_key, cached_folder

UNKNOWN = "*"
"""Stands among the opened files if the kernel could not follow them all."""
_OPENED, _INPUTS = "kembench-opened.json", "inputs.json"
_AFTER_THE_BUILD = {"hash_backend", "permutations", "hash_functions", "public_divisions", "tuning"}
_READ_BY_THE_ASSEMBLER = re.compile(rb"\.include\b|\.incbin\b")  # no compiler lists these


def cached_step(spec: BuildSpec, step: Callable[[Path, Path], None], *inputs: object) -> Path:
    """Give the folder that `step(tree, entry)` fills from a scratch copy of the sources in `tree`.

    It is run only if the variant, the toolchain or these further `inputs` are new.
    """
    code = spec.implementation

    def fill(entry: Path) -> None:
        with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
            spec.sources.write(tree := Path(scratch))
            supplied_sources().write(tree)
            # A bundle holds all of our own code, but of a user's only what a build has read.
            with _noting_opened(tree, () if code.trusted else spec.sources.files) as opened:
                step(tree, entry)
        (entry / _OPENED).write_text(json.dumps(sorted(opened)))

    variant = code.variant.model_dump(mode="json", exclude=_AFTER_THE_BUILD)
    tools = [spec.toolchain.model_dump(), spec.host, spec.platform.name, _own_digest()]
    entry = spec.cached(
        fill, spec.sources.digest, code.trusted, code.defines, variant, tools, inputs
    )
    read_files(spec).update(json.loads((entry / _OPENED).read_text()))
    return entry


def read_files(spec: BuildSpec) -> set[str]:
    """Give the set of the code's files that its builds have read so far."""
    return spec.control.opened.setdefault((spec.implementation.name, spec.sources.digest), set())


@cache
def _own_digest() -> str:
    """Cover this package and what it supplies, so that a change leaves no stale build."""
    texts = [path.read_text() for path in sorted(Path(__file__).parent.glob("*.py"))]
    return cache_key(texts, supplied_sources().digest)


@contextmanager
def _noting_opened(tree: Path, names: Iterable[str]) -> Iterator[set[str]]:
    """Give a set that afterwards has each of these files that any process has opened."""
    with ExitStack() as cleanup:
        watched, opened = None if names else dict[int, str](), set[str]()
        with suppress(OSError):  # other programs may have used up the user's watches
            kernel = cleanup.enter_context(INotify())
            watched = {kernel.add_watch(tree / n, flags.OPEN | flags.ONESHOT): n for n in names}
        yield opened
        if watched is None:
            opened.add(UNKNOWN)
        elif watched:
            events = (e for e in kernel.read(0) if e.mask & (flags.OPEN | flags.Q_OVERFLOW))
            opened.update(watched.get(event.wd, UNKNOWN) for event in events)


def cached_object(
    spec: BuildSpec, command: list[str], file: str, output: Path, run: Callable[[list[str]], None]
) -> None:
    """Make a file's object in its tree, but compile it only if an edit has reached it.

    `run` calls the compiler with further options.
    """
    tree, files, rule = output.parent, spec.sources.files, output.with_suffix(".d")

    def digest(name: str) -> str | None:
        """Leave the user's files unopened, or they would count as read by this build."""
        if (content := files.get(os.path.normpath(name))) is None and (tree / name).is_file():
            content = (tree / name).read_bytes()
        return None if content is None else hashlib.sha256(content).hexdigest()

    # A new file could hide a header, so all names are part of the key.
    key = cache_key(command, file, digest(file), sorted(files), spec.host)
    versions = spec.settings.cache_dir / "objects" / key
    for listing in versions.glob(f"*/{_INPUTS}"):
        inputs = json.loads(listing.read_text())
        if all(digest(name) == stated for name, stated in inputs.items()):
            shutil.copyfile(listing.with_name("object.o"), output)
            for name in inputs:  # as the compiler would
                (tree / name).open().close()
            with suppress(OSError):
                os.utime(versions)
            return

    def fill(entry: Path) -> None:
        shutil.copyfile(output, entry / "object.o")
        (entry / _INPUTS).write_text(json.dumps(inputs))

    run(["-MMD", "-MF", rule.name, "-MT", "object"])
    listed = rule.read_text(errors="replace") if rule.is_file() else ""  # plain assembly has none
    with suppress(OSError, ValueError):  # if what it has read is not known, nothing is kept
        names = [file, *shlex.split(listed.replace("\\\n", " "))[1:]]
        if not any(_READ_BY_THE_ASSEMBLER.search((tree / name).read_bytes()) for name in names):
            inputs = {name: digest(name) for name in names}
            cached_folder(versions, cache_key(inputs), fill)
