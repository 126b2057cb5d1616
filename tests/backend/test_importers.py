"""Other tools' files, as they write them and as Windows and spreadsheets save them."""

import gzip
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kembench.imports.reading import read_results
from kembench_core.errors import InputError
from support.other_tools import HISTORY, LIBOQS, PQM4, SUPERCOP, VIVADO
from support.vectors import VECTORS


def read(text, target=None, **setup):
    return read_results(text.encode() if isinstance(text, str) else text, target, setup)


def figures(run):
    return {(m.operation, m.metric): (m.value, m.unit) for m in run.measurements}


def test_pqm4_keeps_kems_and_takes_the_missing_setup():
    (run,) = read(PQM4, board="L4", statistic="median")
    assert figures(run) == {
        ("keygen", "cycles"): (1234567, "core_cycles"),
        ("keygen", "hashing_share"): (15.9, "percent"),
    }
    assert [run.setup[name] for name in ("board", "clock", "statistic")] == [
        "L4",
        "unknown",
        "mean",
    ]
    assert (run.status, run.toolchain, run.checks) == ("imported", None, [])
    assert run.model_dump(mode="json")["toolchain"] == {"compiler": "unknown", "flags": "unknown"}


def test_a_spreadsheets_csv_gives_the_same():
    german = PQM4.replace(",", ";").replace("15.9", "15,9").replace("1234567", "1.234.567")
    for text in (f"Results;;\n;;;\n{german}", PQM4.replace("1234567", '"1,234,567"').upper()):
        assert read(text) == read(PQM4)
    with pytest.raises(InputError, match=r"Line 4: '1\.23e\+06' .* spreadsheet has rounded"):
        read(PQM4.replace("1234567", "1.23E+06"))


@pytest.mark.parametrize("text", [PQM4, LIBOQS, VIVADO, HISTORY])
def test_windows_and_gzip_change_nothing(text):
    windows = text.replace("\n", "\r\n")
    for data in (
        windows.encode("utf-8-sig"),
        windows.encode("utf-16"),
        gzip.compress(text.encode()),
    ):
        assert read(data) == read(text)


def test_liboqs_cycles_are_never_called_core_cycles():
    assert figures(read(LIBOQS)[0])["keygen", "cycles"] == (20223, "counter_ticks")
    assert figures(read(LIBOQS, "x86")[0])["keygen", "cycles"] == (20223, "tsc_ticks")
    (windows,) = read(f"Target platform:  AMD64-Windows-10.0.20348\n{LIBOQS}")
    assert (windows.target, figures(windows)["keygen", "cycles"][1]) == ("x86", "counter_ticks")
    assert read(LIBOQS.replace("|", ";").replace("6.769", "6,769")) == read(LIBOQS)


@pytest.mark.parametrize(
    ("version", "counter", "times", "unit"),
    [
        ("20250101", "amd64-tsc", "500 503 498 500", "tsc_ticks"),
        *(
            ("20260330", counter, "500 +3-2+0", "core_cycles")
            for counter in ("amd64-pmc", "amd64-perfpmc", "amd64-perfpmcff", "arm64-perfpmc")
        ),
    ],
)
def test_both_encodings_of_supercops_samples(version, counter, times, unit):
    (run,) = read(SUPERCOP.format(version=version, counter=counter, times=times))
    (m,) = run.measurements
    assert (m.operation, m.q1, m.value, m.q3, m.unit) == ("encaps", 498, 500, 503, unit)
    assert "secret-host" not in run.model_dump_json()


def test_fmax_comes_from_the_slack_and_only_with_one_clock():
    (run,) = read(VIVADO)
    assert (figures(run)[None, "fmax"], run.setup["timing_met"]) == ((250, "mhz"), "yes")
    assert "secret-host" not in run.model_dump_json()
    assert (None, "fmax") not in figures(read(VIVADO + "other {0.000 5.000} 10.000 100.000\n")[0])


def test_two_designs_in_one_file_stay_apart():
    other = VIVADO.replace("top", "other").replace("1.000", "3.000")
    found = {run.implementation: figures(run)[None, "fmax"][0] for run in read(VIVADO + other)}
    assert found == {"top/vivado": 250, "other/vivado": 500}


@pytest.mark.parametrize("device", ["7a35tcpg236-1", "7a35t-cpg236\n| Speed File : -1  PRODUCTION"])
def test_a_part_has_one_name(device):
    (run,) = read(VIVADO.replace("xcku5p-ffvb676-2-e", device))
    assert run.setup["device"] == "xc7a35tcpg236-1"


@given(st.permutations(range(7)))
def test_the_order_of_liboqss_columns_changes_nothing(order):
    rows = ([line.split("|")[at] for at in order] for line in LIBOQS.splitlines())
    (run,) = read("\n".join(map("|".join, rows)))
    assert [run] == read(LIBOQS)
    assert figures(run)["keygen", "cycles_deviation"][0] == 9715


