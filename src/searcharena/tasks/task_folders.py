"""The folder that `select` writes: some of a run's tasks, with the index of each of their sources."""

import json
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from searcharena.common.folders import claimed, replacing
from searcharena.core.errors import UsageError
from searcharena.core.task import Task

FORMAT = 1
MANIFEST = "searcharena-selection.json"


class Selected(NamedTuple):
    name: str
    """Of the source, or empty where the run had only one."""
    weight: float
    tasks: Sequence[Task]
    index_folder: Path | None


def write(folder: Path, sources: Iterable[Selected]) -> None:
    if (folder / MANIFEST).exists():
        raise UsageError(f"{folder} already holds a selection. Choose another --out, or delete it.")
    with claimed(folder, MANIFEST, "selection"):
        entries = []
        for name, weight, tasks, index in sources:
            (folder / name).mkdir(exist_ok=True)
            with (folder / name / "train.jsonl").open("w", encoding="utf-8") as file:
                file.writelines(json.dumps(task.to_json()) + "\n" for task in tasks)
            if index:
                hidden = shutil.ignore_patterns(".*lock")
                shutil.copytree(index, folder / name / "index", ignore=hidden, copy_function=_link_or_copy)
            entries.append({"name": name, "weight": weight, "has_index": bool(index)})
        with replacing(folder / MANIFEST) as scratch:
            scratch.write_text(json.dumps({"format": FORMAT, "sources": entries}, indent=2), encoding="utf-8")


def _link_or_copy(source: str, target: str) -> None:
    """An index's files never change, and may be large."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def sources_in(tasks: str) -> list[dict[str, Any]]:
    """The entries of a mix, if `tasks` names such a folder."""
    folder = Path(tasks).expanduser()
    if not os.path.isfile(folder / MANIFEST):  # noqa: PTH113, which raises for a very long name
        return []
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise UsageError(f"The selection in {folder} is of a newer format. Upgrade searcharena.")
        return [_entry(folder, **source) for source in manifest["sources"]]
    except UsageError:
        raise
    except (ValueError, LookupError, TypeError):
        raise UsageError(f"{folder / MANIFEST} is damaged. Run searcharena select again.") from None


def _entry(folder: Path, name: str, weight: float, has_index: bool) -> dict[str, Any]:
    own = folder / Path(name).name
    corpus = {"corpus": str(own / "index")} if has_index else {}
    return {"name": name, "weight": float(weight), "tasks": str(own / "train.jsonl"), **corpus}
