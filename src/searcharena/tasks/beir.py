"""A BEIR folder: queries, and their relevant documents by split. There are no answers."""

from pathlib import Path

from searcharena.corpus.readers.tables import as_id
from searcharena.corpus.rows import read_rows
from searcharena.errors import UsageError
from searcharena.tasks.draft import Draft, Label, Need

_COLUMNS = ("query-id", "corpus-id", "score")


def is_beir(folder: Path) -> bool:
    return (folder / "queries.jsonl").is_file() and (folder / "qrels").is_dir()


def read_beir(folder: Path, split: str) -> list[Draft]:
    splits = {path.stem: path for path in sorted((folder / "qrels").glob("*.tsv"))}
    if split not in splits:
        raise UsageError(f"{folder} has no split {split!r}. Set task_dataset_split to one of {list(splits)}.")
    relevant: dict[str, list[Need]] = {}
    for row in read_rows(splits[split], _COLUMNS):
        query, document, score = (row.get(column) for column in _COLUMNS)
        try:
            if query is None or document is None:
                raise ValueError
            if float(score) > 0:
                relevant.setdefault(query, []).append(Need([Label(document)]))
        except (TypeError, ValueError):
            raise row.error("expected a query id, a document id and a score.") from None
    drafts = []
    for row in read_rows(folder / "queries.jsonl"):
        if not isinstance(text := row.get("text"), str):
            raise row.error("the query has no 'text'.")
        if (query := as_id(row.get("_id", "id"))) in relevant:
            drafts.append(Draft(query, text, [], relevant[query], row.where))
    return drafts
