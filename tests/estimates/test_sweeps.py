"""Sweeps, and the command that prints them."""

import csv
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kembench_core.errors import InputError
from kembench_core.estimates.sweep import Sweep, parse_changes, run_sweep
from support.stack import kembench, lines_on_screen


def swept(name, changes, **limits):
    return run_sweep(Sweep(set=name, changes=changes.split(), **limits))


@given(st.dictionaries(st.sampled_from("kqn"), st.lists(st.integers(0, 9999), min_size=1)))
def test_values_are_read_as_they_are_written(values):
    written = [f"{name} = {', '.join(map(str, some))}" for name, some in values.items()]
    assert parse_changes(written) == {n: list(dict.fromkeys(some)) for n, some in values.items()}


@given(st.text("kdu=,.-019 ²", max_size=12))
def test_any_text_gives_sets_or_a_message(text):
    try:
        assert Sweep(set="ml-kem-768", changes=[text]).candidates()[0]
    except InputError as error:
        assert str(error).endswith((".", "?"))


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("ml-kem-768", "q=3330", "not prime"),
        ("ml-kem-768", "q=3331", "has no NTT"),
        ("ml-kem-768", "du=13", "keeps more bits than the 12"),
        ("ml-kem-768", "k=0", "k must be from 1 to 8"),
        ("ml-kem-768", "eta=3", "Unknown parameter 'eta'. Did you mean"),
        ("ml-kem-768", "k=2 k=3", "given twice"),
        ("ml-kem-768", "k=two", "whole numbers"),
        ("ml-kem-768", "k=4..2", "must rise"),
        ("ml-kem-768", "k=1..8 eta1=1..16 du=1..12", "has 1,536 sets. The limit"),
        ("ctru-768", "eta=1..16 q2=256,512,1024", "has 48 sets. The limit for ctru-768 is 32"),
        ("ctru-768", "q2=1000", "not a power of two"),
        ("ctru-768", "n=640", "is reducible"),
        ("ctru-768", "n=700", "no multiple of 16"),
        ("saber", "mu=7", "is odd"),
        ("saber", "ep=13", "only noise"),
        ("saber", "et=10", "et must be below ep"),
        ("akcn-mlwe-768", "q=7937", "1 modulo 512"),
        ("ntruhrss701", "", "has no estimator"),
        ("ctru768", "", "Did you mean 'ctru-768'"),
    ],
)
def test_a_refusal_names_its_cause(name, changes, cause):
    with pytest.raises(InputError, match=cause):
        swept(name, changes)


def test_the_front_has_the_sets_that_nothing_beats():
    found = swept("ml-kem-768", "eta2=1,2 du=10,11").estimates
    # A narrower eta2 fails less often. It costs no security while rounding makes up for it.
    assert [(one.name, one.classical_bits, one.pareto) for one in found] == [
        ("ml-kem-768 with eta2=1", 182, True),
        ("ml-kem-768 with eta2=1 du=11", 181, True),
        ("ml-kem-768", 182, False),
        ("ml-kem-768 with du=11", 182, True),
    ]
    assert [one.level for one in found] == [0, 0, 3, 0]


@pytest.mark.parametrize(
    ("limit", "ranks", "why"),
    [
        ({"max_failure_log2": -128}, [2, 3], "Its failure rate is 2^-12"),
        ({"min_bits": 182}, [3, 4], "It has 11"),
        ({"max_bandwidth": 2272}, [2, 3], "Its bandwidth is 2,976 bytes"),
    ],
)
def test_limits_leave_sets_out_and_say_why(limit, ranks, why):
    result = swept("ml-kem-768", "k=0,2..4", **limit)
    assert [one.parameters["k"] for one in result.estimates] == ranks
    no_scheme, beyond = result.left_out
    assert (no_scheme.why, beyond.why[: len(why)]) == ("k must be from 1 to 8.", why)


def test_the_command_prints_json_and_tables(tmp_path):
    changes = ("estimate", "kyber768", "--with=k=2", "--with=eta1=3,9", "--max-failure=2^-128")
    (one,) = json.loads(kembench(*changes, "--json").stdout)["estimates"]
    assert one["parameters"] == {"k": 2, "q": 3329, "eta1": 3, "eta2": 2, "du": 10, "dv": 4}
    assert (one["standard"], one["sizes"]["ciphertext"], one["block_size"]) == (
        "kyber512",
        768,
        406,
    )
    brief = kembench(*changes, "--csv", tmp_path / "a.csv", "--latex", tmp_path / "a.tex").stdout
    assert re.search(r"^kyber512 +119 / 108 +2\^-139 +800 +768 +1,632$", brief, re.M), brief
    assert lines_on_screen(brief) <= 15
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (row["Set"], row["ct"]) == ("kyber512", "768")
    assert "kyber512 & 2 & 3329" in (tmp_path / "a.tex").read_text()
    printed = kembench(*changes, "-v").stdout
    for text in ("2^-139", "2^-138.8", "Left out: kyber768 with k=2 eta1=9", "lattice-estimator"):
        assert text in printed
    refused = kembench("estimate", "saber", "--max-failure=0.001")
    assert (refused.returncode, "such as 2^-128" in refused.stderr) == (2, True)
