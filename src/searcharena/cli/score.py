from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from searcharena.cli import options
from searcharena.cli.model_flags import with_judge

Column = Annotated[
    str | None, Option(metavar="NAME", help="That column of ANSWERS, if it isn't found; '' for none.")
]


@with_judge
def command(
    answers: Annotated[
        Path, Argument(metavar="ANSWERS", help="Rows with id or question, answer, and sources or contexts.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The run folder.")],
    tasks: options.SeveralTasks = None,
    corpus: options.Corpus = None,
    args: options.Args = None,
    answer_column: Column = None,
    sources_column: Column = None,
    contexts_column: Column = None,
    resume: Annotated[bool, Option("--resume", help="Finish a scoring, with the verdicts so far.")] = False,
    *,
    judging: dict[str, Any],
    all_metrics: options.AllMetrics = False,
) -> None:
    """Score answers that another program made, with their sources or contexts."""
    from searcharena.cli.output import note, progress, say
    from searcharena.cli.results import next_step, print_summary
    from searcharena.runs.score import score

    arguments = options.arguments(args, corpus=corpus, **options.source_arguments(tasks), **judging)
    columns = {"answer": answer_column, "sources": sources_column, "contexts": contexts_column}
    named = {part: name for part, name in columns.items() if name is not None}
    with progress() as bar:
        line = bar.add_task("Answers", total=None)

        def watch(done: int, total: int) -> None:
            bar.update(line, completed=done, total=total)

        try:
            run = score(answers.expanduser(), arguments, out.expanduser(), named, resume, watch)
        except KeyboardInterrupt:
            note("Stopped. To go on, add --resume to the same command.")
            raise Exit(130) from None
    print_summary(run.summary, all_metrics)
    say(f"These answers were made elsewhere. The reward is {run.summary['config']['reward']!r}.")
    say(next_step(run.summary, run.folder))
    say(f"Saved in {run.folder}")
    if run.summary["faults"] == run.summary["episodes"]:
        raise Exit(1)
