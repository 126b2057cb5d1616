import hashlib
import itertools
import random
import struct

import pytest

from support.builds import CATALOG, needs_cpu, running_kernels

MOST = 700
KINDS = ("sha3_256", "sha3_512", "shake_128", "shake_256")
OTHER_VENDOR = ("common/keccak/avx512.inc", "jne 2f", "je 2f")


@pytest.mark.parametrize(
    ("variant", "change"),
    [("ref", None), ("avx2", None), ("avx512", None), ("avx512", OTHER_VENDOR), ("m4", None)],
)
def test_the_sponge_and_its_paired_agree_with_hashlib(variant, change):
    name = f"ctru-512/{variant}"
    needs_cpu(CATALOG.implementation(name))  # assembly cannot be emulated
    chance = random.Random(1)
    with running_kernels(name, "hash_probe.c", fault=change) as harness:
        for length in range(MOST):
            for kind, algorithm in enumerate(KINDS):
                message = chance.randbytes(MOST)
                hashed = hashlib.new(algorithm, message[:length])
                expected = hashed.digest(chance.randint(1, MOST)) if kind > 1 else hashed.digest()
                beside = chance.randint(5, MOST)
                first_in, first_out = chance.randint(0, length), chance.randint(0, len(expected))
                header = struct.pack(
                    "<6H", kind, length, first_in, len(expected), first_out, beside
                )

                output = harness.run("sponge", header + message)

                assert output[: len(expected)] == expected
                assert output[MOST:] == hashlib.sha3_512(message[:beside]).digest()


@pytest.mark.parametrize(
    ("variant", "change"), [("avx2", None), ("avx512", None), ("avx512", OTHER_VENDOR)]
)
def test_hashes_side_by_side_agree_with_hashlib(variant, change):
    chance, room = random.Random(2), 720
    lengths = [8 * words + tail for words in range(88) for tail in range(3)]
    with running_kernels(f"ml-kem-512/{variant}", "group_probe.c", "gcc -Og", change) as harness:
        for length, (kind, algorithm) in itertools.product(lengths, enumerate(KINDS)):
            count, data = chance.randint(1, 11), chance.randbytes(room + 12)
            asked = [8 * chance.randint(1, room // 8)] if kind > 1 else []
            expected = [
                hashlib.new(algorithm, data[i : i + length]).digest(*asked) for i in range(count)
            ]
            header = struct.pack("<4H", kind, count, length, len(expected[0]))

            output = harness.run("group", header + data)

            assert [output[room * i :][: len(one)] for i, one in enumerate(expected)] == expected
