"""Tables go to standard output. Progress and messages go to standard error."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from io import StringIO

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table as RichTable
from rich.text import Text

from kembench.report.table import Table
from kembench_core.vocabulary.model import plain_text
from kembench_worker.control import Control

_LEGENDS = ("Median ", "Mean ", "Statistic")  # notes that say what a cell's numbers are
_STYLES = {
    **dict.fromkeys(("passed", "ok", "agrees"), "green"),
    **dict.fromkeys(("failed", "missing", "regression", "differs"), "bold red"),
    **dict.fromkeys(("skipped", "unsupported", "cancelled", "unavailable"), "yellow"),
    **dict.fromkeys(("undecided", "partial", "failed (advisory)"), "yellow"),
}

_SILENCE_SECONDS = 30
_ANSWER_WIDTH, _NAME_WIDTH = 100, 16

_Verbatim = partial(Console, markup=False, highlight=False, emoji=False)
# A pipe or a file has no width to wrap to.
_output = _Verbatim(width=None if sys.stdout.isatty() else 200)
_messages = _Verbatim(stderr=True)


def say(line: str, style: str | None = None) -> None:
    _messages.print(plain_text(line), style=style, soft_wrap=True)


def note(line: str) -> None:
    say(line, "dim")


def _styled(cell: str) -> Text:
    return Text(plain_text(cell), _STYLES.get(cell) or _STYLES.get(cell.partition(" ")[0], ""))


def _grid(table: Table, width: int | None) -> RichTable:
    """With a `width`, long names are folded, so that the table fits and no figure is folded."""
    grid = RichTable(box=None if width else box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for at, name in enumerate(map(plain_text, table.header)):
        grid.add_column(
            name, justify="left" if at < table.text_columns else "right", overflow="fold"
        )
    for row in table.texts():
        grid.add_row(*map(_styled, row))
    if width:
        _, *others = zip(table.header, *table.texts(), strict=False)
        room = width - sum(max(map(len, column)) + 2 for column in others)
        grid.columns[0].max_width = max(room, _NAME_WIDTH)
    return grid


def print_tables(
    tables: Iterable[Table] = (), *, answer: Sequence[Table] = (), to: Console = _output
) -> None:
    """Print an answer, which fits a screen, and then tables with the notes that are still new.

    The nearest legend above is always a table's own: one is said again after a table without it.
    """
    said = set[str]()
    for number, table in enumerate((*answer, *tables)):
        is_brief = number < len(answer)
        to.print(Text("\n" * bool(number) + plain_text(table.caption()), "bold"), soft_wrap=True)
        if table.rows:
            to.print(_grid(table, min(to.width, _ANSWER_WIDTH) if is_brief else None))
        if notes := [note for note in table.notes if is_brief or note not in said]:
            to.print(Text(plain_text("\n" * is_brief + "\n".join(notes))), soft_wrap=True)
        said = {note for note in said if not note.startswith(_LEGENDS)}.union(table.notes)


def answer_text(answer: Sequence[Table]) -> str:
    plain = _Verbatim(file=(text := StringIO()), width=200, color_system=None, force_jupyter=False)
    print_tables(answer=answer, to=plain)
    return text.getvalue().rstrip()


@contextmanager
def progress_display(*, logs: bool = False) -> Iterator[Control]:
    """Show a bar on a terminal, and elsewhere reminders. `logs` adds each line of the log."""
    stage, is_shown = TextColumn("{task.description}", markup=False), _messages.is_terminal
    columns = (BarColumn(24), TaskProgressColumn(), TimeElapsedColumn(), stage)
    bar = Progress(
        *columns, console=_messages, transient=True, refresh_per_second=4, disable=not is_shown
    )
    task, done = bar.add_task("Starting", total=1), threading.Event()
    began = printed = time.monotonic()

    def log(line: str) -> None:
        nonlocal printed
        printed = time.monotonic()
        note(line)

    def progress(fraction: float | None, text: str | None) -> None:
        bar.update(task, completed=fraction, description=plain_text(text or "Going on"))

    def remind() -> None:
        """Say what is going on when nothing has been printed for a while, as in a CI log."""
        while not done.wait(1):
            if (now := time.monotonic()) > printed + _SILENCE_SECONDS:
                log(f"After {now - began:.0f} s: {bar.tasks[0].description}")

    with bar, ExitStack() as ending:
        ending.callback(done.set)
        if not is_shown:
            threading.Thread(target=remind, daemon=True).start()
        yield Control(log if logs else lambda line: None, progress, waiting=partial(progress, None))
