from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from searcharena.cli import options
from searcharena.cli.model_flags import with_judge


@with_judge
def command(
    run: options.RunFolder,
    out: Annotated[Path, Option(metavar="DIR", help="The new run folder.")],
    tasks: Annotated[
        str | None, Option(metavar="FILE", help="The run's tasks, with corrected labels.")
    ] = None,
    corpus: Annotated[
        str | None,
        Option(metavar="SRC", help="With --tasks: the run's documents, if its index is not cached."),
    ] = None,
    args: options.Args = None,
    env: Annotated[
        str | None, Option(metavar="MODULE:CLASS", help="The environment, where it is not a built-in one.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Finish a rescoring, with the verdicts so far.")] = False,
    *,
    judging: dict[str, Any],
    price: options.Price = None,
    all_metrics: options.AllMetrics = False,
) -> None:
    """Score a run's stored steps under today's rules, other reward settings, corrected labels or a judge."""
    from searcharena.cli.output import note, say
    from searcharena.cli.results import print_summary
    from searcharena.runs.folder import Run
    from searcharena.runs.rescore import rescore
    from searcharena.runs.spending import Price

    dollars = Price.parse(price) if price is not None else None
    arguments = options.arguments(args, tasks=tasks, corpus=corpus, **judging)
    try:
        rescored = rescore(Run(run), arguments, out, env, dollars, resume)
    except KeyboardInterrupt:
        note("Stopped. The verdicts so far are kept. To go on, add --resume to the same command.")
        raise Exit(130) from None
    print_summary(rescored.summary, all_metrics)
    say(f"Saved in {out}")
