"""Tables as Markdown and as LaTeX. Every cell stays text."""

import re
from collections.abc import Iterable

from kembench.report.tables import Table

_LATEX_SPECIALS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after \\, a bracket would start an optional argument
    "]": "{]}",
    "*": "{*}",
}


def _first_line(text: str) -> str:
    """A note's further lines are a tool's output, which belongs in the log."""
    return "".join(c if c.isprintable() else " " for c in text.partition("\n")[0])


def _markdown_text(text: str) -> str:
    # An underscore inside a word has no meaning.
    return re.sub(r"[\\`*\[\]<>|&~$#!@]|\b_|_\b", r"\\\g<0>", _first_line(text))


def _latex_text(text: str) -> str:
    return _first_line(text).translate(str.maketrans(_LATEX_SPECIALS)).replace("--", "-{}-")


def to_markdown(tables: Iterable[Table]) -> str:
    blocks = []
    for table in tables:
        rules = ["---" if i < table.text_columns else "--:" for i in range(len(table.header))]
        header, *rows = ([*map(_markdown_text, row)] for row in (table.header, *table.rows))
        blocks += [
            f"### {_markdown_text(table.title)}",
            "\n".join(f"| {' | '.join(row)} |" for row in (header, rules, *rows)),
            *map(_markdown_text, table.notes),
        ]
    return "\n\n".join(blocks) + "\n"


def to_latex(tables: Iterable[Table]) -> str:
    lines = [r"% Needs \usepackage{booktabs}."]
    for table in tables:
        columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
        header, *rows = (
            "    " + " & ".join(map(_latex_text, row)) + r" \\"
            for row in (table.header, *table.rows)
        )
        caption = " ".join(map(_latex_text, [f"{table.title}.", *table.notes]))
        lines += [
            "",
            r"\begin{table}[htbp]",
            r"  \centering\scriptsize",
            rf"  \caption{{{caption}}}",
            rf"  \begin{{tabular}}{{{columns}}}",
            r"    \toprule",
            header,
            r"    \midrule",
            *rows,
            r"    \bottomrule",
            r"  \end{tabular}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"
