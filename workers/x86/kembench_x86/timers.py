"""What one block of timing does, for a KEM and for its kernels."""

import math
import random
from collections.abc import Iterable

from kembench_core.kernels import random_input
from kembench_core.manifest import Sizes
from kembench_worker.kem_harness import KemHarness
from kembench_worker.kernel_harness import KernelHarness
from kembench_worker.protocol import Block, Conversation
from kembench_x86.permutations import Permutation
from kembench_x86.timing import Timer

KERNEL_READINGS = 8
READING_LENGTH = 40_000
"""Kernels repeat for about this many cycles, so that the counter adds well under 1%."""


def kem_timer(sizes: Sizes, permutations: list[Permutation]) -> Timer:
    def time_block(conversation: Conversation, seed: int) -> Block:
        harness = KemHarness(conversation, sizes)
        block = harness.time_block(seed)
        for permutation in permutations:
            block.operations[permutation.key] = harness.time_permutation(permutation.function)
        return block

    return time_block


def kernel_timer(calibration: KernelHarness, names: Iterable[str]) -> Timer:
    lengths = {name: calibration.input_bytes(name) for name in names}

    def repeats_for(name: str) -> int:
        cycles = min(calibration.time(name, random_input(0, lengths[name]), KERNEL_READINGS, 16))
        return math.ceil(READING_LENGTH / cycles)

    repeats = {name: repeats_for(name) for name in lengths}

    def time_block(conversation: Conversation, seed: int) -> Block:
        harness = KernelHarness(conversation)
        readings = {
            name: harness.time(
                name, random_input(seed, lengths[name]), KERNEL_READINGS, repeats[name]
            )
            for name in random.Random(seed).sample(list(lengths), len(lengths))
        }
        return Block({name: readings[name] for name in lengths})

    return time_block
