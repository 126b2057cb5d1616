"""The cells of a table: figures as a reader sees them, and words with their links."""

import math
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field

from kembench.analysis.times import Operations, total
from kembench_core.vocabulary.results import Measurement, Model, Number, Provenance, Run

TIMES, DASH = "\N{MULTIPLICATION SIGN}", "\N{EN DASH}"
_DEEPEST = 40


class Figure(Model, from_attributes=False):  # with it, validating a table's cells is slow
    value: Number
    text: str = Field(description="The value as a reader sees it.")
    low: Number | None = None
    high: Number | None = None
    range: str | None = Field(None, description="`low` and `high` as a reader sees them.")
    unit: str | None = None
    provenance: Provenance | None = None
    remark: str | None = None
    bar: float | None = Field(None, description="A share from 0 to 1, to draw under the number.")

    def __str__(self) -> str:
        text = self.text + (f" ({self.range})" if self.range else "")
        return text.replace(TIMES, "x").replace(DASH, "-")


class Words(Model, from_attributes=False):
    text: str
    kind: Literal["plain", "status", "time", "code", "lines"] = "plain"
    link: str | None = None
    scheme: str | None = Field(None, description="The parameter set, which picks a colour.")
    detail: str | None = Field(None, description="More words, for which only a page has room.")
    indent: Annotated[int, AfterValidator(lambda depth: min(depth, _DEEPEST))] = 0


Cell = Figure | Words | str | None


class Form(NamedTuple):
    """How a number is written."""

    spec: str
    suffix: str = ""


NUMBER, DIFFERENCE = Form(","), Form("+,")
RATIO, ROUGH_RATIO = Form(".3f", TIMES), Form(".2f", TIMES)
SHARE, CHANGE = Form(".1f", "%"), Form("+.2f", "%")
Ends = tuple[float | None, float | None]


def figure(value: float, form: Form = NUMBER, ends: Ends = (None, None), **fields: Any) -> Figure:
    made = Figure(value=value, text="", low=ends[0], high=ends[1], **fields)
    made.text = format(made.value, form.spec) + form.suffix
    if made.low is not None and made.high is not None:
        separator = " to " if form.spec.startswith("+") else DASH
        made.range = separator.join(format(end, form.spec) for end in (made.low, made.high))
    return made


def estimate(value: float, form: Form, ends: Ends, **fields: object) -> Figure:
    """Make a figure whose text has only the digits that its interval supports.

    The margin keeps one digit, or two if it starts with 1 or 2, and the ends are rounded outwards.
    """
    made = figure(value, form, ends, **fields)
    low, high = made.low, made.high
    if low is None or high is None or not 1e-9 < high - low < 1e18:
        return made
    places = -math.floor(math.log10((high - low) / 2 / 3))
    if value:  # however wide the interval is, two digits stay
        places = max(places, 1 - math.floor(math.log10(abs(value))))
    written = [format(number, form.spec) for number in (made.value, low, high)]
    if places >= max(len(text.partition(".")[2]) for text in written):
        return made
    scale, sign = 10.0**places, "+" * form.spec.startswith("+")
    outwards = math.floor(round(low * scale, 6)) / scale, math.ceil(round(high * scale, 6)) / scale
    shorter = Form(f"{sign},.{max(places, 0)}f", form.suffix)
    rounded = figure(round(value, places), shorter, outwards)
    return made.model_copy(update={"text": rounded.text, "range": rounded.range})


def share(part: float, whole: float) -> Figure:
    return figure(100 * part / whole, SHARE, bar=min(part / whole, 1))


def count(value: float | None) -> Figure | None:
    return None if value is None else figure(value)


def figure_of(m: Measurement | None, **fields: object) -> Figure | None:
    """Show a measurement with its confidence interval, its quartiles, or a rate's extremes."""
    if m is None:
        return None
    fields = {"unit": m.unit, "provenance": m.provenance, **fields}
    if m.low is None:
        ends = (m.minimum, m.maximum) if "throughput" in m.metric else (m.q1, m.q3)
        return figure(m.value, NUMBER, ends, **fields)
    return estimate(m.value, NUMBER, (m.low, m.high), **fields)


def time_of(run: Run, operations: Operations, metric: str, **fields: Any) -> Figure | None:
    """Show the total time of some operations. Its interval sets its digits, and is not written."""
    time = figure_of(total(run, operations, metric), **fields)
    return time and time.model_copy(update={"range": None})


def remarks(*parts: object, separator: str = ", ") -> str | None:
    """Join those of some conditional phrases that apply."""
    return separator.join(map(str, filter(None, parts))) or None


def status(text: str | None) -> Words | None:
    return Words(text=text, kind="status") if text else None
