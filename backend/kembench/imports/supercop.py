"""SUPERCOP's data file. Only the fastest build of each primitive has times in it."""

import re
from collections import defaultdict

from kembench.imports.records import UNKNOWN_COUNTER, Record, target_of, whole_number
from kembench_core.errors import InputError
from kembench_core.statistics import stats

SIGN = re.compile(r"^[ \t]*+\d{8}[ \t]++\S++[ \t]++\S++[ \t]++\d{8}[ \t]++crypto_", re.MULTILINE)
_OPERATIONS = {"keypair_cycles": "keygen", "enc_cycles": "encaps", "dec_cycles": "decaps"}
_SETUP = {
    "cpuid": "machine",
    "cpucycles_implementation": "counter",
    "cpucycles_persecond": "counter_hertz",
    **{name: name for name in ("publickeybytes", "secretkeybytes", "ciphertextbytes")},
}
_OFFSETS_SINCE = "20260214"
_TICKS = ("amd64cpuinfo", "amd64cpuspeed", "amd64tscfreq", "amd64-tsc", "x86-tsc")
_PMC = ("amd64-pmc", "amd64-perfpmc", "amd64rdpmc", "arm64-pmc", "arm64-perfpmc")
_UNITS = {_TICKS: "tsc_ticks", (*_PMC, "perfevent", "default-perfevent"): "core_cycles"}

_Lines = list[tuple[int, list[str]]]
"""The number and the words of each line of one build."""


def read(text: str, target: str | None) -> list[Record]:
    builds: list[_Lines] = []
    current: dict[tuple[str, ...], _Lines] = {}
    for number, line in enumerate(text.splitlines(), 1):
        words = line.split()
        if len(words) < 8 or words[4] != "crypto_kem" or not SIGN.match(line):
            continue
        key, keyword = tuple(words[:6]), words[6]
        if keyword == "implementation":
            current[key] = []
            builds.append(current[key])
        if key in current:
            current[key].append((number, words))
        elif keyword in _OPERATIONS:
            raise InputError(f"Line {number} has times, but no line above names their code.")
    return [record for record in map(_record, builds) if record.figures]


def _record(lines: _Lines) -> Record:
    version, _, abi, date, _, primitive, _, name, *_ = lines[0][1]
    setup = {"supercop": version, "date": f"{date[:4]}-{date[4:6]}-{date[6:]}"}
    setup["security_goal"] = primitive.partition("/")[2] or "unknown"
    centres, samples = defaultdict(list), defaultdict[str, list[int]](list)
    for number, words in lines:
        keyword, first, *rest = words[6:]
        if keyword in _SETUP:
            setup[_SETUP[keyword]] = first.rstrip("_")
        elif keyword == "compiler":
            command, _, flags = first.replace("_-", " -").partition(" ")
            setup |= {"compiler": " ".join([command, *rest[:1]]).replace("_", " "), "flags": flags}
        elif operation := _OPERATIONS.get(keyword):
            centres[operation].append(centre := whole_number("".join(rest[:1]), number))
            if version < _OFFSETS_SINCE:
                samples[operation] += [whole_number(word, number) for word in rest[1:]]
            elif re.fullmatch(r"([+-]\d{1,18})*", offsets := "".join(rest[1:])):
                samples[operation] += [centre + int(n) for n in re.findall(r"[+-]\d+", offsets)]
            else:
                raise InputError(f"Line {number}: the samples are not signed offsets.")

    counter, has_samples = setup.get("counter", ""), all(samples.values())
    unit = next((u for names, u in _UNITS.items() if counter.startswith(names)), UNKNOWN_COUNTER)
    setup["statistic"] = "median" if has_samples else "median of the lines' centres"
    record = Record(name.removeprefix("crypto_kem/"), target_of(abi), setup)
    for operation, readings in (samples if has_samples else centres).items():
        q1, median, q3 = stats.quartiles(readings)
        spread = {"q1": q1, "q3": q3, "sample_count": len(readings)} if has_samples else {}
        record.add(operation, "cycles", median, unit, **spread)
    return record
