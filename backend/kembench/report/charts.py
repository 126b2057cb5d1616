"""Draws every exported chart, as wide as the text of a Springer page and with its font embedded.

matplotlib takes long to load, so this module is imported only when something is drawn.
"""

import io
import textwrap
import threading
from collections.abc import Iterable
from typing import Final

from matplotlib import rc_context, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure as Canvas
from matplotlib.transforms import Affine2D, ScaledTranslation

from kembench.report.cells import Figure
from kembench.report.plots import Axis, Plot, Point, Series
from kembench.report.table import Table, provenances_of
from kembench_core.errors import InputError

WIDTH, LINE, LETTER = 345.5, 8.4, 4.1
"""Of a Springer page's text, and of a line and a letter in a chart. All lengths are in points."""
_MOST_BARS, _SHORTEST_BAR, _LONGEST_LABEL, _LONGEST_NUMBER = 1000, 22, 38, 24
_INK, _PALE = "#0072b2", "#d9eaf4"
_STYLE = {"font.size": 7, "text.parse_math": False, "pdf.fonttype": 42, "svg.hashsalt": "kembench"}
_STYLE |= {"svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False}
_STYLE |= {"legend.frameon": False}
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_MARKERS = {"square": "s", "triangle": "^", "hexagon": "h", "diamond": "D", "x": "X"}
_DASHES: Final = ("-", "--", ":", "-.")
_MOST_NAMES, _MOST_TICKS = 50, 12
_DRAWING = threading.Lock()  # the style is global


def _wrapped(text: str, letters: float) -> list[str]:
    return textwrap.wrap(text, int(letters), max_lines=3, break_on_hyphens=False) or [""]


def _headings(table: Table) -> tuple[dict[int, str], list[str]]:
    """Name each panel and each row. Where provenances meet, a panel or else a row names its own."""
    panels = {at: table.header[at] for at in table.figure_columns()}
    unmarked = list(panels) if table.provenances()[1:] else []
    for at in list(unmarked):
        if len(origins := provenances_of(row[at] for row in table.rows)) == 1:
            panels[at] += f", {origins[0]}"
            unmarked.remove(at)
    names = (" against ".join(texts[: table.text_columns]) for texts in table.texts())
    marks = (provenances_of(row[at] for at in unmarked) for row in table.rows)
    return panels, [", ".join([name, *own]) for name, own in zip(names, marks, strict=True)]


def bar_chart(table: Table) -> Canvas:
    """Give each column of figures a panel, all on one scale. Only a measured bar is dark.

    Each bar has its number, so there are no axes, which are slow to draw.
    """
    figures = [cell for row in table.rows for cell in row if isinstance(cell, Figure)]
    if not (figures and len(table.rows) * len(table.header) <= _MOST_BARS):
        raise InputError(f"A chart needs figures, and at most {_MOST_BARS:,} cells.")
    if any(abs(end or 0) > 1e100 for one in figures for end in (one.value, one.low, one.high)):
        raise InputError("A figure is too large to draw.")
    (panels, names), parity = _headings(table), table.parity or 0
    labels = [_wrapped(name, _LONGEST_LABEL) for name in names]
    left = LETTER * max(len(line) for label in labels for line in label) + 6
    number = 1.1 * LETTER * min(max(len(cell.text) for cell in figures), _LONGEST_NUMBER) + 8
    across = min(int((WIDTH - left) // (number + _SHORTEST_BAR)), len(panels))
    room = (WIDTH - left) / across
    longest = max(1e-9, parity, *(max(f.value, f.high or 0) for f in figures))
    scale, gap = (room - number) / longest, 4 if len(labels) < 30 else 1
    canvas, boxes, colours, lines = Canvas(), [], [], []
    # Places count from the top left corner, since the height is known only at the end.
    place = Affine2D().scale(1 / 72, -1 / 72) + canvas.dpi_scale_trans
    place += ScaledTranslation(0, 1, canvas.transFigure)  # type: ignore[arg-type]

    def write(x: float, middle: float, texts: list[str], align: str = "left") -> None:
        for at, text in enumerate(texts):
            y = middle + (at - (len(texts) - 1) / 2) * LINE + 2.5
            canvas.text(x, y, text, ha=align, transform=place)

    def bar(x: float, y: float, cell: Figure) -> None:
        ends = (cell.value, min(cell.low or cell.value, cell.value), cell.high or cell.value)
        end, low, high = (x + scale * max(one, 0) for one in ends)
        boxes.append([(x, y - 3), (end, y - 3), (end, y + 3), (x, y + 3)])
        colours.append(_INK if cell.provenance in (None, "measured") else _PALE)
        lines.append([(low, y), (high, y)])
        write(max(end, high, x + scale * parity) + 3, y, [cell.text[:_LONGEST_NUMBER]])

    title = _wrapped(table.caption(), WIDTH / LETTER)
    write(0, (y := len(title) * LINE + 2) / 2, title)
    for first in range(0, len(panels), across):
        starts = {at: left + n * room for n, at in enumerate(list(panels)[first : first + across])}
        heads = {x: _wrapped(panels[at], room / (1.1 * LETTER)) for at, x in starts.items()}
        top = y = y + max(map(len, heads.values())) * LINE + 5
        for x, head in heads.items():
            write(x, top - len(head) * LINE / 2 - 1, head)
        for row, label in zip(table.rows, labels, strict=True):
            half = (len(label) * LINE + gap) / 2
            write(left - 4, y + half, label, "right")
            for at, x in starts.items():
                if isinstance(cell := row[at], Figure):
                    bar(x, y + half, cell)
            y += 2 * half
        lines += [[(x + scale * parity, top), (x + scale * parity, y)] for x in starts.values()]
    canvas.add_artist(PolyCollection(boxes, fc=colours, ec=_INK, lw=0.5, transform=place))
    canvas.add_artist(LineCollection(lines, colors="black", lw=0.4, transform=place))
    canvas.set_size_inches(WIDTH / 72, (y + 1) / 72)
    return canvas


def _boxes(axes: Axes, series: Series, span: float) -> list[Artist]:
    for p in series.points:
        if (letters := int(p.width / span * WIDTH / LETTER) - 1) > 3:
            name = p.label[:letters] + "\N{HORIZONTAL ELLIPSIS}" * bool(p.label[letters:])
            axes.text(p.x, p.y, f" {name}", va="center", size=6)
    xs, ys, widths = ([getattr(p, name) for p in series.points] for name in ("x", "y", "width"))
    return list(axes.barh(ys, widths, 0.94, xs, fc=series.colour, ec="white", lw=0.3))


def _curve(axes: Axes, series: Series) -> list[Artist]:
    points, symbol = series.points, series.symbol or ""
    xs, ys = [p.x for p in points], [p.y for p in points]
    axes.vlines(xs, [p.low or p.y for p in points], [p.high or p.y for p in points], "grey", lw=0.5)
    (line,) = axes.plot(xs, ys, color=series.colour, lw=0.9, ms=0.45 * series.size)
    line.set_linestyle(_DASHES[series.dash % len(_DASHES)] if series.line else "")
    line.set_drawstyle("steps-post" if series.line == "steps" else "default")
    line.set_marker(symbol and _MARKERS.get(symbol.partition("-")[0], "o"))
    line.set_fillstyle("none" if symbol.endswith("open") else "full")
    return [line]


def _axis(axes: Axes, side: str, given: Axis, letters: int) -> None:
    axis, is_log = axes.xaxis if side == "x" else axes.yaxis, given.logarithmic
    title = "\n".join(_wrapped(given.title + ", log scale" * is_log, letters))
    axes.set(**{f"{side}label": title, f"{side}scale": "log" if is_log else "linear"})
    axes.set(**{f"{side}lim": given.span} if given.span else {})
    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)) if is_log else ticker.MaxNLocator(5))
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_formatter(ticker.NullFormatter())
    if given.names:
        places = range(0, len(given.names), -(-len(given.names) // _MOST_TICKS))
        axis.set_ticks(places, [given.names[at][:16] for at in places], rotation=40, ha="right")


def _names(axes: Axes, dots: list[tuple[Point, str]]) -> None:
    """List the dots' names beside the plot, in the order of their heights, each with a line."""
    for at, (dot, colour) in enumerate(sorted(dots, key=lambda one: one[0].y)):
        line = {"arrowstyle": "-", "color": colour, "lw": 0.3, "relpos": (0, 0.5), "shrinkB": 3}
        ends, name = ((dot.x, dot.y), (1.02, (at + 0.5) / len(dots))), _wrapped(dot.label, 34)
        axes.annotate("\n".join(name), *ends, "data", "axes fraction", line, va="center", size=6)


def _plot(plot: Plot) -> Canvas:
    points = [(p, series) for series in plot.series for p in series.points]
    dots = [(p, series.colour) for p, series in points if p.label and series.line != "boxes"]
    rows = max(1.3 * len(dots), 18) if plot.y else 1.4 * len({p.y for p, _ in points})
    height = min((rows + len(plot.series) / 2) * LINE + 45, 540)
    canvas = Canvas((WIDTH / 72, height / 72), layout="constrained")
    axes, legend = canvas.add_subplot(), {}
    span = max((p.x + p.width for p, _ in points), default=1) or 1
    for series in plot.series:
        drawn = _boxes(axes, series, span) if series.line == "boxes" else _curve(axes, series)
        if series.name and series.points:
            legend[drawn[0]] = "\n".join(_wrapped(series.name, 36))
    _axis(axes, "x", plot.x, 60)
    _axis(axes, "y", plot.y or Axis(title=""), 38)
    axes.yaxis.set_visible(bool(plot.y))
    for at, band in enumerate(plot.bands):
        alpha = 0.25 if band.end > band.start else 1
        axes.axvspan(band.start, band.end, color=band.colour, alpha=alpha, lw=0.4)
        place = ((band.start + band.end) / 2, 1.01 + 0.06 * (at % 2))
        axes.text(*place, band.label[:40], ha="center", transform=axes.get_xaxis_transform())
    _names(axes, dots[:_MOST_NAMES])
    if legend:
        columns = 2 if max(map(len, legend.values())) > 22 else 3
        canvas.legend(legend, legend.values(), loc="outside upper center", ncols=columns)
    return canvas


def draw_each(chart: Table | Plot, formats: Iterable[str]) -> list[bytes]:
    """Give a table's bars or a plot in each of these formats: `pdf`, `svg` or `png`."""
    files = []
    with _DRAWING, rc_context(_STYLE):  # type: ignore[arg-type]
        canvas = _plot(chart) if isinstance(chart, Plot) else bar_chart(chart)
        for name in formats:
            canvas.savefig(file := io.BytesIO(), format=name, dpi=400, metadata=_UNDATED.get(name))
            files.append(file.getvalue())
    return files


def draw(chart: Table | Plot, format: str) -> bytes:
    return draw_each(chart, [format])[0]
