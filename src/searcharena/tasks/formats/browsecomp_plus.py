"""BrowseComp-Plus's decrypted rows: a fact is an evidence document, and the gold ones bear the answer."""

from searcharena.corpus.sources.front_matter import title_in_front_matter
from searcharena.documents.tables import as_id
from searcharena.files.rows import Row
from searcharena.tasks.draft import Draft, Label, Need
from searcharena.tasks.row_reader import RowReader

NAME = "BrowseComp-Plus"


def fits(row: Row) -> bool:
    return row.has("evidence_docs", "gold_docs") and isinstance(row.data.get("query"), str)


def read(row: Row, reader: RowReader) -> list[Draft]:
    evidence, gold, _ = (_pooled(row, key, reader) for key in ("evidence_docs", "gold_docs", "negative_docs"))
    needs = [Need([Label(doc_id)], doc_id in gold) for doc_id in dict.fromkeys([*evidence, *gold])]
    return [reader.draft(row, needs)]


def _pooled(row: Row, key: str, reader: RowReader) -> list[str]:
    documents = row.get(key) or ()
    for document in documents:
        title = title_in_front_matter(document["text"])
        reader.pool.add(as_id(document["docid"]), document["text"], title, document.get("url") or "")
    return [as_id(document["docid"]) for document in documents]
