"""Routes that take users' files, and that manage what was made of them."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request

from kembench.api.auth import READER, Submitter
from kembench.api.deps import Db, RowId
from kembench.imports.reading import parse_setup, read_results
from kembench.processes import run_apart
from kembench.schemas import UploadEntry
from kembench.store.imports import Import, own_import, set_project, store_import
from kembench.store.jobs import delete_jobs
from kembench.store.uploads import find_uploaded, store_uploads
from kembench_core.errors import InputError
from kembench_core.functions.finding import read_code_archive
from kembench_core.jobs.plan import Tag
from kembench_core.vocabulary.manifest import Strict

router = APIRouter(tags=["your files"])

_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_TAKES_A_FILE = {"requestBody": {"required": True, "content": _BINARY}}


class ImportPlace(Strict):
    project: Tag | None


async def _body(token: Submitter, request: Request) -> bytes:
    """It is read only once the token is known, and whatever type curl claims for it."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError("Send the file itself as the body, as curl --data-binary @FILE does.")
    return await request.body()


_File = Annotated[bytes, Depends(_body)]


@router.post("/uploads", status_code=201, openapi_extra=_TAKES_A_FILE)
def upload_code(
    archive: _File,
    db: Db,
    name: Annotated[Tag, Query(description="Of the folder or the archive.")] = "kem",
    functions: Annotated[bool, Query(description="Find single functions, not KEMs.")] = False,
) -> list[UploadEntry]:
    """Send a zip file or a tarball. The answer has a reference for each implementation in it."""
    return store_uploads(db, run_apart(read_code_archive, archive, name, functions))


@router.get("/uploads", dependencies=[READER])
def get_uploads(reference: Annotated[list[Tag], Query()], db: Db) -> list[UploadEntry]:
    """What these references stand for. Those that are not stored are left out."""
    return [
        UploadEntry(reference=r, choice="", description=i.variant.description, targets=i.targets)
        for r, (i, _) in find_uploaded(db, reference).items()
    ]


@router.post("/imports", openapi_extra=_TAKES_A_FILE)
def import_results(
    data: _File,
    token: Submitter,
    db: Db,
    setup: Annotated[list[Tag], Query(max_length=32, description="Such as `board=L4R5ZI`.")] = [],  # noqa: B006
    target: Tag | None = None,
    project: Tag | None = None,
    dry_run: bool = False,
) -> Import:
    """Store another tool's results. `target` and `setup` fill in what the file does not say."""
    runs = run_apart(read_results, data, target, parse_setup(setup))
    if dry_run:
        return Import(job_id=None, added=0, runs=runs)
    return store_import(db, runs, token, project)


@router.patch("/imports/{job_id}", status_code=204)
def move_to_project(job_id: RowId, place: ImportPlace, token: Submitter, db: Db) -> None:
    """Put an import into another project, or into none."""
    set_project(own_import(db, job_id, token), place.project)


@router.delete("/imports/{job_id}", status_code=204)
def withdraw(job_id: RowId, token: Submitter, db: Db) -> None:
    """Remove an import with its runs."""
    delete_jobs(db, [own_import(db, job_id, token).id])
