"""Every exported chart stays within a Springer page, and no words of a bar chart meet."""

import random
from itertools import combinations

import pytest
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg

from kembench.report.cells import figure
from kembench.report.charts import bar_chart, draw
from kembench.report.plots import Plot
from kembench.report.table import Table

NAMES = (
    "ctru-768/m4",
    "ml-kem-1024/m4fspeed (STM32F4DISCOVERY)",
    "custom/$a_b$ (clang -O2 -march=native)",
)
TITLE = "Speed-up on m4-emu, against ml-kem-768/m4fspeed (NUCLEO-L4R5ZI), in core cycles"


def faults(table):
    with rc_context({"font.size": 7, "text.parse_math": False}):
        canvas = bar_chart(table)
        renderer = FigureCanvasAgg(canvas).get_renderer()
        boxes = [
            (text.get_text(), text.get_window_extent(renderer).padded(-1)) for text in canvas.texts
        ]
    outside = [text for text, box in boxes if canvas.bbox.count_contains(box.corners()) < 4]
    return outside + [
        (a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)
    ]


def test_no_words_meet_or_leave_the_page():
    chance = random.Random(3)
    for panels in (1, 3, 3, 7):
        origins = ("measured", "modelled", "published")
        rows = [
            [
                name,
                *(
                    figure(chance.randrange(10 ** chance.randint(1, 9)), provenance=origin)
                    for _ in range(panels)
                ),
            ]
            for name, origin in zip(NAMES, origins, strict=True)
        ]
        assert faults(Table(TITLE, ["", *["encaps_prepared"] * panels], rows, parity=1)) == []


def test_the_test_sees_words_that_leave_the_page():
    assert faults(Table("t", ["", "a"], [["W" * 38, figure(1)]])) == ["W" * 38]


@pytest.mark.parametrize("line", [None, "steps", "boxes"])
def test_a_plot_keeps_its_text_and_embeds_its_font(line):
    points = [{"x": 1 + at, "y": 10**at, "width": 9, "label": f"$a_{at}<"} for at in range(3)]
    series = {
        "name": "_one",
        "colour": "#0072b2",
        "points": points,
        "line": line,
        "symbol": "x-open",
    }
    plot = Plot(
        x={"title": "x"}, y={"title": "y", "logarithmic": True, "span": (0.5, 200)}, series=[series]
    )
    assert b"$a_2&lt;" in draw(plot, "svg")
    pdf = draw(plot, "pdf")
    assert (b"/MediaBox [ 0 0 345.5 " in pdf, b"/FontFile2" in pdf) == (True, True)


def test_the_server_refuses_what_it_cannot_draw(stack):
    series = {"colour": "#0072b2", "points": [{"x": 0, "y": 0}], "symbol": "circle"}
    for chart, cause in (
        (
            {"x": {"title": "", "logarithmic": True}, "y": None, "series": [series]},
            "a span above zero",
        ),
        ({"title": "", "header": ["a"], "rows": [["words"]]}, "needs figures"),
    ):
        reply = stack.admin.post("/charts/export", json=chart)
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)
