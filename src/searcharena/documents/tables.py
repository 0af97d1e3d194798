"""Documents from rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from searcharena.core.errors import listing
from searcharena.documents.document import Document
from searcharena.documents.titles import title_of
from searcharena.files.decoding import Note
from searcharena.files.rows import Row
from searcharena.files.sheets import column_key


@dataclass(frozen=True)
class Fields:
    """The columns to read. Left at their defaults, they also find the usual other names."""

    id: str = "id"
    text: str = "text"

    @property
    def ids(self) -> tuple[str, ...]:
        return ("id", "_id", "doc_id", "docid", "document_id") if self.id == "id" else (self.id,)

    @property
    def texts(self) -> tuple[str, ...]:
        return ("text", "contents", "content") if self.text == "text" else (self.text,)

    @property
    def names_text_column(self) -> bool:
        return self.text != "text"

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.texts, *self.ids, "title")


def as_id(value: Any) -> str:
    """An id as text. Spreadsheets and data frames turn 7 into 7.0."""
    text = str(value).strip()
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def documents(rows: Iterable[Row], fields: Fields, name: str, note: Note | None = None) -> Iterator[Document]:
    """A row with no id takes its title, its URL, or else `name` and its number."""
    unnamed: Counter[str] = Counter()
    filled: set[str] = set()
    for number, row in enumerate((row for outer in rows for row in outer.under("documents")), 1):
        text = row.get(*fields.texts)
        if text is None and row.has("published_at"):  # MultiHop-RAG's articles
            text = row.get("body")
        if text is None and _is_mail(row):
            for thread, messages in row.data.items():
                yield Document(thread, "".join(m["text"] or "" for m in messages), origin=row.where)
            continue
        if text is None and not row.has(*fields.texts):
            raise row.error(f"no {fields.text!r} among {list(row.data)[:12]}. Set corpus_text_field.")
        if isinstance(text, list) and all(isinstance(part, str) for part in text):
            text = "\n".join(text)
        if isinstance(text, list | dict | bytes):
            raise row.error(f"{fields.text!r} must be text, not {type(text).__name__}.")

        metadata = row.data.get("metadata")
        extra = metadata if isinstance(metadata, dict) else {}
        if note:
            filled.update(
                key for key, value in (*row.data.items(), *extra.items()) if value and value is not extra
            )
        title = str(row.get("title") or extra.get("title") or "")
        url = str(row.get("url") or extra.get("url") or "")
        doc_id = row.get(*fields.ids)
        if doc_id is None:
            if fields.id != "id":
                raise row.error(f"no {fields.id!r} among {list(row.data)[:12]}. Check corpus_id_field.")
            doc_id = title or url or f"{name}-{number}"
            unnamed[doc_id] += 1
            doc_id = numbered(doc_id, unnamed[doc_id])
        document = Document(as_id(doc_id), "" if text is None else str(text), title, url, row.where)
        if not title and row.column(*fields.texts) == "contents" and (title := title_of(document.text)):
            document = document._replace(title=title, is_title_in_text=True)
        yield document
    read = {*map(column_key, (*fields.columns, "url", "body" if "published_at" in filled else ""))}
    unread = sorted(key for key in filled if column_key(key) not in read)
    if note and unread and not fields.names_text_column:
        note(f"these fields are not indexed: {listing(unread)}. What a search must find belongs in the text")


def numbered(title: str, occurrence: int) -> str:
    """An id from a title, which may repeat."""
    return title if occurrence == 1 else f"{title} #{occurrence}"


def _is_mail(row: Row) -> bool:
    """The shape of epstein_only.json: lists of messages by thread id."""
    return bool(row.data) and all(
        isinstance(thread, list) and all(isinstance(m, dict) and "text" in m for m in thread)
        for thread in row.data.values()
    )
