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
    judge_api: options.JudgeApi = None,
    judge_extra_body: options.JudgeExtraBody = None,
    price: options.Price = None,
    all_metrics: options.AllMetrics = False,
) -> None:
    """Score a run's stored steps under today's rules, other reward settings or a judge."""
    from searcharena.cli.output import say
    from searcharena.cli.results import print_summary
    from searcharena.runs.folder import Run
    from searcharena.runs.rescore import rescore
    from searcharena.runs.spending import Price

    judging = options.judge_arguments(judge, judge_url, judge_key, judge_api, judge_extra_body)
    dollars = Price.parse(price) if price is not None else None
    rescored = rescore(Run(run), options.arguments(args, **judging), out, env, dollars)
    print_summary(rescored.summary, all_metrics)
    say(f"Saved in {out}")
