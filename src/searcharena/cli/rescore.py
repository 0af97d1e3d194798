from pathlib import Path
from typing import Annotated

from typer import Option

from searcharena.cli import options


def command(
    run: options.RunFolder,
    out: Annotated[Path, Option(metavar="DIR", help="The new run folder.")],
    args: options.Args = None,
    env: Annotated[
        str | None, Option(metavar="MODULE:CLASS", help="The environment, where it is not a built-in one.")
    ] = None,
    judge: options.Judge = None,
    judge_url: options.JudgeUrl = None,
    judge_key: options.JudgeKey = None,
) -> None:
    """Score a run's stored steps under today's rules, other reward settings or a judge."""
    from searcharena.cli.output import say
    from searcharena.cli.results import print_summary
    from searcharena.runs.folder import Run
    from searcharena.runs.rescore import rescore

    arguments = options.arguments(args, judge=judge, judge_url=judge_url, judge_key_var=judge_key)
    print_summary(rescore(Run(run), arguments, out, env).summary)
    say(f"Saved in {out}")
