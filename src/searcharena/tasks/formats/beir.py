"""BEIR, as a folder or on the hub, and qrels files: each relevant document is a fact."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from searcharena.core.errors import UsageError
from searcharena.documents.tables import as_id
from searcharena.files.rows import OnBadRow, Row, hub_rows, load_hub, numbered_lines, read_rows
from searcharena.tasks.draft import Draft, Label, Need

_COLUMNS = ("query-id", "corpus-id", "score")

log = logging.getLogger(__name__)


class Qrels:
    """The grade of each judged document, by the id of its query."""

    def __init__(self, rows: Iterable[Row], min_relevance: float | None, on_bad_row: OnBadRow) -> None:
        self.grades: dict[str, dict[str, float]] = {}
        self._least = min_relevance or 0
        for row in rows:
            query, document, score = (row.get(column) for column in _COLUMNS)
            try:
                if query is None or document is None:
                    raise ValueError
                if (grade := float(score)) > 0:
                    self.grades.setdefault(str(query), {})[str(document)] = grade
            except (TypeError, ValueError):
                on_bad_row(row.where, "expected a query id, a document id and a score")
        self._describe()

    def label(self, draft: Draft) -> None:
        grades = self.grades.get(draft.id, {})
        draft.needs = [Need([Label(doc_id)]) for doc_id, grade in grades.items() if grade >= self._least]
        draft.neutral = [Label(doc_id) for doc_id, grade in grades.items() if grade < self._least]
        draft.cell, draft.expects_evidence = None, True

    def _describe(self) -> None:
        grades = sorted({grade for documents in self.grades.values() for grade in documents.values()})
        needed = ", ".join([f"{grade:g}" for grade in grades if grade >= self._least][:10])
        if grades and not needed:
            raise UsageError(f"min_relevance is {self._least:g}, and the highest grade is {grades[-1]:g}.")
        if grades and grades[0] < self._least:
            log.info("In the qrels, the grades %s are needed, and lower ones above 0 are neutral.", needed)
        elif len(grades) > 1:
            log.warning(
                "In the qrels, the grades %s are all needed. For the higher ones, set min_relevance.", needed
            )


def is_beir(folder: Path) -> bool:
    return (folder / "queries.jsonl").is_file() and (folder / "qrels").is_dir()


def folder_rows(
    folder: Path, split: str, encoding: str | None, on_bad_row: OnBadRow
) -> tuple[Iterable[Row], Iterable[Row]]:
    """The queries and the judgements."""
    splits = {path.stem: path for path in sorted((folder / "qrels").glob("*.tsv"))}
    if split not in splits:
        raise UsageError(f"{folder} has no split {split!r}. Set task_dataset_split to one of {list(splits)}.")
    queries = read_rows(folder / "queries.jsonl", (), encoding, on_bad_row=on_bad_row)
    return queries, read_rows(splits[split], _COLUMNS, encoding, on_bad_row=on_bad_row)


def hub_qrels(source: str) -> str | None:
    """Where a BEIR set on the hub has its qrels: in itself, as MTEB's do, or beside it. Else None."""
    import datasets

    try:
        configs = datasets.get_dataset_config_names(str(Path(source).expanduser()))
    except Exception:  # loading it will fail too, and say why
        return None
    if not {"corpus", "queries"}.issubset(configs):
        return None
    return source if "default" in configs else f"{source.rstrip('/')}-qrels"


def rows_on_hub(source: str, qrels: str, split: str) -> tuple[Iterable[Row], Iterable[Row]]:
    judgements = hub_rows(load_hub(qrels, split, split_argument="task_dataset_split"), qrels)
    return hub_rows(load_hub(source, "queries", "queries"), source), judgements


def judgements_in(path: Path, encoding: str | None) -> Iterator[Row]:
    """TREC's four fields a line, or BEIR's three under a header."""
    for line, where in numbered_lines(path, encoding):
        if "corpus-id" in line:
            continue
        fields = line.split("\t") if line.count("\t") > 1 else line.split()
        is_whole = len(fields) in (3, 4)
        yield Row(dict(zip(_COLUMNS, [fields[0], *fields[-2:]], strict=True)) if is_whole else {}, where)


def drafts(queries: Iterable[Row], qrels: Qrels, on_bad_row: OnBadRow) -> Iterator[Draft]:
    """The queries of all splits share one file, so those without judgements are no gap."""
    for row in queries:
        if not isinstance(text := row.get("text"), str):
            on_bad_row(row.where, "the query has no 'text'")
        elif (query := as_id(row.get("_id", "id"))) in qrels.grades:
            qrels.label(draft := Draft(query, text, [], [], row.where))
            yield draft
