"""The files that Chroma's context-1-data-gen writes, as drafts."""

import re
from collections.abc import Iterator
from typing import Any

from searcharena.documents.tables import as_id
from searcharena.files.rows import Row
from searcharena.tasks.draft import Draft, Label, Need, Pool, Skip
from searcharena.tasks.row_reader import RowReader

NAME = "Chroma"

_LEGAL = ("extraction_result", "892", "CTNF")
_TRUNCATED = re.compile(r"\A\[Page truncated from [\d,]+ tokens\]\s*")


def fits(row: Row) -> bool:
    return row.is_typed and row.has("supporting_items", "truth", *_LEGAL)


def read(row: Row, reader: RowReader) -> list[Draft]:
    if row.has("supporting_items", "truth"):
        return [chroma(row, "", reader.pool, reader.earlier)]
    _add_patents(row, reader.pool)
    return list(_prior_art(row))


def chroma(row: Row, name: str, pool: Pool, earlier: list[Row]) -> Draft:
    """`name` stands in for a missing id. `earlier` holds the rows of the levels below, and is updated."""
    filtered = {_id(item) for item in row.get("filtered_distractors") or ()}
    distractors = {k: v for k, v in _contents(row, "distractors_and_contents") if k not in filtered}
    for doc_id, text in [*_contents(row, "items_and_contents"), *distractors.items()]:
        pool.add(doc_id, _TRUNCATED.sub("", text))

    level = _level(row)
    earlier[:] = [*(lower for lower in earlier if _level(lower) < level), row]
    if row.get("passed_verification") is False:
        raise Skip("failed verification")
    if row.get("question") is None or (truth := row.get("truth")) is None:
        raise Skip("the question or the truth is null")
    if len(earlier) <= level and row.get("bridging_item"):
        raise Skip("the levels below it are missing")

    needs = []
    for part in earlier:
        for item in filter(None, [part.get("bridging_item"), *(part.get("supporting_items") or ())]):
            labels = [_label(item), *map(_label, item.get("additional_chunks") or ())]
            needs.append(Need(labels, bears_answer=part is row and bool(item.get("contains_truth"))))
    question = "\n\n".join([*filter(None, (part.get("clues") for part in earlier)), row.get("question")])
    answers = [str(answer) for answer in [truth, *(row.get("answer_aliases") or ())]]
    task_id = as_id(row.get("id", "task_id") or name)
    return Draft(task_id, question, answers, needs, row.where, str(row.get("difficulty") or "").lower())


def _add_patents(row: Row, pool: Pool) -> None:
    """The documents of a legal file."""
    patents = {**(row.get("similar_patents") or {}), **((row.get("892") or {}).get("references") or {})}
    for doc_id, patent in patents.items():
        if patent:
            claims = patent.get("claims") or []
            claims = [claims] if isinstance(claims, str) else claims
            parts = [patent.get("abstract"), patent.get("spec"), *claims]
            pool.add(doc_id, "\n\n".join(filter(None, parts)), patent.get("title") or "")


def _prior_art(row: Row) -> Iterator[Draft]:
    """The tasks of a legal file, which have no answer."""
    for rejection in (row.get("extraction_result") or {}).get("extracted") or ():
        if task := rejection.get("eval"):
            needs = [Need([Label(doc_id)]) for doc_id in task["positive_docids"]]
            yield Draft("", task["task"], [], needs, row.where)


def _level(row: Row) -> int:
    return level if isinstance(level := row.get("level"), int) else 0


def _contents(row: Row, key: str) -> list[tuple[str, str]]:
    # Arrow gives each row the keys of all rows, with null for those it lacks.
    return [(doc_id, text) for doc_id, text in dict(row.get(key) or {}).items() if text is not None]


def _id(item: Any) -> str:
    if not isinstance(item, dict):
        return as_id(item)
    return as_id(item["id"] if item.get("id") is not None else item.get("url") or item["id"])


def _label(item: dict[str, Any]) -> Label:
    quotes = [item.get(key) or [] for key in ("item_quotes", "truth_quotes")]
    return Label(
        _id(item), tuple(q for group in quotes for q in ([group] if isinstance(group, str) else group))
    )
