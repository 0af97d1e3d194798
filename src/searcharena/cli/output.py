"""Printing. Text from documents and models is never read as markup or as terminal codes."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from searcharena.tools import clean

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def safe(text: str) -> str:
    return _CONTROL.sub("", clean(text))


def say(text: str = "", style: str | None = None) -> None:
    out.print(safe(text), style=style, soft_wrap=True)


def note(text: str) -> None:
    """A remark on standard error, which keeps standard output for results."""
    err.print(safe(text), soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for number, name in enumerate(header):
        grid.add_column(safe(name), justify="right" if number else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(safe, row))
    out.print(grid, width=None if out.is_terminal else 200, crop=False)


def progress() -> Progress:
    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    return Progress(*columns, console=err, transient=True, disable=not err.is_terminal)
