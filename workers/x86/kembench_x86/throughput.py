"""Decapsulations a second under one key. harness/throughput.c is the other end."""

import hashlib
import random
import struct
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kembench_core.checking.kem import CORE_DECRYPTION, KemFault
from kembench_worker.build.spec import BuildSpec
from kembench_worker.findings import Findings
from kembench_worker.harness.protocol import Conversation, Series
from kembench_x86 import host
from kembench_x86.build import build_harness, link_throughput
from kembench_x86.launch import Launcher
from kembench_x86.timing import Candidate

POOL = 256
RUNS = 5
RUN_SECONDS, WARM_UP_SECONDS = 1.0, 0.1
LONGEST_CALL_SECONDS = 0.004
"""With a slower decapsulation, one round of the pool would outlast a whole run."""
_NOTICE_SECONDS = 0.02  # for every worker to hear of the start
_LOAD, _OUTPUTS, _RUN = range(3)


class _Task(NamedTuple):
    operation: str
    program: Path
    inputs: bytes
    """The secret key, and then the ciphertexts."""
    secrets: list[bytes]
    hash: str | None
    """What turns an output into the shared secret, unless it is that already."""


class Throughput(Candidate):
    """For each launch, the operations a second of all workers, and the counter's share of one."""

    blocks = 1

    def __init__(self, run: Findings, launcher: Launcher, task: _Task, all_cores: bool) -> None:
        self._start = partial(launcher.launch, task.program)
        super().__init__(run, self._start)
        self.task, self.all_cores = task, all_cores
        self.rates, self.cycles = list[int](), list[int]()
        self._other_cpus = host.physical_cores(launcher.cpu)[1:] if all_cores else []
        self._activity = f"The throughput run of {task.operation}"

    def time_block(self, conversation: Conversation, block: int, seed: int) -> dict[str, Series]:
        with ExitStack() as processes, ThreadPoolExecutor(1 + len(self._other_cpus)) as threads:
            others = (processes.enter_context(self._start(cpu)) for cpu in self._other_cpus)
            workers = [conversation, *others]
            loaded = list(zip(workers, threads.map(self._load, workers), strict=True))
            for seconds in (WARM_UP_SECONDS, RUN_SECONDS):
                start = time.monotonic_ns() + int(_NOTICE_SECONDS * 1e9)
                request = struct.pack("<QQ", start, start + int(seconds * 1e9))
                running = [threads.submit(self._run, *worker, request) for worker in loaded]
                operations, finishes, cycles = zip(*(run.result() for run in running), strict=True)
        self.rates.append(round(1e9 * sum(operations) / (max(finishes) - start)))
        self.cycles.append(round(sum(cycles) / sum(operations)))
        return {}

    def _load(self, worker: Conversation) -> int:
        """Check the outputs of one round, and give their checksum."""
        task = self.task
        (size,) = worker.ask_numbers(self._activity, _LOAD, task.inputs, 1)
        reply = worker.ask(self._activity, _OUTPUTS, b"", POOL * size)
        outputs = [reply[i * size : (i + 1) * size] for i in range(POOL)]
        secrets = [hashlib.new(task.hash, one).digest() if task.hash else one for one in outputs]
        if secrets != task.secrets:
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
    run: Findings, spec: BuildSpec, seed: int, launcher: Launcher
) -> list[Throughput]:
    """Link the throughput harnesses of a KEM that `spec` has made, and prepare their inputs."""
    chance, folder = random.Random(seed), Path(tempfile.mkdtemp(dir=launcher.workdir))
    with launcher.kem(build_harness(spec).harness, spec.implementation.parameters.sizes) as kem:
        pk, sk = kem.keygen(chance.randbytes)
        exchanges = [kem.encaps(pk, chance.randbytes) for _ in range(POOL)]
    pool = sk + b"".join(ct for ct, _ in exchanges), [ss for _, ss in exchanges]

    tasks = [_Task("decaps", folder / "decaps", *pool, None)]
    if hash_name := spec.implementation.variant.core_decryption:
        tasks.append(_Task(CORE_DECRYPTION, folder / "core", *pool, hash_name))
    for task in tasks:
        code = replace(spec, kernels=bool(task.hash))
        link_throughput(code, build_harness(code), task.program)
    return [Throughput(run, launcher, task, every) for task in tasks for every in (False, True)]
