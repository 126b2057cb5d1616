"""github-action-benchmark's input, and its history in data.js, which is parsed and never run."""

import json
import re
from datetime import UTC, datetime
from typing import Annotated

import pydantic
from pydantic import AfterValidator, AliasPath, BaseModel, BeforeValidator, Field, TypeAdapter

from kembench.imports import liboqs
from kembench.imports.records import UNKNOWN_COUNTER, Record, normalised
from kembench_core.errors import InputError, describe_faults

SIGN = re.compile(r"\A\s*+(?:window\.BENCHMARK_DATA\s*+=\s*+)?(?=[\[{]\s*+[\]{\"])")
_OPERATIONS = {"keygen": "keygen", "keypair": "keygen", "encaps": "encaps", "decaps": "decaps"}
_NAME = re.compile(rf"(.*[^\s/:_-])[\s/:_-]++({'|'.join(_OPERATIONS)})", re.IGNORECASE)
_PER_CALL = re.compile(r"_per_(iter|iteration|op|operation|call)$")
_CYCLES = re.compile(r"((cpu|clock|core)_?)?cycles?|cyc|cc|ticks")
_TIMES = {
    spelling: f"{prefix}seconds"
    for letter, prefix in {"n": "nano", "u": "micro", "m": "milli", "": ""}.items()
    for spelling in (f"{letter}s", f"{letter}sec", f"{prefix}second", f"{prefix}seconds")
}


def _no_truth_value(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


_Text = Annotated[str, AfterValidator(normalised)]
"""JSON's escapes hide characters from the cleaning of the whole file."""


class _Bench(BaseModel):
    name: _Text = Field(min_length=1)
    value: Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_no_truth_value)]
    unit: _Text
    extra: _Text | float | None = None


class _Entry(BaseModel):
    commit: _Text = Field(validation_alias=AliasPath("commit", "id"))  # and not its people
    date: datetime
    benches: list[_Bench]


class _History(BaseModel):
    entries: dict[_Text, list[_Entry]]


def read(text: str, target: str | None) -> list[Record]:
    try:
        document = json.loads(SIGN.sub("", text).rstrip().removesuffix(";"))
        if isinstance(document, list):
            return _records(TypeAdapter(list[_Bench]).validate_python(document), {}, target)
        history = _History.model_validate(document)
    except pydantic.ValidationError as error:
        faults = describe_faults(error.errors())
        raise InputError(f"This JSON is not from github-action-benchmark: {faults}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not valid JSON: {error}") from None
    records = []
    for suite, entries in sorted(history.entries.items()):
        for entry in entries:
            if not 1970 <= (year := entry.date.year) < 9999:
                raise InputError(f"Commit {entry.commit[:40]} has a date in the year {year}.")
            date = entry.date.astimezone(UTC).isoformat(timespec="seconds")
            setup = {"suite": suite, "commit": entry.commit, "date": date}
            records += _records(entry.benches, setup, target)
    return records


def _metric_and_unit(written: str, counter: str) -> tuple[str, str]:
    """Only the words of a unit count, and not its case or its punctuation."""
    text = written.casefold().replace("\u03bc", "u").replace("/", " per ").replace("%", "percent")
    unit = _PER_CALL.sub("", "_".join(re.findall(r"[a-z0-9]+", text)))
    if _CYCLES.fullmatch(unit):
        return "cycles", counter
    return ("time", _TIMES[unit]) if unit in _TIMES else ("value", unit[:64] or "unknown")


def _records(benches: list[_Bench], setup: dict[str, str], target: str | None) -> list[Record]:
    records: dict[str, Record] = {}
    for bench in benches:
        named = _NAME.fullmatch(bench.name.strip())
        subject = named[1] if named else bench.name.strip()
        settings = liboqs.settings_in(str(bench.extra or "").split("|"))
        from_liboqs = "liboqs" in settings
        place = liboqs.target_in(settings, target)
        name = f"{subject.lower()}/{'liboqs' if from_liboqs else 'benchmark'}"
        known = {"compiler": "unknown", "statistic": "mean" if from_liboqs else "unknown"}
        record = records.setdefault(name, Record(name, place, known | settings | setup))
        counter = liboqs.cycle_unit(place, settings.get("system", ""))
        metric, unit = _metric_and_unit(bench.unit, counter if from_liboqs else UNKNOWN_COUNTER)
        record.add(_OPERATIONS[named[2].lower()] if named else None, metric, bench.value, unit)
    return list(records.values())
