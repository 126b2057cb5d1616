"""Turns a file of another tool's results into runs, whose figures are all marked as imported."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable

from pydantic import ValidationError

from kembench.imports import action_benchmark, liboqs, pqm4, supercop, vivado
from kembench.imports.records import Record, given_target, normalised
from kembench_core.errors import InputError, describe_faults
from kembench_core.vocabulary.facts import Facts
from kembench_core.vocabulary.results import Run

MAX_FILE_BYTES = 32 << 20
MAX_RUNS = 2000

_FORMATS = {
    "github-action-benchmark": action_benchmark,
    "Vivado": vivado,
    "liboqs speed_kem": liboqs,
    "SUPERCOP": supercop,
    "pqm4": pqm4,
}
"""Each has the `SIGN` by which its files are known, and a function that `read`s them."""
_EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")


def parse_setup(pairs: Iterable[str]) -> dict[str, str]:
    setup = {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        if not re.fullmatch(r"[a-z0-9_]{1,64}", name := name.strip().lower()) or not value.strip():
            raise InputError(f"{pair[:80]!r} is not a setup field, such as board=NUCLEO-L4R5ZI.")
        setup[name] = value.strip()
    return setup


def read_results(data: bytes, target: str | None, given: dict[str, str]) -> list[Run]:
    """`target` and the `given` setup fill in only what the file does not say."""
    text = _text_of(data)
    name = next((name for name, form in _FORMATS.items() if form.SIGN.search(text)), None)
    if name is None:
        raise InputError(f"It is in none of these formats: {', '.join(_FORMATS)}.")
    try:
        records = _FORMATS[name].read(text, target and given_target(target))
        if not records:
            raise InputError(f"It is in the format of {name}, but no KEM in it has figures.")
        if len(records) > MAX_RUNS:
            raise InputError(f"It has {len(records):,} runs, over the limit of {MAX_RUNS:,}.")
        return [_run(position, record, name, given) for position, record in enumerate(records)]
    except ValidationError as error:
        raise InputError(describe_faults(error.errors())) from None
    except csv.Error as error:
        raise InputError(f"It is not valid CSV: {error}.") from None


def _text_of(data: bytes) -> str:
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FILE_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"It is a damaged gzip file: {error}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(
            f"It is over the limit of {MAX_FILE_BYTES >> 20} MiB. From SUPERCOP's data, keep only "
            "the lines with crypto_kem."
        )
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("It is a workbook or a zip file. Save it as CSV, or unpack it.")
    text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "replace").read()
    if not text.strip():
        raise InputError("It is empty.")
    return normalised(text)


def _clean(text: str, length: int = 400) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text[:length])
    return _EMAIL.sub("(address dropped)", printable)[:length]


def _run(position: int, record: Record, source: str, given: dict[str, str]) -> Run:
    known = {name: value for name, value in record.setup.items() if value != "unknown"}
    setup = record.setup | given | known | {"imported_from": source}
    setup = {name: _clean(value) for name, value in sorted(setup.items())}
    implementation = _clean(record.implementation, 200)
    return Run(
        position=position,
        implementation=implementation,
        target=record.target,
        toolchain=None,
        status="imported",
        setup=setup,
        facts=Facts.of_others(implementation, record.target, setup),
        measurements=list(record.figures.values()),
    )
