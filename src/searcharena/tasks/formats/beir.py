"""BEIR, as a folder or on the hub, and qrels files: each relevant document is a fact."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from searcharena.core.errors import UsageError
from searcharena.documents.tables import as_id
from searcharena.files.rows import Row, hub_rows, load_hub, numbered_lines, read_rows
from searcharena.tasks.draft import Draft, Label, Need

Relevant = dict[str, list[Need]]
"""By the id of a query."""

_COLUMNS = ("query-id", "corpus-id", "score")


def is_beir(folder: Path) -> bool:
    return (folder / "queries.jsonl").is_file() and (folder / "qrels").is_dir()


def read_beir(folder: Path, split: str) -> list[Draft]:
    splits = {path.stem: path for path in sorted((folder / "qrels").glob("*.tsv"))}
    if split not in splits:
        raise UsageError(f"{folder} has no split {split!r}. Set task_dataset_split to one of {list(splits)}.")
    return _drafts(read_rows(folder / "queries.jsonl"), _relevant(read_rows(splits[split], _COLUMNS)))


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


def read_hub_beir(source: str, qrels: str, split: str) -> list[Draft]:
    relevant = _relevant(hub_rows(load_hub(qrels, split), qrels))
    return _drafts(hub_rows(load_hub(source, "queries", "queries"), source), relevant)


def read_qrels(path: Path) -> Relevant:
    """TREC's four fields a line, or BEIR's three under a header."""
    return _relevant(_judgements(path))


def _judgements(path: Path) -> Iterator[Row]:
    for line, where in numbered_lines(path):
        if "corpus-id" in line:
            continue
        fields = line.split("\t") if line.count("\t") > 1 else line.split()
        if len(fields) not in (3, 4):
            raise UsageError(f"{where}: expected a query id, 0 or Q0, a document id and a score.")
        yield Row(dict(zip(_COLUMNS, [fields[0], *fields[-2:]], strict=True)), where)


def _relevant(rows: Iterable[Row]) -> Relevant:
    relevant: Relevant = {}
    for row in rows:
        query, document, score = (row.get(column) for column in _COLUMNS)
        try:
            if query is None or document is None:
                raise ValueError
            if float(score) > 0:
                relevant.setdefault(str(query), []).append(Need([Label(str(document))]))
        except (TypeError, ValueError):
            raise row.error("expected a query id, a document id and a score.") from None
    return relevant


def _drafts(queries: Iterable[Row], relevant: Relevant) -> list[Draft]:
    drafts = []
    for row in queries:
        if not isinstance(text := row.get("text"), str):
            raise row.error("the query has no 'text'.")
        if (query := as_id(row.get("_id", "id"))) in relevant:
            drafts.append(Draft(query, text, [], relevant[query], row.where))
    return drafts
