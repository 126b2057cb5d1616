"""`kembench doctor`."""

import typer

from kembench.listing import Listing, list_catalog
from kembench.report.table import Table
from kembench.sdk.display import print_tables
from kembench.settings import ServerSettings
from kembench.stack import servers
from kembench_core.bundled import bundled
from kembench_core.schemes.catalog import Catalog
from kembench_worker.runner import Requirement, describe_runner, installed_targets, load_runner
from kembench_worker.settings import RunnerSettings


def listing_here() -> Listing:
    catalog, settings = Catalog.load(), RunnerSettings()
    here = [describe_runner(load_runner(t, settings), t, catalog) for t in installed_targets()]
    return list_catalog(catalog, here)


def _server_requirements() -> list[Requirement]:
    settings = ServerSettings()
    versions = ", ".join(f"version {version}" for version in servers.postgres_folders()) or None
    database = "KEMBENCH_DATABASE_URL" if settings.database_url else versions
    broker = "KEMBENCH_REDIS_URL" if settings.redis_url else servers.redis_program()
    pages = "built" if bundled("frontend/dist/index.html").exists() else None
    return [
        Requirement("PostgreSQL", database, "jobs and results", servers.POSTGRES_REMEDY, True),
        Requirement("Redis", broker, "the queues", servers.REDIS_REMEDY, True),
        Requirement("Front end", pages, "the web UI", "./run builds it"),
    ]


def doctor() -> None:
    """Say which targets work here, and how to get each missing tool."""
    settings = RunnerSettings()
    targets = {f"Target {t}": load_runner(t, settings).requirements() for t in installed_targets()}
    sections = {**targets, "kembench up": _server_requirements()}
    works = {name: all(r.found for r in needs if r.essential) for name, needs in sections.items()}
    print_tables(
        Table(
            f"{name}: {'works' if works[name] else 'does not work'} here",
            ["Needs", "For", "Status", "Found, or how to get it"],
            [
                [r.name, r.needed_for, "ok" if r.found else "missing", r.found or r.remedy]
                for r in needs
            ],
            4,
        )
        for name, needs in sections.items()
    )
    entries = listing_here().implementations
    if rows := [[one.name, str(one.unavailable_reason)] for one in entries if not one.available]:
        print()
        print_tables([Table("Implementations that cannot run here", ["Name", "Why"], rows, 2)])
    raise typer.Exit(0 if any(works[name] for name in targets) else 1)
