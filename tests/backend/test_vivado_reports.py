"""Which of Vivado's reports belong together, and those whose figures would mislead."""

import pytest

from kembench.imports import vivado
from kembench_core.errors import InputError


def header(device, state, speed="-2"):
    stated = f"| Design State : {state}\n" if state else ""
    tool = "| Tool Version : Vivado v.2023.1\n| Design : kem\n"
    return f"{tool}| Device : {device}\n| Speed File : {speed}\n{stated}"


def area(luts, state, more=""):
    table = f"| Site Type | Used | Available |\n| CLB LUTs* | {luts} | 5000 |\n"
    return f"{header('xcku5p-ffvb676-2-e', state)}1. CLB Logic\n{table}{more}"


def timing(slack, state, net="estimated"):
    head = header("xcku5p-ffvb676", state, "-2  PRODUCTION 1.29")
    summary = f"WNS(ns) TNS(ns)\n{slack} 0.000\nclk {{0.000 2.500}} 5.000 200.000\n"
    return f"{head}{summary}  net (fo=3, {net})  0.1\n"


def read(*reports):
    records = vivado.read("".join(reports), None)
    assert {record.setup["device"].removesuffix("-e") for record in records} == {"xcku5p-ffvb676-2"}
    return [
        (
            one.setup["design_state"],
            *(m.value for m in one.figures.values() if m.metric in ("lut", "fmax")),
        )
        for one in records
    ]


def test_the_furthest_state_counts_in_any_order():
    early = area(1200, "Synthesized"), timing(3, "Synthesized")
    late = timing(1, "Routed"), area(1000, "Routed")
    assert read(*early, *late) == read(*late, *early) == [("routed", 1000, 250)]
    assert read(*late, area(900, "Routed")) == [("routed", 900, 250)]


def test_the_area_of_one_state_never_gets_the_timing_of_another():
    apart = [("synthesized", 1200), ("routed", 250)]
    assert read(area(1200, "Synthesized"), timing(1, "Routed")) == apart
    assert read(area(1200, "Synthesized"), timing(1, None, "routed")) == apart
    assert read(area(1000, "Routed"), timing(1, None, "routed")) == [("routed", 1000, 250)]
    assert read(area(1000, "Routed"), timing(1, None)) == [("unknown", 250), ("routed", 1000)]


def test_black_boxes_are_refused_and_netlists_are_not():
    table = "| Ref Name | Used |\n| keccak | 2 |\n"
    with pytest.raises(InputError, match="area of the black boxes keccak"):
        read(area(300, "Synthesized", f"9. Black Boxes\n{table}"))
    listed = f"9. Black Boxes\n| Ref Name | Used |\n10. Instantiated Netlists\n{table}"
    assert read(area(300, "Routed", listed)) == [("routed", 300)]


def test_a_design_that_does_not_fit_says_so():
    fits, too_large = (vivado.read(area(luts, "Synthesized"), None)[0] for luts in (5000, 5001))
    assert "caveat" not in fits.setup
    assert too_large.setup["caveat"] == "It does not fit the device: it needs 5,001 LUT of 5,000."
