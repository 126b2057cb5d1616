"""Decapsulations a second under one key. harness/throughput.c is the other end."""

import hashlib
import struct
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

from kembench_core.checking.kem import CORE_DECRYPTION, Exchange, KemFault
from kembench_worker.harness.protocol import Conversation, Series
from kembench_worker.readings import Readings
from kembench_x86 import host
from kembench_x86.build import Build, build_harness, link_throughput
from kembench_x86.launch import Launcher
from kembench_x86.timing import Candidate

POOL = 256
RUNS = 5
RUN_SECONDS, WARM_UP_SECONDS = 1.0, 0.1
LONGEST_CALL_SECONDS = 0.004
"""With a slower decapsulation, one round of the pool would outlast a whole run."""
_NOTICE_SECONDS = 0.02  # for every worker to hear of the start
_LOAD, _OUTPUTS, _RUN = range(3)


class Throughput(Candidate):
    """Each launch makes one run on the timed core, and one on all cores."""

    blocks = 1

    def __init__(
        self, run: Readings, build: Build, launcher: Launcher, pool: list[Exchange]
    ) -> None:
        """The kernels' build gives core decryption, whose output a hash turns into the secret."""
        self._hash = build.spec.variant.core_decryption if build.spec.kernels else None
        self._operation, self._pool = CORE_DECRYPTION if self._hash else "decaps", pool
        link_throughput(build, program := Path(tempfile.mkdtemp(dir=launcher.workdir), "harness"))
        self._start = partial(launcher.launch, program)
        super().__init__(run, self._start)
        self._other_cpus = host.physical_cores(launcher.cpu)[1:]
        self._activity = f"The throughput run of {self._operation}"
        self._readings = defaultdict[str, list[int]](list)

    def time_block(self, conversation: Conversation, block: int, seed: int) -> dict[str, Series]:
        for suffix, cpus in (("", []), ("_all_cores", self._other_cpus)):
            with ExitStack() as processes, ThreadPoolExecutor(1 + len(cpus)) as threads:
                workers = [conversation, *map(processes.enter_context, map(self._start, cpus))]
                loaded = list(zip(workers, threads.map(self._load, workers), strict=True))
                for seconds in (WARM_UP_SECONDS, RUN_SECONDS):
                    start = time.monotonic_ns() + int(_NOTICE_SECONDS * 1e9)
                    request = struct.pack("<QQ", start, start + int(seconds * 1e9))
                    running = [threads.submit(self._run, *worker, request) for worker in loaded]
                    calls, finishes, cycles = zip(*(run.result() for run in running), strict=True)
            rate = round(1e9 * sum(calls) / (max(finishes) - start))
            self._readings[f"throughput{suffix}"].append(rate)
            self._readings[f"sustained_cycles{suffix}"].append(round(sum(cycles) / sum(calls)))
        return {}

    def add_to(self, run: Readings, counter_unit: str) -> None:
        for metric, readings in self._readings.items():
            unit = counter_unit if "cycles" in metric else "operations_per_second"
            figure = run.add_readings(self._operation, metric, readings, unit, "measured")
            figure.minimum, figure.maximum = min(readings), max(readings)

    def _load(self, worker: Conversation) -> int:
        """Check the outputs of one round, and give their checksum."""
        inputs = self._pool[0].sk + b"".join(one.ct for one in self._pool)
        (size,) = worker.ask_numbers(self._activity, _LOAD, inputs, 1)
        reply = worker.ask(self._activity, _OUTPUTS, b"", POOL * size)
        outputs = [reply[i * size : (i + 1) * size] for i in range(POOL)]
        secrets = [hashlib.new(self._hash, one).digest() if self._hash else one for one in outputs]
        if secrets != [one.ss for one in self._pool]:
            raise KemFault(f"{self._activity} gave another shared secret.")
        words = (output[at : at + 8] for output in outputs for at in range(0, size, 8))
        return sum(int.from_bytes(word, "little") for word in words)

    def _run(self, worker: Conversation, checksum: int, request: bytes) -> tuple[int, int, int]:
        """Give the operations, the moment of the finish, and how far the counter moved."""
        rounds, end, cycles, total, failures = worker.ask_numbers(self._activity, _RUN, request, 5)
        if failures:
            raise KemFault(f"{self._activity} had {failures} calls that did not return 0.")
        if total != rounds * checksum % (1 << 64):
            raise KemFault(f"{self._activity} gave wrong outputs while it was timed.")
        return rounds * POOL, end, cycles


def prepare_throughput(
    run: Readings, build: Build, launcher: Launcher, seed: int
) -> list[Throughput]:
    random, spec, cpus = Random(seed).randbytes, build.spec, host.physical_cores(launcher.cpu)
    run.setup["physical_cores"] = str(len(cpus))
    if small := sum(map(host.is_efficiency_core, cpus)):
        run.setup["efficiency_cores"] = str(small)
    with launcher.kem(build.harness, spec.implementation.parameters.sizes) as kem:
        pk, sk = kem.keygen(random)
        pool = [Exchange(pk, sk, *kem.encaps(pk, random)) for _ in range(POOL)]
    kernels = [build_harness(replace(spec, kernels=True))] if spec.variant.core_decryption else []
    return [Throughput(run, one, launcher, pool) for one in (build, *kernels)]
