from typing import Annotated, get_args

from fastapi import APIRouter, Depends, Query, Response
from pydantic import Field

from kembench.analysis.finding import latest_runs
from kembench.analysis.results import Results
from kembench.api.auth import READER, READER_OR_PUBLIC
from kembench.api.deps import Db, ServerDep
from kembench.api.downloads import BundleReply, attachment, gives
from kembench.bundle.stored import bundle_of_selection
from kembench.report.exports import ChartFormat, TableFormat, table_file
from kembench.report.pages.distributions import Distributions, distributions
from kembench.report.pages.history import HistoryPage, HistoryQuery, history
from kembench.report.pages.overview import OverviewPage, overview
from kembench.report.pages.papers import PaperPage, check_papers
from kembench.report.pages.selection import MOST_SELECTED, SelectionPage, SelectionQuery, compare
from kembench.report.pages.trade_offs import TradeOff, TradeOffQuery, trade_off
from kembench.report.plots import Plot
from kembench.report.table import Table
from kembench.store.sql import ID_LIMIT, distinct_values
from kembench_core.errors import InputError
from kembench_core.jobs.plan import DEFAULT_TARGET
from kembench_core.vocabulary.results import Label, Run

router = APIRouter(tags=["analysis"], dependencies=[READER_OR_PUBLIC])


async def _results(db: Db, server: ServerDep) -> Results:
    return Results(db, server.catalog)


Stored = Annotated[Results, Depends(_results)]


@router.get("/overview")
def get_overview(results: Stored) -> OverviewPage:
    """Where each set stands against Kyber, Saber and NTRU, on each target and level."""
    return overview(results)


@router.get("/targets")
def list_measured_targets(db: Db) -> list[str]:
    """Those that have figures, imports included."""
    return sorted({run.target for run in latest_runs(db, [])})


@router.get("/latest")
def list_latest(results: Stored, target: Label = DEFAULT_TARGET) -> list[Run]:
    """The main figures of each implementation, with the platform's imports and published ones."""
    return results.latest(target, nearby_imports=True)


@router.get("/compare")
def compare_selection(query: Annotated[SelectionQuery, Query()], results: Stored) -> SelectionPage:
    """Stored results against a baseline. It measures nothing."""
    return compare(results, query)


@router.get("/compare/bundle", dependencies=[READER], **gives("bundle"))
def bundle_selection(query: Annotated[SelectionQuery, Query()], results: Stored) -> Response:
    """The same selection with its samples and sources, for `kembench reproduce`."""
    bundle = bundle_of_selection(results.db, compare(results, query), query.target)
    return BundleReply(bundle, "kembench-comparison")


@router.get("/distributions")
def get_distributions(
    run: Annotated[list[Annotated[int, Field(ge=0, lt=ID_LIMIT)]], Query(max_length=MOST_SELECTED)],
    results: Stored,
    operation: Label | None = None,
) -> Distributions | None:
    """The percentiles of an operation's time in these runs. Null if none has samples."""
    return distributions(results, run, operation)


@router.get("/trade-offs")
def get_trade_offs(query: Annotated[TradeOffQuery, Query()], results: Stored) -> TradeOff:
    """The latest results as time against a cost, with their Pareto front."""
    return trade_off(results, query)


@router.get("/projects")
def list_projects(db: Db) -> list[str]:
    return distinct_values(db, "jobs", "project")


@router.get("/history")
def get_history(query: Annotated[HistoryQuery, Query()], results: Stored) -> HistoryPage:
    """One figure over a project's commits, with its steps and drifts."""
    return history(results, query)


@router.get("/papers")
def list_papers(results: Stored) -> list[PaperPage]:
    """Each paper's claims, beside the latest runs that test them."""
    return list(check_papers(results))


@router.post("/tables/export", **gives(*get_args(TableFormat)))
def export_table(table: Table, format: TableFormat = "csv") -> Response:
    """Writes a table in another format. Nothing is stored."""
    return attachment(table_file(table, format), format, "table")


@router.post("/charts/export", **gives(*get_args(ChartFormat)))
def export_chart(chart: Table | Plot, format: ChartFormat = "pdf") -> Response:
    """Draws a table's bars or a plot, 122 mm wide. Nothing is stored."""
    from kembench.report.charts import draw

    try:
        return attachment(draw(chart, format), format, "chart")
    except (ValueError, OverflowError) as refusal:  # matplotlib finds no scale for it
        raise InputError(f"This chart cannot be drawn: {refusal}") from None
