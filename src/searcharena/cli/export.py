from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from searcharena.cli import options


def command(
    run: Annotated[Path, Argument(metavar="RUN", help="A run folder.")],
    out: Annotated[
        Path,
        Option(
            metavar="FILE",
            help="Samples as .jsonl or .parquet; results as .csv; rankings as .trec, labels as .qrels.",
        ),
    ],
    min_reward: Annotated[float | None, Option(help="Leave out episodes with a lower reward.")] = None,
    min_recall: Annotated[
        float | None, Option(min=0, max=1, help="Leave out episodes with a lower recall.")
    ] = None,
    per_turn: Annotated[
        bool, Option("--per-turn", help="Write a sample for each turn, not for each stretch between edits.")
    ] = False,
    skip_guesses: Annotated[
        bool, Option("--skip-guesses", help="Leave out episodes in which the oracle searched with gold text.")
    ] = False,
    drop_repeats: Annotated[bool, Option("--drop-repeats", help="Write each distinct sample once.")] = False,
    max_per_task: Annotated[
        int | None, Option(min=1, help="Write at most so many samples of a task.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Write a run's episodes as training samples, as a spreadsheet, or as a TREC run file."""
    from searcharena.cli.output import say
    from searcharena.runs.export import export

    done = export(
        run,
        out,
        min_reward=min_reward,
        min_recall=min_recall,
        per_turn=per_turn,
        skip_guesses=skip_guesses,
        drop_repeats=drop_repeats,
        max_per_task=max_per_task,
        force=force,
    )
    unit = "samples" if out.suffix.lower() in (".jsonl", ".parquet") else "lines"
    say(f"Wrote {done.rows} {unit} from {done.episodes} episodes to {out}")
    for reason, number in done.left_out.items():
        say(f"Left out: {number} {reason}.")
    for reason, number in done.thinned.items():
        say(f"Left out: {number} samples, {reason}.")
    if done.guessing and unit == "samples":
        say(
            f"In {done.guessing} of the episodes the oracle searched with gold text that it had not been "
            "shown, which a model can't imitate. --skip-guesses leaves them out."
        )
