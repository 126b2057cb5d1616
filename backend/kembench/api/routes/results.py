from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from sqlalchemy import select

from kembench.api import auth
from kembench.api.auth import READER, READER_OR_PUBLIC, SeesToolOutput, hide_tool_output
from kembench.api.deps import Db, RowId
from kembench.api.downloads import attachment, gives
from kembench.report.gate import to_badge
from kembench.report.labels import labelled
from kembench.report.profiles import causes_table, profile_table, totals_table
from kembench.report.table import Table
from kembench.store import results, sql
from kembench.store.jobs import latest_verdict
from kembench.store.tables import SamplesRow
from kembench.store.uploads import get_sources
from kembench_core.jobs.plan import Tag
from kembench_core.vocabulary.manifest import Sha256
from kembench_core.vocabulary.results import FileName, Label, Probes, Run, Samples

router = APIRouter(tags=["results"])


@router.get("/results")
def list_results(
    query: Annotated[results.ResultQuery, Query()], trusted: SeesToolOutput, db: Db
) -> sql.Page[Run]:
    """Finished runs, newest first. A filter on measurements also narrows those that are shown."""
    page = results.find_results(db, query)
    if not trusted:
        hide_tool_output(*page.items)
    return page


@router.get("/badge", dependencies=[READER_OR_PUBLIC], **gives("svg"))
def get_badge(project: Tag, db: Db, branch: Tag | None = None) -> Response:
    """The verdict of a project's last job, as an image."""
    badge = to_badge(latest_verdict(db, project, branch))
    return Response(badge, media_type="image/svg+xml", headers={"Cache-Control": "no-cache"})


@router.get("/results/{run_id}")
def get_result(run_id: RowId, trusted: SeesToolOutput, db: Db) -> Run:
    run = Run.model_validate(results.get_result(db, run_id))
    if not trusted:
        hide_tool_output(run)
    return run


@router.get("/results/{run_id}/samples", dependencies=[READER_OR_PUBLIC])
def get_samples(run_id: RowId, db: Db, quiet: bool = False) -> dict[str, Samples]:
    """The raw counter readings of each operation, indexed by process launch, block and call.

    With `quiet`, a run that has quiet core cycles gives only its quiet readings, in that unit.
    """
    return results.get_samples(db, run_id, quiet)


@router.get("/results/{run_id}/profile", dependencies=[READER_OR_PUBLIC])
def get_profile(
    run_id: RowId, operation: Label, db: Db, against: sql.RowId | None = None, totals: bool = False
) -> Table:
    """An operation's call tree, or with `totals` a row for each function.

    With `against` it is the difference from another run's.
    """
    rows = (results.get_result(db, one) for one in (run_id, against) if one is not None)
    own, *other = labelled(map(Run.model_validate, rows))
    if other and other[0].profile:
        return causes_table(own, other[0], operation)
    return (totals_table if totals else profile_table)(own, operation)


@router.get("/results/{run_id}/probes", dependencies=[READER_OR_PUBLIC])
def get_probes(run_id: RowId, db: Db) -> dict[str, Probes]:
    """The probes of the core's clock and of its other thread, around each x86 reading."""
    rows = select(SamplesRow.operation, SamplesRow.probes)
    found = db.execute(rows.filter_by(run_id=results.get_result(db, run_id).id))
    return {operation: Probes.model_validate(probes) for operation, probes in found if probes}


@router.get("/results/{run_id}/artifacts/{name}", dependencies=[READER], **gives("artifact"))
def download_artifact(run_id: RowId, name: Annotated[FileName, Path()], db: Db) -> Response:
    """A file among a run's `artifacts`, such as a bitstream."""
    content = results.get_artifact(db, run_id, name)
    return attachment(content, "artifact", f"run-{run_id}-{name}")


@router.get("/sources/{digest}", dependencies=[auth.READER_OR_WORKER], **gives("bundle"))
def download_sources(digest: Annotated[Sha256, Path()], db: Db) -> Response:
    """The files behind the `source_digest` in a run's setup."""
    return Response(get_sources(db, digest), media_type="application/zip")
