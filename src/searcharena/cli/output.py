"""Printing. Text from documents and models is never read as markup or as terminal codes."""

import re
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from searcharena.core.text import encodable

out = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def safe(text: str) -> str:
    return _CONTROL.sub("", encodable(text))


def say(text: str = "", style: str | None = None) -> None:
    out.print(safe(text), style=style, soft_wrap=True)


def note(text: str) -> None:
    """A remark on standard error, which keeps standard output for results."""
    err.print(safe(text), soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for number, name in enumerate(header):
        grid.add_column(safe(name), justify="right" if number else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(safe, row))
    out.print(grid)
    out.print()


def listing(heading: str, lines: Sequence[str], most: int = 10) -> None:
    say(heading, "bold")
    for line in lines[:most]:
        out.print(f"  {safe(line)}", no_wrap=True, overflow="ellipsis")
    if len(lines) > most:
        say(f"  and {len(lines) - most} more; --json lists them all")


def progress() -> Progress:
    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    return Progress(*columns, console=err, transient=True, disable=not err.is_terminal)
