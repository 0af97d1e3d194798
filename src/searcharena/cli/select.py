import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from searcharena.cli import options


def command(
    run: options.RunFolder,
    out: Annotated[Path, Option(metavar="DIR", help="The new task folder.")],
    mixed: Annotated[
        bool, Option("--mixed", help="Keep tasks whose rollouts earned different rewards.")
    ] = False,
    min_reward: Annotated[float | None, Option(help="Keep tasks with at least this mean reward.")] = None,
    max_reward: Annotated[float | None, Option(help="Keep tasks with at most this mean reward.")] = None,
) -> None:
    """Write some of a run's tasks, with their corpus, as a folder to train on."""
    from searcharena.cli.output import say
    from searcharena.runs.folder import Run
    from searcharena.runs.select import select

    kept, scored = select(Run(run), out.expanduser(), mixed, min_reward, max_reward)
    say(f"Kept {kept} of {scored} tasks. To use them: --tasks {shlex.quote(str(out))}")
