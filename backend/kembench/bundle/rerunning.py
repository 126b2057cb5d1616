"""Turns a bundle into batches for this machine. A bundle is somebody else's file."""

import math
from collections.abc import Iterator

from kembench.bundle.contents import Contents, Entry
from kembench_core.custom.manifests import check_paths
from kembench_core.errors import InputError
from kembench_core.jobs.plan import BatchRequest, RunRequest
from kembench_core.schemes.catalog import Catalog
from kembench_core.statistics.groups import grouped

_ALONE = {"baseline_position": None}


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
        requests = [
            one if one.baseline_position in positions else one.model_copy(update=_ALONE)
            for one in requests
        ]
        limit = math.inf if entries[0].gated else None  # a gate's inputs, with nothing to decide
        yield entries, BatchRequest(requests, contents.sources, entries[0].seed, limit)
