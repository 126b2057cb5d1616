"""Estimates as jobs of a real server."""

import psutil
import pytest
from sqlalchemy.orm import Session

from kembench.api.routes.estimates import get_estimate
from kembench.settings import ServerSettings
from kembench.store.access import issue_token
from kembench.store.engine import migrate
from kembench.store.leases import LockedBatch
from kembench.store.sweeps import MOST_UNFINISHED, submit_sweep
from kembench_core.estimates.sweep import Sweep
from support.database import connected, new_database
from support.stack import running_stack, wait_for


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("data"), "--no-starter") as running:
        yield running


def ask(api, name, *changes, **more):
    return api.post("/estimates", json={"set": name, "changes": changes, **more})


def when(api, reply, condition=lambda job: job["status"] == "done"):
    path = f"/estimates/{reply.raise_for_status().json()['id']}"
    return wait_for(lambda: condition(job := api.json(path)) and job)


def test_a_sweep_is_computed_once_and_has_its_table(lab):
    reply = ask(lab.admin, "saber", "l=2,3", "mu=7,8", max_failure_log2=-128)
    job = when(lab.admin, reply)
    assert reply.status_code == 202
    assert [one["name"] for one in job["estimates"]] == ["saber with l=2", "saber"]
    assert list(job["estimates"][0]["parameters"]) == ["l", "mu", "eq", "ep", "et"]
    assert (len(job["left_out"]), len(job["table"]["rows"])) == (2, 2)
    assert ask(lab.admin, "saber", "l=2,3", "mu=7,8", max_failure_log2=-128).json() == job


def test_a_bad_or_large_request_is_refused_at_once(lab):
    for changes, cause in ((["q2=1000"], "power of two"), (["eta=1..16", "n=256..999"], "limit")):
        reply = ask(lab.admin, "ctru-768", *changes)
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)
    assert lab.admin.get("/estimates/999999").status_code == 404


def test_long_estimates_show_progress_hold_up_no_quick_one_and_can_be_cancelled(lab):
    own, other = lab.as_role("submit"), lab.as_role("submit")
    replies = [ask(own, "ctru-1024", "eta=1..16", seed=seed) for seed in range(MOST_UNFINISHED + 1)]
    assert replies.pop().status_code == 429
    running = when(own, replies[0], lambda job: job["progress"] > 0)
    assert running["stage"].startswith("Estimating ctru-1024")
    assert when(other, ask(other, "ml-kem-768"))["estimates"][0]["classical_bits"] == 182
    paths = [f"/estimates/{reply.json()['id']}/cancel" for reply in reversed(replies)]
    assert other.post(paths[0]).status_code == 403
    assert {own.post(path).json()["status"] for path in paths} == {"cancelled"}
    assert own.post(paths[0]).status_code == 409
    assert when(own, ask(own, "ctru-512", "n=256", "q2=64"))["estimates"]
    assert when(own, replies[0], bool)["status"] == "cancelled"


def test_tokens_take_turns_and_no_list_of_jobs_has_an_estimate(lab):
    own, other = lab.as_role("submit"), lab.as_role("submit")
    first, second = (ask(own, "ctru-1024", "eta=1..16", seed=seed) for seed in (1, 2))
    when(own, first, lambda job: job["status"] == "running")
    later = ask(other, "ctru-1024", "eta=1..16")
    assert not any("estimates" in queue["target"] for queue in own.json("/queues"))
    own.post(f"/estimates/{first.json()['id']}/cancel")
    when(other, later, lambda job: job["status"] == "running")
    assert when(own, second, bool)["status"] == "queued"
    for reply in (second, later):
        lab.admin.post(f"/estimates/{reply.json()['id']}/cancel").raise_for_status()
    assert all(job["request"]["implementations"] for job in own.json("/jobs")["items"])
    with connected(lab.setting("DATABASE_URL")) as engine, engine.connect() as db:
        job_id = db.exec_driver_sql("SELECT max(job_id) FROM sweeps").scalar()
    assert own.get(f"/jobs/{job_id}").status_code == 404


