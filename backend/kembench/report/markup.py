"""Tables as Markdown and as HTML. Every cell stays text."""

import re
from collections.abc import Iterable

from kembench.report.latex_text import first_line
from kembench.report.table import Table


def _markdown_text(text: str) -> str:
    # An underscore inside a word has no meaning.
    return re.sub(r"[\\`*\[\]<>|&~$#!@]|\b_|_\b", r"\\\g<0>", first_line(text))


def to_markdown(tables: Iterable[Table]) -> str:
    blocks = []
    for table in tables:
        rules = ["---" if i < table.text_columns else "--:" for i in range(len(table.header))]
        header, *rows = ([*map(_markdown_text, row)] for row in (table.header, *table.texts()))
        blocks += [
            f"### {_markdown_text(table.caption())}",
            "\n".join(f"| {' | '.join(row)} |" for row in (header, rules, *rows)),
            *map(_markdown_text, table.notes),
        ]
    return "\n\n".join(blocks) + "\n"


def to_html(tables: Iterable[Table]) -> str:
    from markdown_it import MarkdownIt

    return str(MarkdownIt("js-default").render(to_markdown(tables)))
