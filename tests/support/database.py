"""Further databases on a stack's PostgreSQL, and jobs whose results a test makes up."""

import secrets
from contextlib import contextmanager

from kembench.store.access import issue_token
from kembench.store.engine import connect
from kembench.store.jobs import submit_job
from kembench.store.leases import finish_batch
from kembench.store.recipes import reference_of
from kembench.store.results import record_results
from kembench_core.checking.kem import OPERATIONS
from kembench_core.jobs.plan import JobSpec, RunRequest
from kembench_core.vocabulary.facts import TIMING_WORDS, core_name
from support.builds import CATALOG

PASSED = [{"name": "kat", "status": "passed"}]
QUIET = {"unit": "core_cycles", "setup": {"timing": TIMING_WORDS["calibrated"], "machine": "one"}}


@contextmanager
def connected(url):
    engine = connect(url)
    try:
        yield engine
    finally:
        engine.dispose()


def new_database(stack):
    """Returns the URL of an empty one."""
    url, name = stack.setting("DATABASE_URL"), f"test_{secrets.token_hex(4)}"
    with connected(url) as server, server.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT")
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    return url.replace("/postgres?", f"/{name}?")


def borrowed_servers(stack):
    """The settings of another server, on a new database and on other queues."""
    queues = stack.setting("REDIS_URL").removesuffix("0") + "1"
    return {"database_url": new_database(stack), "redis_url": queues}


def store_job(
    db,
    times,
    *,
    unit="tsc_ticks",
    provenance="measured",
    setup=None,
    more=(),
    submitter="test",
    **options,
):
    """`times` has each implementation's time for every operation, or None for a failed run.

    In its place can stand a tuple with each operation's, or a dict with one for each set of flags.
    """
    token, _ = issue_token(db, submitter, "submit")
    spec = JobSpec(implementations=list(times), **options)
    job = submit_job(db, CATALOG, spec, token)
    (batch,) = job.batches
    is_quiet = "timing" in (setup or {})

    def figure(time):
        made = {"metric": "cycles", "value": time, "unit": unit, "provenance": provenance}
        return made | ({"low": 0.997 * time, "high": 1.003 * time} if is_quiet else {})

    for row, request in zip(job.runs, map(RunRequest.model_validate, batch.requests), strict=True):
        time = times[reference_of(spec, row.position)]
        time = time[request.toolchain.flags] if isinstance(time, dict) else time
        if not time:
            record_results(db, [(row, request.result("failed"))])
            continue
        each = time if isinstance(time, tuple) else (time,) * len(OPERATIONS)
        learnt = {"timing": "calibrated" if is_quiet else None, "core": core_name(setup or {})}
        fields = {
            "facts": request.facts.model_copy(update=learnt),
            "checks": PASSED,
            "setup": {"tuning": request.implementation.variant.tuning or "", **(setup or {})},
            "measurements": [
                *(figure(t) | {"operation": op} for op, t in zip(OPERATIONS, each, strict=True)),
                *(figure(each[0]) | one for one in more),
            ],
        }
        record_results(db, [(row, request.result("passed", **fields))])
    finish_batch(batch)
    db.flush()
    return job
