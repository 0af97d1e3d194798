from pathlib import Path
from typing import Annotated

from typer import Option


def command(
    out: Annotated[Path, Option(metavar="DIR", help="Where the folders go.")] = Path("dist/hubs"),
    source: Annotated[
        str | None,
        Option(metavar="URL", help="Where the hub's users get searcharena, as git+https://...@COMMIT."),
    ] = None,
) -> None:
    """In a clone, write the folders that `prime env push` and `openenv push` take. It uploads nothing."""
    from searcharena.cli.output import note, say
    from searcharena.hosts.publishing import write_packages

    *for_prime, for_openenv = write_packages(Path(), out.expanduser(), source)
    say("For prime env push --path FOLDER:")
    for folder in for_prime:
        say(f"  {folder}")
    say(f"For openenv push FOLDER:\n  {for_openenv}")
    if not source:
        note("Warning: Prime's folders depend on this clone's path. Before you push them, pass --source.")
