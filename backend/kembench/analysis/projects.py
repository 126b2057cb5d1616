"""Finds a project's branches, and sorts the runs of a branch into series."""

from collections import ChainMap
from datetime import UTC
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import TextClause, text
from sqlalchemy.orm import Session

from kembench_core.schemes.catalog import CUSTOM
from kembench_core.statistics.groups import grouped
from kembench_core.vocabulary.results import RunStatus
from kembench_core.vocabulary.targets import can

RECENT_JOBS = 1000
MOST_BRANCHES = MOST_COMMITS = 200

Runs = dict[int, str]
"""The commit of each run of a series, by the run's id."""

# The recursion hops along an index from one branch to the next.
_BRANCHES = text("""
    WITH RECURSIVE newest AS (
        (SELECT branch, id FROM jobs WHERE project = :project AND branch IS NOT NULL
         ORDER BY 1 DESC, 2 DESC LIMIT 1)
        UNION ALL
        SELECT hop.* FROM newest, LATERAL (
            SELECT branch, id FROM jobs WHERE project = :project AND branch < newest.branch
            ORDER BY 1 DESC, 2 DESC LIMIT 1) hop)
    SELECT branch FROM (
        SELECT * FROM newest
        UNION ALL
        (SELECT '', id FROM jobs WHERE project = :project AND branch IS NULL
         ORDER BY branch DESC, id DESC LIMIT 1)) every
    ORDER BY branch IN ('main', 'master') DESC, id DESC LIMIT :most
""")
# A job's baseline is not its commit's code. The matrix has the implementations innermost.
# Imports repeat each other's commits, so only the newest of their runs are read.
_SERIES = f"""
    WITH recent AS MATERIALIZED (
        SELECT id, commit, imported_from,
            jsonb_array_length(request->'implementations') AS width, (
            SELECT min(n) - 1 FROM jsonb_array_elements_text(request->'implementations')
            WITH ORDINALITY names(name, n) WHERE name = request->>'baseline') AS base
        FROM jobs WHERE project = :project AND {{on_branch}}
        ORDER BY branch DESC, id DESC LIMIT {RECENT_JOBS})
    SELECT implementation, target, built, suite, array_agg(id), array_agg(commit),
        bool_or(status IN ('passed', 'imported'))
    FROM (
        SELECT implementation, target, (toolchain->>'compiler') || ' ' || (toolchain->>'flags'),
            NULL, run.id, coalesce(commit, 'job ' || recent.id), status
        FROM recent, LATERAL (SELECT * FROM runs WHERE job_id = recent.id OFFSET 0) run
        WHERE imported_from IS NULL AND (width = 1 OR position % width IS DISTINCT FROM base)
        UNION ALL
        SELECT implementation, target, NULL, setup->>'suite', max(run.id),
            coalesce(setup->>'commit', 'job ' || recent.id), 'imported'
        FROM recent, LATERAL (SELECT * FROM runs WHERE job_id = recent.id OFFSET 0) run
        WHERE imported_from IS NOT NULL GROUP BY 1, 2, 4, 6
    ) every(implementation, target, built, suite, id, commit, status)
    GROUP BY 1, 2, 3, 4
"""
# A commit shows its newest run that has figures, or else its newest failure or its newest run.
# A plain join with the jobs may scan them all.
_COMMITS = text("""
    SELECT DISTINCT ON (commit) commit, CASE WHEN status = 'imported' THEN setup->>'date' END,
        created_at, job_id, position, id, status, fail_above
    FROM unnest(CAST(:ids AS bigint[]), CAST(:commits AS text[])) wanted(id, commit)
    JOIN runs USING (id), LATERAL (
        SELECT created_at, (request->>'fail_above')::float AS fail_above
        FROM jobs WHERE id = job_id LIMIT 1) job
    ORDER BY commit, status IN ('passed', 'imported') DESC, status = 'failed' DESC, id DESC
""")
_FIRST_JOBS = """
    SELECT commit, min(id), min(created_at) FROM jobs
    WHERE project = :project AND {on_branch} AND commit = ANY(:commits) GROUP BY commit
"""


class Commit(NamedTuple):
    """A commit, with the run that stands for it."""

    commit: str
    date: str
    job_id: int
    position: int
    run_id: int
    status: RunStatus
    fail_above: float | None

    @property
    def has_figures(self) -> bool:
        return self.status in ("passed", "imported")


def branch_names(db: Session, project: str) -> list[str]:
    """List the main one, and then the most recently used. An empty name stands for none."""
    return list(db.scalars(_BRANCHES, {"project": project, "most": MOST_BRANCHES}))


def _on_branch(query: str, branch: str) -> TextClause:
    # As an equality, the branch would let the planner walk the primary key instead.
    condition = "branch BETWEEN :branch AND :branch" if branch else "branch IS NULL"
    return text(query.format(on_branch=condition))


def _one_after_another(series: list[Runs]) -> bool:
    """Say whether these look like one implementation whose folder was renamed from time to time."""
    owners = sorted((run_id, owner) for owner, runs in enumerate(series) for run_id in runs)
    commits = [commit for runs in series for commit in set(runs.values())]
    stretches = list(groupby(owner for _, owner in owners))
    return len(commits) == len(set(commits)) and 1 < len(stretches) == len(series)


def branch_series(db: Session, project: str, branch: str) -> dict[str, Runs]:
    """Give the series, the longest first."""
    found: dict[tuple[str, str], Runs] = {}
    measured = set[int]()
    rows = db.execute(_on_branch(_SERIES, branch), {"project": project, "branch": branch})
    for name, target, toolchain, suite, run_ids, commits, has_figures in rows:
        built = toolchain or f"imported {suite or ''}".strip()
        place = target if toolchain and not can(target, "toolchain") else f"{target}, {built}"
        found.setdefault((name, place), {}).update(zip(run_ids, commits, strict=True))
        measured.update(run_ids if has_figures else ())
    own = grouped((at, runs) for (name, at), runs in found.items() if name.startswith(f"{CUSTOM}/"))
    for place in (place for place in own if _one_after_another(own[place])):
        found[f"{CUSTOM}/*", place] = dict(ChainMap(*own[place]))
    series = {" on ".join(key): runs for key, runs in found.items() if measured & runs.keys()}
    return dict(sorted(series.items(), key=lambda item: (-len(set(item[1].values())), item[0])))


def commits_of(db: Session, project: str, branch: str, runs: Runs) -> list[Commit]:
    """Give a series' last commits in the order of their first jobs, so that a retry moves none."""
    values = {"project": project, "branch": branch, "ids": [*runs], "commits": [*runs.values()]}
    first = {name: job for name, *job in db.execute(_on_branch(_FIRST_JOBS, branch), values)}
    found = {}
    for name, date, created_at, *run in db.execute(_COMMITS, values):
        first_job, arrival = first.get(name, (run[0], created_at))
        one = Commit(name, date or arrival.astimezone(UTC).isoformat(timespec="seconds"), *run)
        found[date or "~", first_job, one.run_id] = one  # imports with a date come first
    commits = [found[order] for order in sorted(found)]
    with_figures = [at for at, commit in enumerate(commits) if commit.has_figures]
    return commits[with_figures[-MOST_COMMITS] :] if with_figures[MOST_COMMITS:] else commits
