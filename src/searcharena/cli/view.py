from pathlib import Path
from typing import Annotated

from typer import Argument, Option, launch

from searcharena.cli import options


def command(
    runs: Annotated[
        list[Path],
        Argument(metavar="RUN...", help="Run folders, or an experiment's. The first is the baseline."),
    ],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Where to write it; RUN/report.html, or comparison.html for several."),
    ] = None,
    max_mb: Annotated[
        float,
        Option(min=0, metavar="MB", help="The room for episodes. Past it, only some tasks keep their turns."),
    ] = 100,
    show: Annotated[bool, Option("--open", help="Open it in the browser.")] = False,
    force: options.Force = False,
) -> None:
    """Write a run, or a comparison of several, as one HTML page with the episodes."""
    from searcharena.cli.output import say
    from searcharena.common.folders import refuse_to_replace
    from searcharena.core.errors import UsageError
    from searcharena.runs.compare import paired, results_in
    from searcharena.runs.report import is_report, write_comparison, write_report

    folders = [run.expanduser() for run in runs]
    default = folders[0] / "report.html" if len(folders) == 1 else Path("comparison.html")
    path = out.expanduser() if out else default
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--out must name an .html file, not {path}.")
    if not force:
        refuse_to_replace(path, is_report, "view")
    sides = [side for folder in folders for side in results_in(folder)]
    if len(sides) == len(sides[0].runs) == 1:
        write_report(sides[0].runs[0], path, max_mb)
    else:
        write_comparison(paired(sides), path, max_mb, is_experiment=len(folders) == 1)
    say(f"Wrote {path}")
    if show:
        launch(path.resolve().as_uri())
