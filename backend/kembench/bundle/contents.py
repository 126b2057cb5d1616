"""Reads a bundle, which is somebody else's file, into the batches that measure it again."""

import hashlib
import io
import math
import re
import zipfile
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple, Self

from pydantic import Field, ValidationError, model_validator

from kembench_core.custom.manifests import check_paths
from kembench_core.errors import InputError, describe_faults
from kembench_core.jobs.plan import MAX_RUNS, SEED_LIMIT, BatchRequest, RunRequest
from kembench_core.schemes.catalog import Catalog
from kembench_core.schemes.sources import SourceTree
from kembench_core.statistics.groups import grouped
from kembench_core.vocabulary.results import Model, Run

RECORD = "bundle.json"
MAX_UNPACKED_BYTES = 1 << 30
_LITTER = re.compile(r"(^|/)(\.DS_Store|\._[^/]*|Thumbs\.db|desktop\.ini)$")


class Entry(Model):
    """A run, with what was asked of the worker that made it."""

    request: RunRequest
    run: Run
    batch: int = Field(description="Runs with the same number were timed together.")
    seed: int = Field(ge=0, lt=SEED_LIMIT)
    gated: bool = False


class Record(Model):
    format: Literal[1] = 1
    title: str
    version: str = Field(description="Of the kembench that wrote it.")
    entries: list[Entry] = Field(max_length=MAX_RUNS)
    sources: dict[str, dict[str, str]] = Field({}, description="By digest, each file's SHA-256.")

    @model_validator(mode="after")
    def _names_each_run_once(self) -> Self:
        places = {(entry.batch, entry.request.position) for entry in self.entries}
        if len(places) < len(self.entries):
            raise ValueError("two entries have the same batch and position")
        return self


class Contents(NamedTuple):
    record: Record
    sources: Mapping[str, SourceTree]
    """By their digest."""


def sources_folder(digest: str) -> str:
    return f"sources/{digest[:12]}/"


def _files(archive: zipfile.ZipFile) -> dict[str, bytes]:
    """Read what matters, also if the bundle has been unpacked and zipped again with its folder."""
    files = [info for info in archive.infolist() if not info.is_dir()]
    if sum(info.file_size for info in files) > MAX_UNPACKED_BYTES:
        raise InputError(f"It unpacks to over {MAX_UNPACKED_BYTES >> 20:,} MiB.")
    records = (info.filename for info in files if info.filename.rpartition("/")[2] == RECORD)
    root = min(records, key=len, default="").removesuffix(RECORD)
    wanted = (
        info for info in files if info.filename.startswith((root + RECORD, f"{root}sources/"))
    )
    return {info.filename.removeprefix(root): archive.read(info) for info in wanted}


def _tree(files: Mapping[str, bytes], digest: str, listed: Mapping[str, str] | None) -> SourceTree:
    """Take the files that the bundle lists, or without a list all but a file manager's."""
    folder = sources_folder(digest)
    own = {n.removeprefix(folder): data for n, data in files.items() if n.startswith(folder)}
    for name, sha256 in (listed or {}).items():
        if name not in own or hashlib.sha256(own[name]).hexdigest() != sha256:
            fault = "is not the file that was measured" if name in own else "is missing"
            raise InputError(f"{folder}{name} {fault}.")
    tree = SourceTree({n: own[n] for n in listed or own if listed or not _LITTER.search(n)})
    if tree.digest != digest:
        raise InputError(f"The files in {folder} are not those that were measured.")
    return tree


def read_bundle(data: bytes) -> Contents:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = _files(archive)
    except InputError:
        raise
    except Exception as error:  # zipfile and each of its decompressors have errors of their own
        raise InputError(f"This is no zip file, or a damaged one: {error!r}.") from None
    if RECORD not in files:
        raise InputError(f"This is no bundle of kembench: it has no {RECORD}.")
    try:
        record = Record.model_validate_json(files[RECORD].decode("utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise InputError(f"{RECORD}: {describe_faults(error.errors())}") from None
    digests = {entry.request.source_digest for entry in record.entries}
    return Contents(record, {d: _tree(files, d, record.sources.get(d)) for d in digests})


def _trusted_or_confined(request: RunRequest, catalog: Catalog) -> RunRequest:
    """Send all code to the sandbox, unless it is byte for byte what this installation ships."""
    theirs = request.implementation
    ours = catalog.implementations.get(theirs.name)
    is_alike = ours and ours.model_dump() == theirs.model_dump()
    if ours and is_alike and catalog.sources(ours).digest == request.source_digest:
        return request
    if theirs.variant.cargo_project:
        raise InputError(
            f"{theirs.name} is built from downloaded crates, and differs from the one here. "
            "Install the version of kembench that wrote the bundle."
        )
    check_paths(theirs)
    confined = theirs.model_copy(update={"trusted": False})
    return request.model_copy(update={"implementation": confined})


def batches(contents: Contents, catalog: Catalog) -> Iterator[tuple[list[Entry], BatchRequest]]:
    """Give the runs that have figures, together as they were timed."""
    timed = (entry for entry in contents.record.entries if entry.run.measurements)
    for entries in grouped(((one.batch, one.request.target), one) for one in timed).values():
        positions = {entry.request.position for entry in entries}
        requests = [_trusted_or_confined(entry.request, catalog) for entry in entries]
        for at, request in enumerate(requests):
            if request.baseline_position not in positions:
                requests[at] = request.model_copy(update={"baseline_position": None})
        limit = math.inf if entries[0].gated else None  # a gate's inputs, with nothing to decide
        yield entries, BatchRequest(requests, contents.sources, entries[0].seed, limit)
