"""How fast the stack starts and answers a cached job, and how much memory it keeps."""

import re
import subprocess
import tempfile
import time
from pathlib import Path

import httpx
import psutil
from measuring import KEMBENCH, Goal, report, run_together

PAIR = ["ctru-768/avx2", "ml-kem-768/upstream"]


def _under(subject: str, found: float, limit: int, unit: str) -> Goal:
    return Goal(subject, f"under {limit} {unit}", f"{found:.1f} {unit}", found < limit)


def _job_seconds(url: str, token: str) -> float:
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=f"{url}/api/v1", headers=headers, trust_env=False) as api:
        began = time.monotonic()
        job = api.post("/jobs", json={"implementations": PAIR}).raise_for_status().json()
        while not job["finished_at"]:
            time.sleep(0.1)
            job = api.get(f"/jobs/{job['id']}").json()
    if job["status"] != "passed":
        raise SystemExit(f"The job {job['status']}: {[run['error'] for run in job['runs']]}")
    return time.monotonic() - began


def _measure(data: Path) -> list[Goal]:
    command = [*KEMBENCH, "up", "--data", str(data), "--port", "0", "--no-starter"]
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as up:
        try:
            links = (re.search(r"(http\S+)/sign-in", line) for line in up.stdout or ())
            url = next(link[1] for link in links if link)
            ready = time.monotonic() - began
            job = _job_seconds(url, (data / "admin.token").read_text().strip())
            time.sleep(5)
            root = psutil.Process(up.pid)
            resident = sum(p.memory_info().rss for p in (root, *root.children(recursive=True)))
        finally:
            up.terminate()
    return [
        _under("up is ready, with a new database", ready, 15, "s"),
        _under("a first job of two implementations, submit to results", job, 15, "s"),
        _under("idle memory after that job, summed resident sets", resident / 1e6, 1000, "MB"),
    ]


if __name__ == "__main__":
    run_together(*PAIR)  # fills the build cache
    with tempfile.TemporaryDirectory() as folder:
        goals = _measure(Path(folder))
    report(goals)
