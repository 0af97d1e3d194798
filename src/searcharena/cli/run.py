import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

if TYPE_CHECKING:
    from searcharena.runs.experiment import Plan
    from searcharena.runs.summary import Tally


def command(
    file: Annotated[Path, Argument(metavar="FILE", help="An experiment, in TOML.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="In place of the file's out.")] = None,
    check: Annotated[
        bool, Option("--check", help="Check the file and its sources, and play nothing.")
    ] = False,
) -> None:
    """Play players by sources by settings, and end with one table. Run it again to go on."""
    from searcharena.cli.output import note, say
    from searcharena.cli.results import print_table
    from searcharena.runs.compare import paired, results_in, warnings
    from searcharena.runs.experiment import Plan
    from searcharena.runs.remarks import remarks
    from searcharena.runs.tables import Table

    with _each_line_once():
        plan = Plan(file.expanduser(), out)
        confounds, episodes = plan.check()
        for warning in confounds:
            note(f"Warning: {warning}")
        note(f"{len(plan.cells)} cells, with {episodes:,} episodes in all.")
        if check:
            return
        try:
            _play(plan, episodes)
        except KeyboardInterrupt:
            note("Stopped. To go on, repeat the command.")
            raise Exit(130) from None

    table = Table(rows := paired(results_in(plan.folder)))
    print_table(table)
    for row in rows:
        for remark in dict.fromkeys(line for run in row.runs for line in remarks(run.summary)):
            say(f"{row.name}: {remark}")
    for warning in [*confounds, *warnings(rows, settings_too=False)]:
        note(f"Warning: {warning}")
    for name in ("table.md", "table.csv"):
        table.write(plan.folder / name)
    say(f"Saved in {plan.folder}, with table.md and table.csv.")
    if any(run.summary["faults"] == run.summary["episodes"] for row in rows for run in row.runs):
        raise Exit(1)


def _play(plan: "Plan", episodes: int) -> None:
    from searcharena.cli.output import note, progress
    from searcharena.runs.runner import play_run

    with plan.writing(), progress() as bar:
        line, finished = bar.add_task("Episodes", total=episodes), 0

        def watch(folder: Path, tally: "Tally") -> None:
            bar.update(line, completed=finished + tally.episodes)

        for number, cell in enumerate(plan.cells, 1):
            has_begun = (cell.folder / "summary.json").exists()
            note(f"[{number}/{len(plan.cells)}] {cell.name}{', keeping what was played' * has_begun}")
            run = play_run(
                cell.load(),
                cell.player,
                cell.folder,
                rollouts=plan.experiment.rollouts,
                concurrency=cell.entry.concurrency or (16 if cell.player.model else 1),
                resume=has_begun,
                price=cell.price,
                watch=watch,
            )
            finished += run.summary["episodes"]


@contextmanager
def _each_line_once() -> Iterator[None]:
    """A source is loaded for many cells, and has the same to say each time."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        known = len(said)
        said.add(record.getMessage())
        return len(said) > known

    handlers = logging.getLogger("searcharena").handlers
    for handler in handlers:
        handler.addFilter(is_new)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(is_new)
