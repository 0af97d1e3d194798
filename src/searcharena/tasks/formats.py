"""Rows of the multi-hop benchmarks, and plain rows, as drafts."""

import ast
import re
from collections.abc import Mapping
from typing import Any

from searcharena.corpus.chunking import split_chunk_id
from searcharena.corpus.document import Document
from searcharena.corpus.readers.tables import as_id, numbered
from searcharena.corpus.rows import Row
from searcharena.tasks.draft import Draft, Label, Need, Skip

QUESTION = ("question", "query")
ANSWER = (
    "answer",
    "answers",
    "gold_answer",
    "golden_answers",
    "ground_truth",
    "expected_answer",
    "true_answer",
    "reference",
)
GOLD = ("gold_doc_ids", "document_ids", "gold_titles", "gold_chunk_ids")
COLUMNS = (*QUESTION, *ANSWER, *GOLD)


class Pool:
    """The documents that rows bring with them."""

    def __init__(self) -> None:
        self.documents: dict[str, Document] = {}
        self._by_title: dict[str, dict[str, str]] = {}

    def add(self, doc_id: str, text: str, title: str = "") -> None:
        url = doc_id if doc_id.startswith(("http://", "https://")) else ""
        self.documents.setdefault(doc_id, Document(doc_id, text, title, url))

    def add_paragraph(self, title: str, text: str) -> str:
        """Returns its id. One title may head several paragraphs."""
        known = self._by_title.setdefault(title, {})
        if text not in known:
            known[text] = numbered(title or "untitled", len(known) + 1)
            self.add(known[text], text, title)
        return known[text]


def hotpot(row: Row, name: str, pool: Pool) -> Draft:
    """HotpotQA and 2Wiki."""
    paragraphs = dict(_pairs(row.get("context"), "title", "sentences", "content"))
    ids = {
        title: pool.add_paragraph(title, " ".join(filter(None, map(str.strip, sentences))))
        for title, sentences in paragraphs.items()
    }
    supporting: dict[str, list[int]] = {}
    for title, index in _pairs(row.get("supporting_facts"), "title", "sent_id"):
        supporting.setdefault(title, []).append(int(index))
    needs = []
    for title, indexes in supporting.items():
        sentences = paragraphs.get(title, [])
        quotes = [sentences[i] for i in indexes] if all(0 <= i < len(sentences) for i in indexes) else []
        needs.append(Need([Label(ids.get(title), tuple(filter(str.strip, quotes)), title)]))
    return _draft(row, name, needs)


def musique(row: Row, name: str, pool: Pool) -> Draft:
    needs = []
    for paragraph in row.get("paragraphs"):
        doc_id = pool.add_paragraph(paragraph["title"], paragraph["paragraph_text"])
        if paragraph.get("is_supporting"):
            needs.append(Need([Label(doc_id, title=paragraph["title"])]))
    if row.get("answerable") is False:
        raise Skip("marked as unanswerable")
    return _draft(row, name, needs)


def plain(row: Row, name: str, pool: Pool) -> Draft:
    labels = [Label(as_id(doc_id)) for doc_id in _list(row.get("gold_doc_ids", "document_ids"))]
    labels = labels or [Label(title, title=title) for title in _list(row.get("gold_titles"))]
    # Another chunker numbered these, so only the document carries over.
    chunks = (split_chunk_id(chunk_id) or (chunk_id,) for chunk_id in _list(row.get("gold_chunk_ids")))
    labels = labels or [Label(chunk[0]) for chunk in chunks]
    return _draft(row, name, [Need([label]) for label in dict.fromkeys(labels)])


def _draft(row: Row, name: str, needs: list[Need]) -> Draft:
    question = row.get(*QUESTION)
    if question is None or not str(question).strip():
        raise Skip("the question is empty")
    if not isinstance(question, str):
        raise row.error(f"the question must be text, not {type(question).__name__}.")
    answers = _list(row.get(*ANSWER), split=False) + _list(row.get("answer_aliases"))
    level = row.get("difficulty", "level")
    difficulty = level.strip().lower() if isinstance(level, str) else ""
    task_id = row.get("id", "_id", "task_id")
    return Draft(as_id(name if task_id is None else task_id), question, answers, needs, row.where, difficulty)


def _pairs(value: Any, first: str, *second: str) -> list[Any]:
    """Lists of pairs, or the hub's columns."""
    if isinstance(value, Mapping):
        column = next((value[name] for name in second if name in value), None) or []
        return list(zip(value[first], column, strict=True))
    pairs = value or []
    return [(p[first], next(p[n] for n in second if n in p)) if isinstance(p, Mapping) else p for p in pairs]


def _list(value: Any, split: bool = True) -> list[str]:
    """A list, or a cell that holds one: as JSON or Python writes it, or with | or ; between items."""
    if isinstance(value, str) and re.fullmatch(r"\s*\[.*\]\s*", value, re.DOTALL):
        try:
            value = ast.literal_eval(value.strip())
        except (ValueError, SyntaxError, RecursionError):
            value = value.strip(" []").split(",") if split else value
    if isinstance(value, str) and split:
        value = re.split(r"[|;\n]", value)
    items = [] if value is None else value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        raise TypeError(f"expected text or a list of texts, found {str(value)[:60]}")
    texts = (item.strip() if isinstance(item, str) else as_id(item) for item in items if item is not None)
    return list(filter(None, texts))
