import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from searcharena.cli import options
from searcharena.core.errors import UsageError


def command(
    names: Annotated[
        list[str] | None, Argument(metavar="[WHICH]...", help="Sources or names from the list; all if none.")
    ] = None,
    clear: Annotated[bool, Option("--clear", help="Remove them. They are built again when needed.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """List the indexes in the cache, or clear them."""
    from rich.filesize import decimal

    from searcharena.cli.output import note, say, table
    from searcharena.core.config import cache_dir
    from searcharena.corpus import stored

    entries = stored.entries()
    if names:
        chosen = []
        for name in names:
            spellings = {name, str(Path(name).expanduser().resolve())}
            if not (found := [e for e in entries if spellings & {e.source, e.path.name, str(e.path)}]):
                raise UsageError(f"The cache has nothing for {name}. `searcharena cache` lists what it has.")
            chosen += found
        entries = list(dict.fromkeys(chosen))
    if clear:
        busy = [entry for entry in entries if not stored.remove(entry.path)]
        for entry in busy:
            note(f"Kept {entry.path.name}, which another process is building.")
        entries = [entry for entry in entries if entry not in busy]
    if as_json:
        print(json.dumps([entry._asdict() for entry in entries], indent=2, default=str))
        return
    if entries and not clear:
        rows = (
            (e.source, f"{e.documents or ''}", decimal(e.size), f"{e.last_used:%Y-%m-%d %H:%M}", e.path.name)
            for e in entries
        )
        table(("source", "documents", "size", "last used", "name"), rows)
    total = decimal(sum(entry.size for entry in entries))
    say(f"Removed {total} from {cache_dir()}" if clear else f"{total} in {cache_dir()}")
