"""Our KEM cores hold nothing of an operation in the very cycle in which they are ready again.

The check `residue` lets a core settle first, and judges only decapsulation. Here every signal and
every word of a RAM must depend on nothing but which operation came last.
"""

import re
import shutil
import struct
import subprocess
from dataclasses import dataclass, replace
from functools import cache

import pytest

from kembench_core.checking.alterations import altered
from kembench_core.checking.drbg import Drbg
from support.builds import CATALOG
from support.designs import build_bench, project_of
from support.marks import slow
from support.vectors import read_records

KEYGEN, ENCAPS, DECAPS = range(3)
CORES = [name for name, one in CATALOG.implementations.items() if one.design and one.kind == "kem"]
MOST_RECOVERY = 99
INTERRUPTED_HASH = re.compile(
    r"(u_sponge\.(hash_q|address_o|after_word|goes_on_q|last_lane_q|out_left_q|resume_q|unused)"
    r"|read_addresses\[0\]|g_memory\[0\]\.u_ram\.read_address_i)$"
)
"""The sponge keeps the instruction that a reset has cut short, which comes from its ROM."""
TRACING = ("--trace", "--trace-max-array", "65536", "--trace-max-width", "65536")


@dataclass(frozen=True)
class Call:
    operation: int
    given: bytes = b""
    random: bytes = b""
    gaps: int = 0
    reset_at: int = 0

    def __str__(self):
        fields = [self.operation, self.gaps, self.reset_at]
        for data in (self.given, self.random):
            fields += [len(data) // 8, *struct.unpack(f"<{len(data) // 8}Q", data)]
        return " ".join(map(str, fields))


@dataclass(frozen=True)
class Answer:
    total: int
    recovery: int
    output: bytes
    state: dict[str, str]


def states(vcd):
    """Give the value of each signal, at each time of a waveform."""
    definitions, *times = vcd.split("\n#")
    scopes, names, values = [], {}, {}
    for first, *rest in filter(None, map(str.split, definitions.splitlines())):
        if first == "$scope":
            scopes.append(rest[1])
        elif first == "$upscope":
            scopes.pop()
        elif first == "$var":
            names[rest[2]] = ".".join([*scopes, rest[3]])
    for changes in times:
        for line in changes.splitlines()[1:]:
            value, code = line.split() if " " in line else (line[0], line[1:])
            values[names[code]] = value
        yield dict(values)


def perform(folder, calls):
    lines = "\n".join(map(str, calls))
    printed = subprocess.check_output(["./simulator", "vcd"], input=lines, text=True, cwd=folder)
    numbers = (map(int, line.split()) for line in printed.splitlines())
    found = states((folder / "vcd").read_text())
    return [
        Answer(total, recovery, struct.pack(f"<{len(words)}Q", *words), state)
        for (total, recovery, *words), state in zip(numbers, found, strict=True)
    ]


def exchange(folder, name, seed):
    """Give the three calls of an exchange."""
    random, sizes = Drbg(seed), CATALOG.implementation(name).parameters.sizes
    keygen = Call(KEYGEN, random=random(64))
    keys = perform(folder, [keygen])[0].output
    encaps = Call(ENCAPS, keys[: sizes.public_key], random(32))
    ct = perform(folder, [encaps])[0].output[: sizes.ciphertext]
    return [keygen, encaps, Call(DECAPS, keys[sizes.public_key :] + ct)]


def residue(calls, answers):
    """Name what differs between the states after calls of the same operation."""
    first, names = {}, set()
    for call, answer in zip(calls, answers, strict=True):
        usual = first.setdefault(None if call.reset_at else call.operation, answer.state)
        names |= {name for name, _ in usual.items() ^ answer.state.items()}
    return sorted(name for name in names if "unnamedblk" not in name)  # the counters of loops


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @cache
    def build(name):
        folder, project = tmp_path_factory.mktemp("core"), project_of(CATALOG, name)
        project.sources.write(folder)
        values = [f"-G{key}={value}" for key, value in project.design.parameters.items()]
        options = ["--prefix", "Vcore", *TRACING, *values, *project.arguments]
        build_bench(folder, "kem_bench.cpp", project.design.top, options)
        return folder

    return build


@pytest.mark.parametrize("name", slow(*CORES))
def test_nothing_is_left_after_any_input_or_pause(built, name):
    folder = built(name)
    usual = [*exchange(folder, name, "one"), *exchange(folder, name, "another")]
    _, encaps, decaps = usual[:3]
    paused = [replace(call, gaps=gaps) for gaps in (10, 50, 90) for call in usual]
    rejected = replace(decaps, given=altered(decaps.given, (8 * len(decaps.given) - 1,)))
    noise = [replace(call, given=Drbg("noise")(len(call.given))) for call in (encaps, decaps)]
    calls = [*usual, *paused, rejected, *noise]  # ML-KEM refuses the last two

    answers = perform(folder, calls)
    assert residue(calls, answers) == []
    outputs = [answer.output for answer in answers]
    assert outputs[:24] == outputs[:6] * 4
    assert outputs[ENCAPS][-32:] == outputs[DECAPS] != outputs[24]
    assert max(answer.recovery for answer in answers) <= MOST_RECOVERY


@pytest.mark.parametrize("name", slow(*CORES))
def test_nothing_is_left_after_a_reset_at_any_time(built, name):
    folder = built(name)
    usual = exchange(folder, name, "one")
    calls, right = [], perform(folder, usual)
    for call, answer in zip(usual, right, strict=True):
        end = answer.total + answer.recovery
        for cycle in (*range(1, end, 101), *range(answer.total - 2, end, 3)):
            calls += [replace(call, reset_at=cycle), call]

    answers = perform(folder, calls)
    assert [one for one in residue(calls, answers) if not INTERRUPTED_HASH.search(one)] == []
    for call, answer in zip(calls[1::2], answers[1::2], strict=True):
        assert answer == right[call.operation]


@pytest.mark.parametrize("name", slow("ctru-768/rtl", "cntr-768/rtl"))
def test_nothing_is_left_of_a_key_that_needed_a_retry(built, name):
    (record,) = read_records(f"{name.partition('/')[0]}.retry.rsp")
    random = Drbg(bytes.fromhex(record["seed"]))
    retried = Call(KEYGEN, random=random(32) + random(32) + random(32))
    calls = [retried, replace(retried, gaps=50), Call(KEYGEN, random=random(64))]

    answers = perform(built(name), calls)
    assert residue(calls, answers) == []
    assert answers[0].output == answers[1].output == bytes.fromhex(record["pk"] + record["sk"])


@pytest.mark.parametrize("operation", [KEYGEN, ENCAPS, DECAPS])
@pytest.mark.parametrize("ram", slow("memory", "inbox", "registers", "outbox"))
def test_one_row_that_is_left_is_found(built, tmp_path, ram, operation):
    name, one_row = "ml-kem-768/rtl", 1 << 13  # in `last` of erase_t
    calls = [exchange(built(name), name, seed)[operation] for seed in ("one", "another")]
    folder = shutil.copytree(built(name), tmp_path / "core")
    program = folder / f"ml-kem/rtl/programs/k3-erase-{ram}.hex"
    words = [int(word, 16) for word in program.read_text().partition("\n")[2].split()]
    words[words[operation + 1] - 2] -= one_row  # the last instruction before the operation's end
    program.write_text(" ".join(f"{word:x}" for word in words))

    answers = [perform(folder, [call])[0] for call in calls]
    assert any(".words[" in signal for signal in residue(calls, answers))
