"""Parsers take time in proportion to their input, and no file holds up or fails the server."""

import json
import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kembench import processes
from kembench.imports.reading import read_results
from kembench.processes import run_apart
from kembench_core.custom.archives import read_archive
from kembench_core.custom.needs import definitions
from kembench_core.custom.recognition import parse_answers
from kembench_core.custom.uploads import find_uploads
from kembench_core.errors import InputError, KembenchError
from kembench_core.functions.finding import WANTED, find_code
from kembench_core.schemes.sources import SourceTree
from support.other_tools import HISTORY, LIBOQS, PQM4, SUPERCOP, VIVADO
from support.own_code import MANIFEST, plain, tree_of, zipped
from support.stack import are_gone, wait_for

SAMPLES = SUPERCOP.format(version="20260330", counter="amd64-pmc", times="500 +3-2+0")
BENCHES = json.dumps([{"name": "Toy encaps", "value": 2, "unit": "cycles", "extra": "a | b"}])
ANSWERS = "count = 0\nseed = 00\npk = 00\nsk = 00\nct = 00\nss = 00\n"
SOURCES = MANIFEST + 'sources = ["*.c"]\n'


def in_file(name):
    return lambda text: find_uploads(tree_of(plain() | {name: text}), "x")


def imported(text):
    return read_results(text.encode(), None, {})


PARSERS = {
    **dict.fromkeys((PQM4, LIBOQS, VIVADO, HISTORY, SAMPLES, BENCHES), imported),
    ANSWERS: lambda text: parse_answers("a.rsp", text.encode()),
    SOURCES: in_file("impl.toml"),
    plain()["api.h"]: in_file("api.h"),
    '#include "a.h"\nint main(void) { /* a */ }\n': in_file("more.c"),
    "claimed-nist-level: 3\nnistkat-sha256: 00\n": in_file("META.yml"),
    "a.a: b \\\n c\n\t$(AR) rc a.a -DA=1\n": in_file("Makefile"),
    "[variants.a]\nlibrary = 'a.a'": lambda text: read_archive(
        zipped(plain() | {"a.a": "", "impl.toml": text, ".cargo/config.toml": text})
    ),
    "int a(void) { }\n": lambda text: definitions(text.encode()),
    "add_library(a STATIC b.c)\n": in_file("CMakeLists.txt"),
    "#if A\n#define A_PK_LEN 1\nint a_keygen(a, b); int a_enc(a, b, c); int a_dec(a, b, c);": (
        lambda text: find_uploads(tree_of({"a.h": text, "a.c": text}), "x")
    ),
}
FILLERS = [*' \n\t,|-_./:{[(*#"=0a\u0301', ",,,\n", "\r\n", " \n", "a ", "a.", "/*", "1,", "a\n"]


def assert_linear(work, size):
    """Ten times the input may cost 30 times the CPU, where a quadratic parser needs 100."""

    def seconds(count):
        began = time.thread_time()
        with suppress(KembenchError):
            work(count)
        return time.thread_time() - began

    small = seconds(size)
    assert any(seconds(10 * size) < 30 * small + 0.03 for _ in range(3))


@settings(max_examples=250)
@given(st.sampled_from(list(PARSERS)), st.floats(0, 1), st.sampled_from(FILLERS))
@example(PQM4, 0, ",,,\n")
@example("claimed-nist-level: 3\nnistkat-sha256: 00\n", 0, "[")
@example("[variants.a]\nlibrary = 'a.a'", 0.45, "a.")
@example(VIVADO, 1, "\n")
@example("int a(void) { }\n", 0.1, "() a")
@example(BENCHES, 0.19, " ")
def test_ten_times_the_text_takes_about_ten_times_as_long(text, where, filler):
    at = int(where * len(text))
    assert_linear(lambda count: PARSERS[text](text[:at] + count * filler + text[at:]), 2000)


def test_a_long_list_of_sources_is_linear():
    def read(count):
        files = {f"src/{n}.c": "" for n in range(count)}
        manifest = f"{MANIFEST}sources = {json.dumps(list(files))}"
        (upload,) = find_uploads(tree_of(files | {"impl.toml": manifest}), "x")
        assert len(upload.implementation.variant.sources) == count

    read(2000)
    assert_linear(read, 200)