def test_a_target_is_read_in_any_spelling_and_a_slip_is_refused():
    for spelling in ("x86_64", "X86-64", " amd64"):
        assert read(LIBOQS, spelling) == read(LIBOQS, "x86")
    with pytest.raises(InputError, match="Did you mean 'm4-board'"):
        read(PQM4, "m4-borad")


def test_only_the_words_of_a_unit_count():
    def figure(unit):
        return figures(read(json.dumps([{"name": "Toy", "value": 7, "unit": unit}]))[0])

    for unit in ("cycles.", " Cycles", "CPU cycles", "cycle/op", "[cycles]"):
        assert figure(unit) == {(None, "cycles"): (7, "counter_ticks")}
    for unit in ("ns.", "ns / iter", "Nanoseconds"):
        assert figure(unit) == {(None, "time"): (7, "nanoseconds")}
    assert figure("cycles/byte") == {(None, "value"): (7, "cycles_per_byte")}


def test_an_extra_may_be_a_number():
    (run,) = read('[{"name": "Toy encaps", "value": 7, "unit": "ns", "extra": 25}]')
    assert figures(run) == {("encaps", "time"): (7, "nanoseconds")}


@pytest.mark.parametrize("code", ["\x1b[1;32m{}\x1b[0m", "\x1b[01m\x1b[K{}\x1b[m\x1b[K"])
def test_a_terminals_colours_change_nothing(code):
    def history(paint):
        bench = {"name": paint("Toy encaps"), "value": 7, "unit": paint("cycles")}
        bench["extra"] = paint("Compiler: gcc 12")
        entry = {"commit": {"id": paint("abc")}, "date": 10**12, "benches": [bench]}
        return json.dumps({"entries": {paint("suite"): [entry]}})

    (run,) = read(history(code.format))
    assert (run.implementation, run.setup["compiler"]) == ("toy/benchmark", "gcc 12")
    assert [run] == read(history(str))
    assert read(LIBOQS.replace("Toy", code.format("Toy"))) == read(LIBOQS)


def test_a_history_keeps_commits_and_drops_addresses():
    (run,) = read(HISTORY)
    assert (figures(run), run.setup["commit"]) == (
        {("encaps", "time"): (2.5, "microseconds")},
        "abc",
    )
    assert "example.org" not in run.model_dump_json()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "It is empty"),
        ("hello", "none of these formats"),
        (b"PK\x03\x04", "Save it as CSV"),
        (HISTORY + "; alert(1)", "not valid JSON"),
        (LIBOQS + LIBOQS.splitlines()[-1].replace("20223", "1"), "two figures"),
        pytest.param(gzip.compress(bytes(33 << 20), 1), "over the limit", id="bomb"),
    ],
)
def test_a_bad_file_names_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@given(
    st.sampled_from([PQM4, LIBOQS, VIVADO, HISTORY]),
    st.integers(0),
    st.integers(0, 40),
    st.text(max_size=4),
)
def test_a_damaged_file_is_read_or_refused(text, at, length, noise):
    at %= len(text)
    with suppress(InputError):
        runs = read(text[:at] + noise + text[at + length :])
        assert {m.provenance for run in runs for m in run.measurements} <= {"imported"}


@pytest.mark.parametrize(
    ("name", "count", "key", "figure"),
    [
        ("pqm4-benchmarks.csv", 16, ("decaps", "stack"), (91372, "bytes")),
        ("liboqs-speed-kem-aarch64.txt", 1, ("keygen", "precise_time"), (62711, "nanoseconds")),
        ("liboqs-speed-kem-x86.txt", 13, ("decaps", "cycles"), (18672, "counter_ticks")),
        ("supercop-kyber768-avx2.txt", 1, ("keygen", "cycles"), (44612, "tsc_ticks")),
        ("vivado-utilization-artix7.rpt", 1, (None, "lut"), (102215, "cells")),
        ("vivado-utilization-ultrascale.rpt", 1, (None, "ff"), (50450, "cells")),
        ("vivado-timing-summary-artix7.rpt", 1, (None, "fmax"), (31.54, "mhz")),
        ("github-action-benchmark-input.json", 1, ("keygen", "cycles"), (39860, "tsc_ticks")),
        ("github-action-benchmark-history.json", 12, ("keygen", "cycles"), (38705, "tsc_ticks")),
    ],
)
def test_a_real_file(name, count, key, figure):
    if not (path := VECTORS.parent / "samples" / name).exists():
        pytest.skip("the shared samples are not beside this checkout")
    runs = read(path.read_bytes())
    assert (len(runs), figures(runs[0])[key]) == (count, figure)
    assert not any(word in run.model_dump_json() for run in runs for word in ("host1", "@"))
