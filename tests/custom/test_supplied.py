"""The functions that we supply, against hashlib and OpenSSL."""

import ctypes
import hashlib
import random
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from kembench_worker.build import supplied
from kembench_worker.build.spec import SUPPLIED_HEADERS, X86
from support.builds import STRICT

PROBE = Path(__file__).with_name("supplied_probe.c")


def aes(key, mode, data):
    return Cipher(algorithms.AES(key), mode).encryptor().update(data)


def expected(message):
    padded, stream, parts = message.ljust(112, b"\0"), bytes(len(message)), []
    for xof, rate in ((hashlib.shake_128, 168), (hashlib.shake_256, 136)):
        parts += [xof(message).digest(length) for length in (300, 2 * rate, 300)]
    names = ("sha3_256", "sha3_384", "sha3_512", "sha224", "sha256", "sha384", "sha512")
    parts += [hashlib.new(name, message).digest() for name in names]
    for key in (padded[:16], padded[:24], padded[:32]):
        parts += [aes(key, modes.ECB(), padded[32:112])]
        parts += [aes(key, modes.CTR(padded[32:44] + bytes(4)), stream)]
    parts += [aes(padded[:32], modes.CTR(padded[32:40] + (1000 << 32).to_bytes(8)), stream)]
    x, y = (int.from_bytes([byte, 0], signed=True) for byte in padded[:2])
    numbers = (-(x < y), int(x % 65536 < y % 65536), -(x < 0), int(x == y), min(x, y))
    shift = padded[1] % 16
    numbers += (x >> shift & 1, (padded[0] << shift) % 65536, x >> shift)
    return b"".join(parts) + " ".join(map(str, numbers)).encode()


@pytest.mark.parametrize("command", ["gcc -Os", "clang -O1"])
def test_every_function_at_every_block_boundary(command, tmp_path):
    supplied.supplied_sources().write(tmp_path)
    files = supplied.files_to_compile(PROBE.read_text().split(), X86)
    options = supplied.options(X86)
    link = ["-ffunction-sections", "-Wl,--gc-sections", "-o", "probe"]
    subprocess.run(
        [*command.split(), *STRICT.split(), *options, PROBE, *files, *link],
        cwd=tmp_path,
        check=True,
    )
    for length in (0, 1, 55, 56, 63, 64, 71, 72, 104, 111, 112, 128, 135, 136, 167, 168, 169, 500):
        message = random.Random(length).randbytes(length)
        assert subprocess.check_output(tmp_path / "probe", input=message) == expected(message)


def test_sorting_at_every_length_and_with_both_signs(tmp_path):
    supplied.supplied_sources().write(tmp_path)
    command = ["gcc", "-O2", "-shared", "-fPIC", *STRICT.split(), f"-I{SUPPLIED_HEADERS}"]
    subprocess.run([*command, f"{supplied.FOLDER}/sort.c", "-osort.so"], cwd=tmp_path, check=True)
    sort, chance = ctypes.CDLL(str(tmp_path / "sort.so")).kembench_sort, random.Random(1)
    for count in (*range(70), 761):
        for kind, bias in ((ctypes.c_uint32, 0), (ctypes.c_int32, 1 << 31)):
            values = (chance.choice((0, -1, 1 << 31, chance.getrandbits(32))) for _ in range(count))
            ordered = sorted(words := (kind * count)(*values))
            sort(words, ctypes.c_longlong(count), ctypes.c_uint32(bias))
            assert list(words) == ordered