def test_an_estimate_is_removed_with_its_job_after_a_week(lab):
    job = when(lab.admin, ask(lab.admin, "lightsaber"))
    count = "SELECT count(*) FROM jobs WHERE request->>'set' = 'lightsaber'"
    with connected(lab.setting("DATABASE_URL")) as engine, engine.connect() as db:
        db.exec_driver_sql("UPDATE jobs SET finished_at = finished_at - interval '8 days'")
        db.commit()
        ask(lab.admin, "firesaber")
        assert db.exec_driver_sql(count).scalar() == 0
    assert lab.admin.get(f"/estimates/{job['id']}").status_code == 404


def test_an_estimate_that_loses_three_leases_fails(lab):
    with connected(new_database(lab)) as engine, Session(engine) as db:
        migrate(engine)
        row = submit_sweep(db, Sweep(set="saber"), issue_token(db, "test", "submit")[0])
        batch, seen = LockedBatch(db, ServerSettings(), row.job.batches[0].id), []
        for _ in range(3):
            batch.claim("server")
            batch.row.lease_expires_at = row.job.created_at
            batch.reclaim()
            seen.append(get_estimate(row.id, db).status)
    assert seen == ["queued", "queued", "failed"]


@pytest.mark.slow
def test_an_estimate_survives_the_death_of_its_process(lab):
    reply = ask(lab.admin, "ctru-512", "eta=4..6")
    when(lab.admin, reply, lambda job: job["progress"] > 0)
    children = psutil.Process(lab.service("kembench.api").pid).children()
    estimators = [child for child in children if "spawn_main" in " ".join(child.cmdline())]
    assert estimators
    for process in estimators:
        process.kill()
    status = "SELECT status FROM jobs WHERE request->'changes' ? 'eta=4..6'"
    with connected(lab.setting("DATABASE_URL")) as engine, engine.connect() as db:
        wait_for(lambda: db.exec_driver_sql(status).scalar() == "passed")  # and nobody asks
    assert len(when(lab.admin, reply)["estimates"]) == 3


@pytest.mark.parametrize(
    ("position", "target", "expected"),
    [
        (0, "m4-emu", ["ml-kem-768/m4", "ml-kem-768/m4"]),
        (1, "m4-emu", ["custom/ml-kem-768-with-k-5-m4", "ml-kem-1024/m4"]),
        (
            3,
            "m4-emu",
            ["custom/ml-kem-768-with-k-5-q-7681-ref", "ml-kem-1024/ref", "ml-kem-1024/m4"],
        ),
    ],
)
def test_a_set_is_measured_against_the_nearest_ml_kem(lab, position, target, expected):
    job = when(lab.admin, ask(lab.admin, "ml-kem-768", "q=3329,7681", "k=3,5"))
    asked = {"position": position, "target": target}
    path, key = f"/estimates/{job['id']}/measure", {"Idempotency-Key": f"{position} {target}"}
    queued, again = (lab.admin.post(path, json=asked, headers=key).json() for _ in range(2))
    assert queued["id"] == again["id"]
    assert [run["implementation"] for run in queued["runs"]] == expected
    assert queued["request"]["baseline"] == expected[1]
    assert queued["runs"][0]["facts"]["level"] == (0 if position else 3)


def test_what_cannot_be_measured_is_refused_with_the_reason(lab):
    job = when(lab.admin, ask(lab.admin, "saber", "eq=14", "ep=7,11"))
    for asked, reason in (
        ({"position": 0}, "likely to meet a failure"),
        ({"position": 1}, "Toom-Cook-4"),
        ({"position": 1, "target": "fpga-sim"}, "no C code that runs on fpga-sim"),
        ({"position": 2}, "no set at position 2"),
    ):
        reply = lab.admin.post(f"/estimates/{job['id']}/measure", json=asked)
        assert (reply.status_code, reason in reply.json()["detail"]) == (422, True)


def test_the_designers_figures_stand_beside_ours(lab):
    papers = {paper["name"]: paper["estimates"] for paper in lab.admin.json("/papers")}
    rows = {row[0]["text"]: row for row in papers["ctru-avx2"]["rows"]}
    catalog = {one["name"]: one for one in lab.admin.json("/catalog")["schemes"]}
    assert rows["ctru-768"][3:5] == [
        "2^-188",
        f"2^{catalog['ctru-768']['security']['failure_log2']:g}",
    ]
    assert (catalog["ctru-768"]["claim"]["failure_log2"], papers["kyber-fpga"]) == (-188, None)
