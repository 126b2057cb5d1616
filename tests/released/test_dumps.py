"""Each dump is a database that a release wrote. docs/architecture.md says how to add one."""

import gzip
import re
from pathlib import Path

import pytest
from psycopg.types.json import Jsonb
from sqlalchemy import inspect
from sqlalchemy.orm import Session

from kembench.store.engine import migrate
from kembench.store.tables import RunRow
from kembench_core.vocabulary.facts import Facts
from kembench_core.vocabulary.results import Run
from support.database import connected, new_database
from support.firmware import needs
from support.own_code import needs_sandbox
from support.server import running_server
from support.stack import kembench, wait_for

DUMPS = sorted(Path(__file__).parent.glob("*.sql.gz"))


def load(engine, dump):
    lines = gzip.decompress(dump.read_bytes()).decode().splitlines()
    script = "\n".join(line for line in lines if not line.startswith("\\"))  # those are psql's
    with engine.begin() as connection:
        connection.connection.driver_connection.execute(script)
    engine.dispose()  # the script has changed its session's settings


def rows_of(engine):
    tables = set(inspect(engine).get_table_names()) - {"alembic_version"}
    with engine.connect() as connection:
        # Batches no longer note a version or a message, and `figure_set` is derived.
        query = "SELECT to_jsonb(t) - 'protocol' - 'sent_at' - 'figure_set' FROM {} t"
        return {
            name: connection.exec_driver_sql(query.format(name)).scalars().all() for name in tables
        }


def holds(old, new):
    """A row, and any object in it, may have gained fields. So may one that had no facts."""
    if isinstance(old, dict) and isinstance(new, dict):
        kept = (name for name in old if (name, old[name]) != ("facts", None))
        return all(name in new and holds(old[name], new[name]) for name in kept)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(holds, old, new))
    return old == new


def lost(before, after):
    return [
        (table, row)
        for table, rows in before.items()
        for row in rows
        if not any(holds(row, other) for other in after.get(table, []))
    ]


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.name)
def test_every_row_is_read_back_after_migrating(stack, dump, tmp_path):
    url = new_database(stack)
    with connected(url) as engine:
        load(engine, dump)
        before = rows_of(engine)
        assert all(before.values())
        with running_server(stack, tmp_path, database_url=url) as server:
            after, api = rows_of(engine), server.admin
            jobs = [api.json(f"/jobs/{job['id']}") for job in before["jobs"]]
            runs = [run for job in jobs for run in job["runs"]]
            shown = [{**m, "run_id": run["id"]} for run in runs for m in run["measurements"]]
            stored = [{k: v for k, v in m.items() if k != "id"} for m in before["measurements"]]
            assert lost({"figures": stored}, {"figures": shown}) == []
            timed = {m["run_id"] for m in stored if m["metric"] == "cycles"}
            assert {run["id"] for run in api.json("/results", metric="cycles")["items"]} == timed
            for row in before.pop("sweeps", []):  # their state has moved to the jobs
                shown = api.json(f"/estimates/{row['id']}")
                kept = {name: row[name] for name in ("request", "status", "progress", "stage")}
                assert holds(kept | row["result"], shown)
            for row in before["samples"]:
                assert (
                    api.json(f"/results/{row['run_id']}/samples")[row["operation"]]
                    == row["readings"]
                )
            paths = [f"/sources/{row['digest']}" for row in before["sources"]]
            paths += [
                f"/results/{r['id']}/artifacts/{a['name']}" for r in runs for a in r["artifacts"]
            ]
            paths += [f"/jobs/{job['id']}/logs" for job in jobs]
            paths += [f"/jobs/{job['id']}/export" for job in jobs if job["finished_at"]]
            paths += [f"/jobs/{job['id']}/export?format=bundle" for job in jobs if job["gate"]]
            paths += [f"/jobs/{job['id']}/recipe" for job in jobs if not job["imported_from"]]
            for path in (*paths, "/overview", "/latest", "/papers", "/workers", "/tokens"):
                assert api.get(path).is_success, path
    assert lost(before, after) == []
    after["measurements"][0]["value"] += 1
    assert len(lost(before, after)) == 1


def test_what_old_rows_say_in_sentences_moves_into_fields(stack):
    setup = {
        **{"scheme": "nfllwe-256", "sizes": "pk 1, sk 2, ct 3, ss 4", "claimed_level": "3"},
        **{"security": "IND-CPA only, weak", "variant_flags": "-mavx512f", "tuning": "tuned"},
        **{"timing": "quiet core cycles, counted", "machine": "one", "core_type": "big"},
        "profile": "250 samples or more of each operation",
    }
    checks = [
        {"name": "kat", "status": "passed", "detail": "the code is not judged"},
        {"name": "constant-time", "status": "passed", "detail": "One branch is not judged."},
        {"name": "rejection", "status": "passed", "detail": "9 got the code -1 and no secret."},
    ]
    garbled = {"sizes": "pk 0, sk 0, ct 0, ss 0", "claimed_level": "9", "tuning": "?"}
    change = "UPDATE runs SET setup = %s, checks = %s, target = %s WHERE id = %s"
    with connected(new_database(stack)) as engine:
        load(engine, DUMPS[0])
        with engine.begin() as connection:
            connection.exec_driver_sql(change, (Jsonb(setup), Jsonb(checks), "x86", 1))
            connection.exec_driver_sql(change, (Jsonb(garbled), Jsonb([]), "fpga-sim", 2))
        migrate(engine)
        with Session(engine) as db:
            run, design = (Run.model_validate(db.get(RunRow, at)) for at in (1, 2))
    assert run.facts == Facts(
        **{"parameter_set": "nfllwe-256", "own_code": True, "level": 3, "notion": "IND-CPA"},
        **{"warning": "IND-CPA only, weak", "tuning": "tuned", "avx512": True},
        **{"timing": "counted", "core": "one, big", "profile_samples": 250},
        sizes={"public_key": 1, "secret_key": 2, "ciphertext": 3, "shared_secret": 4},
    )
    flags = [(check.partial, check.unusual) for check in run.checks]
    assert flags == [(False, False), (True, False), (False, True)]
    name = design.implementation.partition("/")[0]
    assert design.facts == Facts(subject="fpga", parameter_set=name)


def test_an_estimate_that_was_under_way_is_finished_after_migrating(stack, tmp_path):
    url = new_database(stack)
    with connected(url) as engine:
        load(engine, Path(__file__).with_name("0011.sql.gz"))
        with engine.begin() as connection:
            connection.exec_driver_sql("UPDATE sweeps SET status = 'running', result = NULL")
    with running_server(stack, tmp_path, database_url=url) as server:
        (found,) = wait_for(lambda: server.admin.json("/estimates/1")["estimates"])
    assert found["name"] == "kyber512"


def test_a_released_bundle_is_built_and_checked_again():
    """It has only `bundle.json` and the sources."""
    needs("arm-none-eabi-gcc")
    needs_sandbox()
    result = kembench("reproduce", Path(__file__).with_name("bundle-1.zip"), "-v")
    assert re.search(r"^Check roundtrip +agrees", result.stdout, re.MULTILINE), result
