from pathlib import Path
from typing import Annotated

from typer import Option, launch

from searcharena.cli import options


def command(
    run: options.RunFolder,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write it; RUN/report.html.")] = None,
    show: Annotated[bool, Option("--open", help="Open it in the browser.")] = False,
    force: options.Force = False,
) -> None:
    """Write a run as one HTML page: metrics, where facts were lost, and every episode."""
    from searcharena.cli.output import say
    from searcharena.common.folders import refuse_to_replace
    from searcharena.core.errors import UsageError
    from searcharena.runs.folder import Run
    from searcharena.runs.report import is_report, write_report

    path = out or run / "report.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--out must name an .html file, not {path}.")
    if not force:
        refuse_to_replace(path, is_report, "view")
    write_report(Run(run), path)
    say(f"Wrote {path}")
    if show:
        launch(path.resolve().as_uri())
