"""How long it takes from the edit of one file to a quick look's verdict, with a new process."""

import os
import statistics
import subprocess
import tempfile
import time
from itertools import takewhile
from pathlib import Path
from subprocess import PIPE, STDOUT

from figures import renew
from measuring import KEMBENCH, Goal, findings, report, run_together

LIMITS = {"x86": 3, "m4-emu": 5}
WATCHING_LIMITS = {"x86": 1, "m4-emu": 2}
CHECKING_LIMITS = {
    ("ml-kem-768/avx2", "x86"): 5,
    ("ml-kem-768/avx512", "x86"): 20,
    ("ml-kem-768/m4", "m4-emu"): 15,
}
EDITS, COLD_STARTS = 5, 3
METHOD = f"""
This is the time of `kembench run --quick` after an edit of one file, from the start of the process
to its verdict, as the median of {EDITS} edits. For `kembench kernel --watch` it is the time from
saving one of two NTTs in C until the table is printed. "All checks" is the time from the start
of `kembench run --checks all` to its last verdict, when the cache holds only the build, as the
median of {COLD_STARTS} new caches.
"""
NTT = """#include <stdint.h>
void ntt(int16_t r[256])
{
  int32_t zeta = 17;
  for (int half = 128; half >= 2; half /= 2)
    for (int start = 0; start < 256; start += 2 * half, zeta = zeta * 17 % 3329)
      for (int j = start; j < start + half; j++) {
        const int32_t t = zeta * r[j + half] % 3329;
        r[j + half] = (r[j] - t) % 3329;
        r[j] = (r[j] + t) % 3329;
      }
}
"""


def _seconds_after_an_edit(file: Path, number: int, target: str) -> float:
    file.write_text(f"{file.read_text()}\nint edit_{number}_{time.time_ns()};\n")
    began = time.monotonic()
    run_together(str(file.parents[1]), "--quick", "--target", target)
    return time.monotonic() - began


def _goal(folder: Path, target: str, limit: int) -> Goal:
    run_together(str(folder), "--quick", "--target", target)  # compiles all files once
    files = sorted(folder.glob("ml-kem/*.c"))
    seconds = [_seconds_after_an_edit(files[n % len(files)], n, target) for n in range(EDITS)]
    return _within(f"ml-kem-768/ref on {target}", seconds, limit)


def _within(subject: str, seconds: list[float], limit: int) -> Goal:
    found = f"{statistics.median(seconds):.1f} s, and {max(seconds):.1f} s at most"
    return Goal(subject, f"under {limit} s", found, max(seconds) < limit)


def _watching(folder: Path, target: str, limit: int) -> Goal:
    first, second = folder / "first.c", folder / "second.c"
    for file in (first, second):
        file.write_text(NTT)
    command = [*KEMBENCH, "kernel", f"{first}:ntt", f"{second}:ntt", "--watch", "--target", target]
    seconds = []
    with subprocess.Popen(command, stdout=PIPE, stderr=STDOUT, text=True) as process:
        assert process.stdout
        try:
            for _ in range(1 + EDITS):
                began = time.monotonic()
                lines = takewhile(lambda line: "Waiting for a save" not in line, process.stdout)
                assert "times as fast" in (printed := "".join(lines)), printed
                seconds.append(time.monotonic() - began)
                second.write_text(f"{NTT}int edit_{time.time_ns()};\n")
        finally:
            process.terminate()
    return _within(f"One function on {target}, watched", seconds[1:], limit)


def _checking(name: str, target: str, limit: int) -> list[Goal]:
    command = [*KEMBENCH, "run", name, "--target", target, "--checks", "all", "-v"]
    seconds = []
    for _ in range(COLD_STARTS):
        with tempfile.TemporaryDirectory() as cache:
            env = os.environ | {"KEMBENCH_CACHE_DIR": cache}
            if run_together(name, "--quick", "--target", target, env=env)[0].status != "passed":
                return []  # this machine cannot run it
            began = time.monotonic()
            with subprocess.Popen(command, stdout=PIPE, stderr=STDOUT, text=True, env=env) as run:
                assert any("kernels passed" in line for line in run.stdout or ())  # the last check
                seconds.append(time.monotonic() - began)
                run.terminate()
    return [_within(f"All checks of {name}", seconds, limit)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([*KEMBENCH, "init", scratch], check=True)
        goals = [_goal(Path(scratch), target, limit) for target, limit in LIMITS.items()]
        goals += [_watching(Path(scratch), *pair) for pair in WATCHING_LIMITS.items()]
    goals += [one for key, limit in CHECKING_LIMITS.items() for one in _checking(*key, limit)]
    renew("The quick loop", METHOD, findings(goals))
    report(goals)