def test_functions_that_cannot_be_called_are_passed_over_in_linear_time():
    def find(count):
        text = "".join(f"double f{n}(double x) {{ return x; }}\n" for n in range(count))
        tree = SourceTree({WANTED: b"", "a.c": f"{text}int g(int x) {{ return x; }}".encode()})
        assert [one.choice for one in find_code(tree, "a")] == ["a.c:g"]

    find(2)
    assert_linear(find, 40)


def test_a_planted_quadratic_parser_is_caught():
    with pytest.raises(AssertionError):
        assert_linear(lambda count: re.search(r"\s*x", count * " "), 1500)


def test_a_file_is_parsed_outside_the_api(stack):
    api, big = stack.service("kembench.api"), PQM4 + ",,,\n" * 1_000_000

    def spent(group):
        return sum(sum(process.cpu_times()[:2]) for process in group)

    stack.admin.post("/imports?dry_run=true", content=PQM4).raise_for_status()
    before = spent([api]), spent(api.children())
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(stack.admin.post, "/imports?dry_run=true", content=big)
        assert stack.admin.get("/health").is_success
        assert len(reply.result().json()["runs"]) == 1
    assert spent([api]) - before[0] < spent(api.children()) - before[1]


def test_a_reader_that_the_host_kills_is_no_fault_of_the_file():
    idle = psutil.Process(run_apart(os.getpid))
    idle.kill()
    wait_for(lambda: are_gone([idle]))
    assert run_apart(os.getpid) not in (idle.pid, os.getpid())

    with pytest.raises(EOFError):  # which the API answers with 500
        run_apart(signal.raise_signal, signal.SIGKILL)


def test_a_reader_that_runs_out_of_time_is_refused(monkeypatch):
    monkeypatch.setattr(processes, "_MOST_SECONDS", 0)
    with pytest.raises(InputError, match="over the limit"):
        run_apart(signal.raise_signal, signal.SIGALRM)


def test_an_export_is_not_much_larger_than_its_table(stack):
    def export(name, **sheet):
        body = {"title": "T", "header": ["a"], "rows": [["1"]] * 4000} | sheet
        return stack.admin.post("/tables/export", params={"format": name}, json=body)

    for name in ("csv", "json", "latex", "markdown"):
        reply = export(name, notes=["n" * 20_000], title="t" * 20_000)
        assert (reply.status_code, len(reply.content) < 300_000) == (200, True)
        assert export(name, header=["h" * 20_000]).status_code == 422


def history(**changes):
    entry = {"commit": {"id": "a"}, "date": 1e12, "benches": json.loads(BENCHES)}
    return json.dumps({"entries": {"s": [entry | changes]}})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (history(date="0001-01-01T00:00:00+05:00"), "in the year 1"),
        (LIBOQS.replace("4432", "3000000000"), "3,000,000,000 iterations"),
        (PQM4.replace("(10 ex", f"({'9' * 5000} ex", 1), "Line 4"),
        (BENCHES.replace(" 2,", " 1e308,"), "or more"),
        (BENCHES.replace(" 2,", " -2,"), "is negative"),
        (BENCHES.replace(" 2,", " true,"), "must be a number"),
        (PQM4.replace("1234000", ""), "nothing in the column 'key generation [cycles] (min)'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_number_that_cannot_be_is_refused_with_the_cause(stack, text, cause):
    reply = stack.admin.post("/imports", content=text)
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('flags = ["-DA=\\u0000"]', "control character"),
        (f'flags = ["-DA={"1" * 200_000}"]', "over the limit of 100,000 bytes"),
    ],
    ids=["nul", "huge"],
)
def test_an_option_that_no_compiler_can_take_is_refused(stack, line, cause):
    reply = stack.admin.post("/uploads", content=zipped(plain() | {"impl.toml": SOURCES + line}))
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text


@pytest.mark.parametrize("target", ["X86", "m4emu"])
def test_a_misspelt_target_is_refused(target):
    with pytest.raises(InputError, match=f"Unknown target '{target}'. Did you mean"):
        in_file("impl.toml")(SOURCES.replace("x86", target))
