"""The API with ten million measurements: its pages, or with --burst a thousand jobs at once."""

import http.client
import json
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import numpy as np
from figures import renew
from measuring import Goal, findings, report
from stack import Stack, new_stack, under

METHOD = """
Real jobs are copied inside the database, as the commits of ten projects. A page's time is the 95th
percentile of 60 requests in a row, and a filter's is the median of 15.
"""
BURST_METHOD = """
The database has ten million measurements. Of the jobs that are sent at once, every 50th is
measured, and the worker refuses the others.
"""
LEVEL_3 = ["ctru-768/avx2", "cntr-768/avx2", "akcn-mlwe-768/avx2", "saber/upstream"]
LEVEL_3 += ["ml-kem-768/upstream", "ntruhrss701/upstream"]
OTHER_LEVELS = [f"{s}-{n}/avx2" for s in ("ctru", "cntr") for n in (512, 1024)]
OTHER_LEVELS += [f"{s}/upstream" for s in ("ml-kem-512", "ml-kem-1024", "lightsaber", "firesaber")]
ON_M4 = ["ctru-512/m4", "ctru-768/m4", "ctru-1024/m4"]
SEEDS = [
    {"implementations": LEVEL_3},
    {"implementations": OTHER_LEVELS},
    {"implementations": ON_M4, "targets": ["m4-emu"]},
]
REQUESTS = {
    "overview": "/overview",
    "compare, six names": "/compare?" + "&".join(f"select={name}" for name in LEVEL_3),
    "history, 200 commits": "/history?project=project-1&all_figures=true",
    "the latest runs": "/latest",
    "trade-offs": "/trade-offs",
    "papers": "/papers",
    "jobs": "/jobs",
    "the jobs' filters": "/jobs/filters",
    "catalog": "/catalog",
}
RARE_FILTERS = [
    *(f"/results?{name}=none" for name in ("implementation", "target", "metric", "operation")),
    *("/results?status=failed", "/results?provenance=routed", "/results?job_id=1"),
    "/results?target=m4-emu&provenance=measured",
    "/results?implementation=saber&metric=instructions",
    *(f"/jobs?{name}=none" for name in ("implementation", "target", "project", "branch", "commit")),
    *("/jobs?status=failed", "/jobs?implementation=saber&target=m4-emu"),
]
MEASUREMENTS, REPEATS, BURST = 10_000_000, 60, 1000
LIMIT = 100
"""For a page's query, in milliseconds."""

_ENDED = """
SELECT count(*), count(*) FILTER (WHERE runs.status = CASE toolchain->>'compiler'
                                  WHEN 'gcc' THEN 'passed' ELSE 'unsupported' END)
FROM jobs JOIN runs ON job_id = jobs.id WHERE project = 'burst' AND jobs.finished_at IS NOT NULL
"""


def _grow(stack: Stack) -> int:
    with stack.database() as db:
        count: int = next(db.execute("SELECT count(*) FROM measurements"))[0]
    copies = MEASUREMENTS // count
    stack.grow(len(SEEDS), copies)
    return count * (copies + 1)


def _milliseconds(stack: Stack, path: str) -> float:
    began = time.perf_counter()
    stack.api.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - began)


def _peak_memory(stack: Stack, when: str) -> Goal:
    status = Path(f"/proc/{stack.service('kembench.api').pid}/status").read_text()
    (peak,) = re.findall(r"VmHWM:\s+(\d+)", status)
    return under(f"{when}: the API's peak memory", int(peak) * 1024 / 1e6, 500, "MB")


def _reading(stack: Stack, when: str) -> list[Goal]:
    goals = []
    job = stack.finish(**SEEDS[0])  # so that the newest runs have samples
    runs = "&".join(f"run={run['id']}" for run in job["runs"])
    requests = {
        **REQUESTS,
        "a job's tables": f"/jobs/{job['id']}/tables",
        "distributions of six runs": f"/distributions?{runs}",
    }
    assert len(stack.api.get(REQUESTS["history, 200 commits"]).json()["curve"]["commits"]) == 200
    for name, path in requests.items():
        times = [_milliseconds(stack, path) for _ in range(REPEATS)]
        goals.append(under(f"{when}: {name}, p95", float(np.percentile(times, 95)), LIMIT, "ms"))
    worst = {
        path: np.median([_milliseconds(stack, path) for _ in range(15)]) for path in RARE_FILTERS
    }
    path = max(worst, key=lambda path: worst[path])
    goals.append(under(f"{when}: the slowest rare filter, {path}", float(worst[path]), LIMIT, "ms"))
    return [*goals, _peak_memory(stack, when)]


def _queueing(stack: Stack) -> Goal:
    """From before the request to the worker's claim."""
    waits = []
    for _ in range(10):
        began = time.time()
        job = stack.finish(implementations=LEVEL_3[:1])
        waits.append(datetime.fromisoformat(job["started_at"]).timestamp() - began)
    return under("queueing on an idle worker, the worst of 10", 1000 * max(waits), 1000, "ms")


def _burst(stack: Stack) -> list[Goal]:
    """Every request is on its own connection, and all leave together.

    To keep this short, only every 50th job is measured. The others name a compiler that does not
    exist, so the worker claims them, fetches their sources and reports them as unsupported.
    """
    start, url = threading.Barrier(BURST), stack.api.base_url
    headers = {"Authorization": stack.api.headers["Authorization"]}
    headers["Content-Type"] = "application/json"

    def submit(number: int) -> int:
        compiler = "gcc-99" if number % 50 else "gcc"
        body = {"implementations": LEVEL_3[:1], "compilers": [compiler], "project": "burst"}
        connection = http.client.HTTPConnection(url.host, url.port, timeout=300)
        start.wait()
        connection.request("POST", f"{url.path}jobs", json.dumps(body), headers)
        return connection.getresponse().status

    began = time.monotonic()
    with ThreadPoolExecutor(BURST) as pool:
        accepted = list(pool.map(submit, range(BURST))).count(202)
    accepting = f"{accepted} in {time.monotonic() - began:.0f} s"
    with stack.database() as db:
        while (counts := next(db.execute(_ENDED)))[0] < accepted and time.monotonic() < began + 900:
            time.sleep(1)
    ending = f"{counts[1]} in {time.monotonic() - began:.0f} s"
    return [
        Goal(f"{BURST} jobs at once: accepted", "all", accepting, accepted == BURST),
        Goal(f"{BURST} jobs at once: ended as expected", "all", ending, counts[1] == BURST),
        _peak_memory(stack, "after the burst"),
    ]


if __name__ == "__main__":
    with new_stack("x86", "m4-emu") as running:
        for request in SEEDS:
            running.finish(**request)
        when = f"{_grow(running) / 1e6:.1f} M measurements"
        if "--burst" in sys.argv:
            results = [_queueing(running), *_burst(running)]
            renew("The service's queue", BURST_METHOD, findings(results))
        else:
            results = _reading(running, when)
            renew("The service under load", METHOD, findings(results))
    report(results)
