"""The usual names of a task file's columns, and the values under them."""

import json
import re
import string
from collections.abc import Mapping, Sequence
from typing import Any

from searcharena.files.rows import Row
from searcharena.files.sheets import column_key

QUESTION = (
    *("question", "query", "problem", "user_input", "prompt", "questions"),
    *("question_text", "test_question", "user_question", "user_query", "q", "input"),
)
ID = ("id", "_id", "task_id", "question_id", "query_id", "qid", "interaction_id")
GROUPS = (
    *("data_source", "category", "subcategory", "question_category", "question_type", "type", "topic"),
    *("group", "department", "reasoning_types", "answer_type", "problem_topic", "problem_category"),
)

EXPECTED = ("expected_answer", "expected_answers", "correct_answer", "expected_response", "expected_output")
ALSO_RIGHT = (
    *("answers", "gold_answer", "golden_answers", "gold_answers", "golden_answer", "ground_truth"),
    *("ground_truths", "ground_truth_answer", "true_answer", "reference_answer", "accepted_answers"),
)
LAST_RESORT = ("reference", "expected", "ideal_answer", "ideal", "target", "truth", "final_answer", "a")
ANSWER = ("answer", *ALSO_RIGHT, *EXPECTED, *LAST_RESORT)
ALIASES = ("answer_aliases", "aliases", "alternative_answers", "alt_ans", "also_accept")
KIND = ("answer_kind", "answer_type", "answer_format", "kind", "type", "question_type")
TOLERANCE = ("tolerance", "answer_tolerance", "margin_of_error")
SUBANSWERS = ("subanswers", "sub_answers")

GOLD_IDS = ("gold_doc_ids", "document_ids", "expected_doc_ids", "gold_ids", "relevant_doc_ids")
GOLD = (*GOLD_IDS, "gold_titles", "gold_chunk_ids")
SOURCE = (
    *("source_file", "source_files", "source_document", "source_documents", "source_doc", "source_docs"),
    *("source_filename", "expected_source", "expected_sources", "reference_document", "file_name", "file"),
    *("files", "file_path", "document_name", "doc_name", "document", "documents", "doc", "doc_id", "doc_ids"),
    *("document_id", "source", "sources", "corpus_id", "found_in", "where_to_find", "where_to_find_it"),
)
PAGE = (
    *("page", "pages", "page_number", "page_numbers", "page_no", "source_page", "evidence_page"),
    *("evidence_pages", "slide"),
)
QUOTE = ("quote", "quotes", "source_quote", "supporting_quote", "evidence_quote", "evidence_text", "excerpt")
NEUTRAL = ("neutral_doc_ids", "neutral_sources", "neutral_source", "optional_sources", "also_relevant")
EXCLUDED = ("excluded_ids", "excluded_doc_ids")

_PAGE_WORDS = frozenset("page pg slide tab worksheet".split())
_BESIDE_PAGE_WORDS = frozenset(
    """sheet section clause para paragraph item row cell heading no num number name ref reference location
    source pdf or and s if known optional""".split()
)
_HINTS = {
    "page_column": r"page|\btabs?\b|slide|section|clause|location",
    "source_column": r"source|\bdoc|\bfile|where|found",
    "quote_column": r"quot|excerpt|extract|passage|snippet|evidence",
    "answer_column": r"answer|expected|truth",
}


def page_columns(row: Row) -> list[str]:
    """A sheet may also join the usual names in any way: "Page / tab", "Slide or section no."."""
    if row.is_typed:
        return list(PAGE)
    words = {key: {w.removesuffix("s") or w for w in re.findall(r"[a-z]+", key.lower())} for key in row.data}
    joined = (
        key for key, own in words.items() if own & _PAGE_WORDS and own <= _PAGE_WORDS | _BESIDE_PAGE_WORDS
    )
    return [*PAGE, *(key for key in joined if not key[-1].isdigit())]


def hints(ignored: Sequence[str], used: Sequence[str]) -> list[str]:
    """How to have a column read whose name is like one that we read, where none such is in use."""
    found = []
    for argument, pattern in _HINTS.items():
        alike, taken = ([c for c in names if re.search(pattern, c.lower())] for names in (ignored, used))
        if alike and not taken:
            named = json.dumps({argument: alike[0]}, ensure_ascii=False)
            found.append(f"If {alike[0]!r} holds each row's {argument.split('_')[0]}, pass -a '{named}'.")
    return found


def value_of(row: Row, given: str | None, usual: Sequence[str] = ()) -> Any:
    """The value in the column that the user has named, or else in one of the `usual` ones."""
    if given is None:
        return row.get(*usual)
    if row.has(given) or "." not in given:
        return row.get(given) if given else None
    outer, *inner = given.split(".")
    value = row.get(outer)
    for key in inner:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def peek(row: Row, *names: str) -> Any:
    """A value, without counting its column as used."""
    return row.data[key] if (key := row.column(*names)) else None


def numbered_values(row: Row, names: Sequence[str]) -> list[Any]:
    """The values of a sheet's columns such as "Source 1" and "Source 2"."""
    if row.is_typed:
        return []
    stems = ((key, column_key(key).rstrip(string.digits)) for key in row.data if key[-1:].isdigit())
    return [row.get(key) for key, stem in stems if stem in map(column_key, names)]


def group_name(column: str) -> str:
    return re.sub(r"[\s-]+", "_", column.strip().lower())


def has_column(columns: Sequence[str], name: str) -> bool:
    keys = set(map(column_key, columns))
    return column_key(name) in keys or column_key(name.partition(".")[0]) in keys
