"""Reads tasks from a file, a folder or the hub. The format of each row is recognised by its shape."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from searcharena.common.references import InMemory
from searcharena.core.errors import UsageError
from searcharena.core.task import Task
from searcharena.corpus.sources import corpus_file
from searcharena.files.rows import (
    ROW_SUFFIXES,
    Row,
    hub_rows,
    is_hub,
    load_hub,
    numbered_lines,
    read_rows,
    rows_in_memory,
    suffix_of,
)
from searcharena.files.sheets import EXCEL_SUFFIXES, NoHeader
from searcharena.tasks.columns import ANSWER, GOLD, QUESTION, SOURCE
from searcharena.tasks.config import ColumnConfig, QuestionConfig
from searcharena.tasks.drafting import HOW_TO_MAP, add_drafts, warn_of_no_answers
from searcharena.tasks.formats import beir, bfcl, promptfoo
from searcharena.tasks.task_file import TaskFile

_SPLITS = ("train", "validation", "dev", "test")
_KNOWN_COLUMNS = (*QUESTION, *ANSWER, *GOLD, *SOURCE, "messages", promptfoo.EXPECTED)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TaskReader:
    columns: ColumnConfig = field(default_factory=lambda: ColumnConfig.parse({}))
    split: str = "train"
    hub_config: str | None = None
    encoding: str | None = None
    wants_evidence: bool = True
    """False on the web, where only questions and answers count."""
    split_argument: str = "task_dataset_split"

    def read(self, source: str) -> TaskFile:
        if isinstance(source, InMemory):
            return self._in_memory(source.value)
        found = TaskFile(source)
        if is_hub(source):
            self._read_hub(found)
        else:
            self._read_path(found, Path(source).expanduser())
        return found

    def _in_memory(self, items: Any) -> TaskFile:
        found = TaskFile("the list of tasks")
        if isinstance(items, list) and items and all(isinstance(item, Task) for item in items):
            found.ready = list(items)
        else:
            self._add(found, [rows_in_memory(items, "tasks")], self.columns.qrels)
        for task in found.ready:
            if isinstance(task.answers, str):  # each of its letters would be a right answer
                raise UsageError(
                    f"The answers of the task {task.id!r} must be a tuple of texts, not one text."
                )
        return found

    def _read_hub(self, found: TaskFile) -> None:
        source = found.source
        may_be_beir = self.wants_evidence and self.hub_config in (None, "queries", "default")
        if may_be_beir and (qrels := beir.hub_qrels(source)):
            found.has_hub_corpus = True
            self._add_beir(found, *beir.rows_on_hub(source, qrels, self.split))
        else:
            config_argument = "task_dataset_config" if self.wants_evidence else ""
            dataset = load_hub(source, self.split, self.hub_config, self.split_argument, config_argument)
            self._add(found, [hub_rows(dataset, source)], self.columns.qrels)

    def _read_path(self, found: TaskFile, path: Path) -> None:
        folder, qrels = path if path.is_dir() else path.parent, self.columns.qrels
        found.companion = corpus_file(folder)
        if beir.is_beir(folder) and (path.is_dir() or path.name == "queries.jsonl") and not qrels:
            self._add_beir(found, *beir.folder_rows(folder, self.split, self.encoding, found.skip_bad_row))
            return
        if not qrels and (pair := _queries_and_qrels(path)):
            path, qrels = pair
            log.info("Using the qrels in %s.", qrels)
        files = self._files_in(path) if path.is_dir() else [path]
        is_split = any(file.name.lower().startswith(self.split) for file in files)
        if self.wants_evidence and self.split != "train" and not is_split:
            log.warning("%s has no splits, so the split %r is all of its tasks.", found.source, self.split)
        self._add(found, (self._rows_of(file, bool(qrels), found) for file in files), qrels)

    def _files_in(self, folder: Path) -> list[Path]:
        if (folder / bfcl.ANSWER_FOLDER).is_dir():
            return sorted(folder.glob("*web_search*.json*"))
        if (folder / "tasks.jsonl").is_file() and (folder / "episodes.jsonl").is_file():  # a run
            return [folder / "tasks.jsonl"]
        if sheets := [path.name for path in folder.iterdir() if suffix_of(path) in EXCEL_SUFFIXES]:
            log.warning(
                "Spreadsheets in a folder of tasks are not read: %s. Pass one by name.", ", ".join(sheets)
            )
        return files_of_split(folder, self.split, self.split_argument)

    def _rows_of(self, path: Path, has_qrels: bool, found: TaskFile) -> Iterator[Row]:
        known = (*_KNOWN_COLUMNS, *self.columns.named_columns())
        rows = read_rows(path, known, self.encoding, on_bad_row=found.skip_bad_row)
        answers = path.parent / bfcl.ANSWER_FOLDER / path.name
        try:
            yield from bfcl.with_answers(rows, answers, found.skip_bad_row) if answers.is_file() else rows
        except NoHeader as error:
            is_text = suffix_of(path) not in EXCEL_SUFFIXES
            if not (headless := self._headless_rows(path, has_qrels, found) if is_text else []):
                problem = f"its columns {error.found[:12]} are of no known layout. {HOW_TO_MAP}"
                raise UsageError(f"{path}: {problem if error.found else 'the file is empty.'}") from None
            yield from headless

    def _headless_rows(self, path: Path, has_qrels: bool, found: TaskFile) -> list[Row]:
        """Two fields a line: a query's id and text, for qrels, or DPR's question and list of answers."""
        rows: list[Row] = []
        names = ("id", "question") if has_qrels else ("question", "answers")
        for line, where in numbered_lines(path, self.encoding):
            first, tab, second = line.partition("\t")
            if tab and (has_qrels or second.lstrip('"').startswith("[")):
                rows.append(Row(dict(zip(names, map(_unquoted, (first, second)), strict=True)), where))
            elif rows:
                found.skip_bad_row(where, f"expected the {names[0]}, a tab and the {names[1]}")
            else:
                break
        return rows

    def _add(self, found: TaskFile, files: Iterable[Iterable[Row]], qrels_file: str | None) -> None:
        qrels = None
        if qrels_file:
            judgements = beir.judgements_in(Path(qrels_file).expanduser(), self.encoding)
            qrels = beir.Qrels(judgements, self.columns.min_relevance, found.skip_bad_row)
        add_drafts(found, files, self.columns, qrels, self.wants_evidence)
        if qrels and found.drafts and not any(draft.needs for draft in found.drafts):
            raise UsageError(
                f"{qrels_file} labels no task of {found.source}. Its ids are {list(qrels.grades)[:3]}…"
            )

    def _add_beir(self, found: TaskFile, queries: Iterable[Row], judgements: Iterable[Row]) -> None:
        qrels = beir.Qrels(judgements, self.columns.min_relevance, found.skip_bad_row)
        found.drafts = list(beir.drafts(queries, qrels, found.skip_bad_row))
        warn_of_no_answers(found.source)


def read_questions(source: str, config: QuestionConfig, split: str, encoding: str | None) -> TaskFile:
    """For the web, where no corpus has the evidence."""
    columns = ColumnConfig.parse({name: getattr(config, name) for name in QuestionConfig.model_fields})
    return TaskReader(columns, split, None, encoding, wants_evidence=False, split_argument="hf_split").read(
        source
    )


def task_files(folder: Path) -> list[Path]:
    """The top-level files of a folder that may hold tasks."""
    others = ("errors.json", getattr(corpus_file(folder), "name", None))
    files = (p for p in sorted(folder.iterdir()) if p.is_file() and suffix_of(p) in ROW_SUFFIXES)
    return [path for path in files if path.name not in others and not path.name.startswith(".")]


def files_of_split(folder: Path, split: str, argument: str = "task_dataset_split") -> list[Path]:
    """All the task files, unless they are named after splits."""
    names = {path: path.name.lower().split(".")[0] for path in task_files(folder)}
    if split in names.values():
        return [path for path, name in names.items() if name == split]
    if splits := [name for name in _SPLITS if name in names.values()]:
        raise UsageError(f"{folder} has no split {split!r}. Set {argument} to one of {splits}.")
    return list(names)


def _queries_and_qrels(path: Path) -> tuple[Path, str] | None:
    """MS MARCO's and TREC's pair of files, such as queries.dev.tsv and qrels.dev.tsv."""
    candidates = sorted(path.glob("queries*.tsv")) if path.is_dir() else [path]
    if len(candidates) != 1 or not candidates[0].name.startswith("queries"):
        return None
    queries = candidates[0]
    paired = (
        queries.with_name(queries.stem.replace("queries", "qrels", 1) + end) for end in (".tsv", ".txt")
    )
    return next(((queries, str(qrels)) for qrels in paired if qrels.is_file()), None)


def _unquoted(field: str) -> str:
    """Undoes CSV's quoting, in which every quote within a field is doubled."""
    inside = field[1:-1]
    is_quoted = len(field) > 1 and field[0] == field[-1] == '"' and '"' not in inside.replace('""', "")
    return inside.replace('""', '"') if is_quoted else field
