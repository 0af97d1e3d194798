"""BrowseComp-Plus's decrypted rows: a fact is an evidence document, and the gold ones bear the answer."""

import re

from searcharena.documents.tables import as_id
from searcharena.files.rows import Row
from searcharena.tasks.columns import Reading
from searcharena.tasks.draft import Draft, Label, Need

NAME = "BrowseComp-Plus"

_TITLE = re.compile(r"\A---\n(?:.+\n){0,10}?title: *(.*)")
_ENCRYPTED = re.compile(r"[A-Za-z0-9+/]{40,}={0,2}")


def fits(row: Row) -> bool:
    return row.has("evidence_docs", "gold_docs") and isinstance(row.data.get("query"), str)


def read(row: Row, reading: Reading) -> list[Draft]:
    if _ENCRYPTED.fullmatch(row.data["query"]):
        raise row.error("this row is still encrypted. Run BrowseComp-Plus's decrypt_dataset.py first.")
    evidence, gold, _ = (
        _pooled(row, key, reading) for key in ("evidence_docs", "gold_docs", "negative_docs")
    )
    needs = [Need([Label(doc_id)], doc_id in gold) for doc_id in dict.fromkeys([*evidence, *gold])]
    return [reading.draft(row, needs, id=as_id(row.get("query_id") or reading.name))]


def _pooled(row: Row, key: str, reading: Reading) -> list[str]:
    documents = row.get(key) or ()
    for document in documents:
        title = found[1].strip() if (found := _TITLE.match(document["text"])) else ""
        reading.pool.add(as_id(document["docid"]), document["text"], title, document.get("url") or "")
    return [as_id(document["docid"]) for document in documents]
