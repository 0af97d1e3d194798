"""Reads what an agent handed in, from a row of a file or from what its function returned."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from searcharena.core.errors import UsageError
from searcharena.core.outputs import NamedSource, Output, RetrievedText
from searcharena.core.text import encodable, without_thinking
from searcharena.files.rows import Row
from searcharena.files.sheets import column_key
from searcharena.retrieval.results import field_of, read_result
from searcharena.tasks import columns
from searcharena.tasks.cells import is_placeholder, names_in, texts_in, written_list

# The names that only an agent's output has come before those that a sheet's labels may have too.
OWN_ANSWER = (
    *("response", "actual_output", "actual_answer", "prediction", "predicted_answer", "generated_answer"),
    *("model_answer", "model_response", "model_output", "agent_answer", "system_answer", "llm_answer"),
)
ANSWER = (*OWN_ANSWER, "answer", "output", "result", "final_answer")
OWN_SOURCES = ("citations", "cited_sources", "retrieved_sources", "retrieved_doc_ids", "source_nodes")
SOURCES = (*OWN_SOURCES, "sources", *columns.SOURCE)
OWN_CONTEXTS = ("retrieved_contexts", "retrieval_context", "contexts", "retrieved_chunks")
CONTEXTS = (*OWN_CONTEXTS, "context", "passages", "chunks")


class OutputColumns(NamedTuple):
    """Where the rows have each part. An empty name is a part that they lack."""

    answer: str = ""
    sources: str = ""
    contexts: str = ""
    pages: str = ""

    @classmethod
    def among(cls, names: Iterable[str]) -> "OutputColumns":
        names = list(names)
        return cls(*(first_column(names, usual) for usual in (ANSWER, SOURCES, CONTEXTS, columns.PAGE)))


def first_column(names: Sequence[str], wanted: Sequence[str]) -> str:
    """The first of `wanted` that is among `names`, as they spell it. "Source 1" stands for "Source"."""
    spelled = {column_key(name.rstrip("0123456789")): name.rstrip("0123456789 _") for name in names}
    spelled |= {column_key(name): name for name in names}
    return next((spelled[key] for key in map(column_key, wanted) if key in spelled), "")


def returned_output(returned: Any) -> Output | None:
    """What an agent's function returned, if that is a dict or LlamaIndex's Response."""
    if hasattr(returned, "source_nodes"):
        returned = {"answer": str(returned), "source_nodes": returned.source_nodes}
    if not isinstance(returned, Mapping):
        return None
    row = Row({str(name): value for name, value in returned.items()}, "The agent")
    if not any(found := OutputColumns.among(row.data)):
        raise UsageError(f"The agent returned {list(row.data)[:12]}. Return answer, and sources or contexts.")
    try:
        return read_output(row, found)
    except (TypeError, ValueError) as error:
        raise UsageError(f"What the agent returned can't be read: {error}.") from None


def read_output(row: Row, found: OutputColumns) -> Output:
    """Raises TypeError or ValueError for a value of a shape that its column can't have."""
    sources: list[NamedSource] = []
    contexts: list[RetrievedText] = []
    joined: list[str] = []

    def add_object(item: Any) -> None:
        """Under either column, an object with text is a context, and one without is a source."""
        result = read_result(item)
        if result.text and result.text.strip():
            contexts.append(RetrievedText(result.text, result.names))
        elif name := next(iter([*result.paths, *result.ids]), result.title or field_of(item, "name")):
            sources.append(NamedSource(encodable(str(name)), _page_of(field_of(item, "metadata") or item)))
        elif result.text is None:
            raise TypeError(f"expected a source or a passage, found {str(item)[:60]}")

    for cell in _cells(row, found.sources):
        for item in names_in(cell) if isinstance(cell, str) else _items(cell):
            if isinstance(item, str | int | float):
                sources += map(NamedSource, _filled(texts_in(item)))
            else:
                add_object(item)
    for cell in _cells(row, found.contexts):
        if isinstance(cell, str):
            joined += _filled([cell])
            continue
        for item in _items(cell):
            if isinstance(item, str):
                contexts += map(RetrievedText, _filled([item]))
            else:
                add_object(item)
    pages = _filled([page for cell in _cells(row, found.pages) for page in names_in(cell)])
    answer = _answer_in(columns.value_of(row, found.answer))
    return Output(answer, _on_pages(sources, pages), tuple(contexts), "\n\n".join(joined))


def _cells(row: Row, column: str) -> list[Any]:
    values = [columns.value_of(row, column), *(columns.numbered_values(row, [column]) if column else ())]
    return [written_list(value) for value in values if value is not None]


def _items(cell: Any) -> list[Any]:
    items = cell if isinstance(cell, list | tuple | set | frozenset) else [cell]
    return [item for item in items if item is not None]


def _filled(texts: Iterable[str]) -> list[str]:
    stripped = (encodable(text).strip() for text in texts)
    return [text for text in stripped if text and not is_placeholder(text) and text.lower() != "none"]


def _page_of(item: Any) -> str:
    page, label = field_of(item, "page"), field_of(item, "page_label")
    if isinstance(page, int) and label is not None:  # LangChain's loaders give both, and count from 0
        return str(page + 1)
    values = (field_of(item, name) for name in (*columns.PAGE, "page_label"))
    return next((", ".join(texts_in(value)) for value in values if value is not None), "")


def _on_pages(sources: list[NamedSource], pages: list[str]) -> tuple[NamedSource, ...]:
    """A column of pages goes with one source, or has an entry for each."""
    if not (pages and sources):
        return tuple(sources)
    if len(pages) == len(sources):
        return tuple(source._replace(pages=page) for source, page in zip(sources, pages, strict=True))
    if len(sources) > 1:
        raise ValueError(f"{len(pages)} pages don't pair with {len(sources)} sources")
    return (sources[0]._replace(pages="; ".join(pages)),)


def _answer_in(value: Any) -> str:
    """A chain may give a chat message, and a list is an answer with several items."""
    value = field_of(value, "content") if field_of(value, "content") is not None else value
    return without_thinking(encodable(", ".join(texts_in(value)))).strip()
