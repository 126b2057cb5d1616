"""How figures and refusals are written."""

import io

import pytest
from pydantic import TypeAdapter, ValidationError
from rich.console import Console

from kembench.report.cells import CHANGE, NUMBER, RATIO, estimate, figure_of
from kembench.report.figures import metric_tables
from kembench.report.labels import labelled
from kembench.report.notes import range_notes
from kembench.report.table import Table
from kembench.sdk.display import print_tables
from kembench_core.errors import describe_faults
from kembench_core.jobs.plan import JobSpec, Tag
from kembench_core.vocabulary.manifest import KernelName
from kembench_core.vocabulary.results import Label, Measurement, Run
from kembench_core.vocabulary.subjects import OPERATIONS


@pytest.mark.parametrize(
    ("value", "form", "ends", "text"),
    [
        (41237, NUMBER, (41113, 41361), "41,240 (41,110-41,370)"),
        (41237, NUMBER, (40613, 41861), "41,200 (40,600-41,900)"),
        (41237, NUMBER, (41230, 41244), "41,237 (41,230-41,244)"),
        (41237, NUMBER, (41237, 41237), "41,237 (41,237-41,237)"),
        (412.37, NUMBER, (411.13, 413.61), "412.4 (411.1-413.7)"),
        (1.6342, RATIO, (1.6301, 1.6383), "1.634x (1.630-1.638)"),
        (1.6342, RATIO, (1.581, 1.687), "1.63x (1.58-1.69)"),
        (0.163, RATIO, (0.01, 9), "0.16x (0.01-9.00)"),
        (10.04, CHANGE, (9.43, 10.65), "+10.0% (+9.4 to +10.7)"),
    ],
)
def test_a_figure_has_the_digits_that_its_interval_supports(value, form, ends, text):
    shown = estimate(value, form, ends)
    assert (str(shown), shown.value, shown.low, shown.high) == (text, value, *ends)


def test_quartiles_take_no_digits_away():
    fields = {"operation": "keygen", "metric": "cycles", "unit": "cycles", "provenance": "modelled"}
    figure = figure_of(Measurement(**fields, value=41237, q1=40001, q3=43001))
    assert str(figure) == "41,237 (40,001-43,001)"


@pytest.mark.parametrize(
    ("metric", "text", "note"),
    [
        ("throughput", "30 (10-50)", "Median (range) of 5 runs."),
        ("sustained_cycles", "30 (20-40)", "Median (lower to upper quartile)."),
    ],
)
def test_a_note_names_the_range_that_is_shown(metric, text, note):
    fields = {"operation": "decaps", "metric": metric, "unit": "any", "provenance": "measured"}
    m = Measurement(**fields, minimum=10, q1=20, value=30, q3=40, maximum=50, sample_count=5)
    assert (str(figure_of(m)), *range_notes([m])) == (text, note)


def test_a_terminal_repeats_a_legend_after_another_and_a_warning_never():
    fields = {"operation": "decaps", "metric": "cycles", "unit": "any", "provenance": "measured"}
    ranges = ({"q1": 1, "q3": 3}, {"low": 1, "high": 3})
    quartiles, interval = range_notes(Measurement(**fields, value=2, **ends) for ends in ranges)
    notes = [[quartiles, "Broken."], [quartiles], [interval], [quartiles, "Broken."]]
    console = Console(file=io.StringIO())
    print_tables((Table("Title", [], [], notes=each) for each in notes), to=console)
    lines = [line for line in console.file.getvalue().splitlines() if line.endswith(".")]
    assert lines == [quartiles, "Broken.", interval, quartiles]


@pytest.mark.parametrize(
    ("other", "words"),
    [("total_cycles", "without transfers"), ("cycles_l4r5zi", "of an STM32F407")],
)
def test_a_table_of_cycles_says_which_of_two_times_it_has(other, words):
    figures = [
        Measurement(operation=operation, metric=name, value=9, unit="cycles", provenance="modelled")
        for name in ("cycles", other)
        for operation in OPERATIONS
    ]
    known = {"position": 0, "implementation": "a/b", "target": "any", "toolchain": None}
    first, _ = metric_tables(labelled([Run(**known, status="passed", measurements=figures)]))
    assert first.title == f"Time on any, in cycles {words} (modelled)"


@pytest.mark.parametrize(
    ("kind", "value", "words"),
    [
        (
            Label,
            "X 86",
            "'X 86' is not allowed. It takes only lower-case letters, digits, '_', '-'",
        ),
        (Label, "x" * 65, "Its length is at most 64."),
        (KernelName, "9a", "at its start only lower-case letters. Its length is at most 64."),
        (Tag, "a\nb", "other than line breaks"),
        (JobSpec, {"implementations": ["a"], "flags": ["-I/"]}, "flags (entry 1): The flag '-I/'"),
    ],
)
def test_a_refusal_is_in_a_users_words(kind, value, words):
    with pytest.raises(ValidationError) as refusal:
        TypeAdapter(kind).validate_python(value)
    assert words in describe_faults(refusal.value.errors())
