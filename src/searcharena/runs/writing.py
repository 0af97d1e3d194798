"""Writing a run folder: beginning one, or going on with one, so that a kill loses nothing that had ended."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from searcharena.common.folders import claimed, replacing
from searcharena.core.errors import UsageError
from searcharena.core.json_values import storable
from searcharena.core.task import Task
from searcharena.runs.folder import UNGRADED, Run, resume_conflicts
from searcharena.runs.records import Record, awaits_verdict
from searcharena.runs.summary import Tally, question_key

log = logging.getLogger(__name__)

_INHERITED = ("price", "begun_in_format")

CarryOver = Callable[[Run, Record], Record]
"""Brings an episode that a resumed run keeps to today's rules."""


class RunWriter:
    def __init__(
        self, file: IO[str], tally: Tally, done: dict[str, set[int]], ungraded: list[Record]
    ) -> None:
        self._file, self.tally, self.done = file, tally, done
        self.ungraded = ungraded
        """The episodes of a resumed run whose grader failed. Each must be graded, and added again."""

    def add(self, record: Record) -> None:
        self._file.write(_as_json(record) + "\n")
        self._file.flush()
        self.tally.add(record)
        self.done.setdefault(record["task_id"], set()).add(record["rollout"])


@contextmanager
def writing(
    folder: Path, header: dict[str, Any], tasks: Iterable[Task], resume: CarryOver | None = None
) -> Iterator[RunWriter]:
    """Begin a run, or go on from its scored episodes, as `resume` gives them."""

    def save_summary() -> None:
        finished = tally.episodes >= header["tasks"] * header["rollouts"]
        figures = {**tally.figures(), **tally.spending.figures(header.get("price"))}
        _replace(folder / "summary.json", [{**header, "finished": finished, **figures}], indent=2)

    with claimed(folder, "summary.json", "run"):
        keys: dict[str, str] = {}
        tally, done, ungraded = Tally(header["rules"], keys), dict[str, set[int]](), list[Record]()
        if (folder / "summary.json").exists() and next((old := Run(folder)).records(), None):
            _check_it_can_go_on(old, header, resume is not None)
            assert resume
            header = {name: old.summary[name] for name in _INHERITED if old.summary.get(name)} | header
            ungraded = [_with_own_wording(old, r, header) for r in old.records() if awaits_verdict(r)]
            if ungraded:
                _replace(folder / UNGRADED, ungraded)
            _replace(folder / "episodes.jsonl", _kept(old, header, resume, tally, done))
        elif (folder / "summary.json").exists():  # it stopped before its first episode, as on a wrong key
            (folder / "episodes.jsonl").unlink(missing_ok=True)
        elif resume:
            log.warning("There is no run in %s to resume, so this begins one.", folder)
        save_summary()
        _replace(folder / "tasks.jsonl", _noting_keys(tasks, keys))
        try:
            with (folder / "episodes.jsonl").open("a", encoding="utf-8") as file:
                yield RunWriter(file, tally, done, ungraded)
            (folder / UNGRADED).unlink(missing_ok=True)
        finally:
            if (folder / UNGRADED).exists():
                tally = Run(folder).tally()
            save_summary()


def save_skipped(folder: Path, rows: Sequence[Mapping[str, str]]) -> None:
    """Lists the rows of the source that gave no task. With none, there is no file."""
    path = folder / "skipped.jsonl"
    if rows:
        _replace(path, rows)
        log.info("All skipped rows are listed in %s.", path)
    else:
        path.unlink(missing_ok=True)


def _noting_keys(tasks: Iterable[Task], keys: dict[str, str]) -> Iterator[dict[str, Any]]:
    """Tasks may be large, and so are read once."""
    for task in tasks:
        keys[task.id] = question_key(task)
        yield task.to_json()


def _check_it_can_go_on(run: Run, header: dict[str, Any], resume: bool) -> None:
    if not resume:
        raise UsageError(f"{run.folder} already holds a run. Pass --resume, or choose another --out.")
    if changed := resume_conflicts(run.summary, header):
        if all(change.startswith("fingerprints.") for change in changed) and any(
            change.startswith("fingerprints.corpus") for change in changed
        ):
            raise UsageError(
                f"Can't resume {run.folder}: the corpus's text is not what the run began with. If its files "
                "have changed, put them back. If an earlier release began the run, its index is no longer in "
                "the cache: CHANGELOG.md says how to build it again. Or choose another --out to begin again."
            )
        raise UsageError(
            f"Can't resume {run.folder} with other settings: repeat the command that began it. "
            f"{'; '.join(changed[:4])}."
        )


def _kept(
    run: Run, header: dict[str, Any], resume: CarryOver, tally: Tally, done: dict[str, set[int]]
) -> Iterator[Record]:
    """Faults are left out, to be played again."""
    for stored in run.records():
        if not awaits_verdict(stored) and (record := resume(run, stored))["reward"] is not None:
            done.setdefault(record["task_id"], set()).add(record["rollout"])
            tally.add(record)
            yield _with_own_wording(run, record, header)


def _with_own_wording(run: Run, record: Record, header: dict[str, Any]) -> Record:
    return record | {name: own for name, own in run.wording(record).items() if own != header[name]}


def _as_json(row: Any, indent: int | None = None) -> str:
    """A tool of the user's may log NaN, which Python would write although it is not JSON."""
    try:
        return json.dumps(row, indent=indent, allow_nan=False)
    except (ValueError, TypeError):
        return json.dumps(storable(row, levels=100), indent=indent)


def _replace(path: Path, rows: Iterable[Any], indent: int | None = None) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(_as_json(row, indent) + "\n" for row in rows)
