"""A Corpus is a store of documents together with a retriever that searches them."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from searcharena.corpus import readers
from searcharena.corpus.build import Settings, ensure_index
from searcharena.corpus.document import Document, Hit, Source
from searcharena.corpus.manifest import is_index
from searcharena.corpus.readers.memory import in_memory
from searcharena.corpus.readers.tables import Fields
from searcharena.corpus.store import Store, check_request
from searcharena.errors import UsageError
from searcharena.retrieval.bm25 import Bm25Writer
from searcharena.retrieval.choose import open_retriever
from searcharena.retrieval.config import RetrieverConfig
from searcharena.retrieval.retriever import MAX_QUERY_CHARS


class Corpus(Store):
    def __init__(self, folder: Path, retrieval: Mapping[str, Any] | None = None) -> None:
        """Open a built index. `Corpus.open` takes any source."""
        super().__init__(folder)
        self.retrieval = RetrieverConfig.parse(retrieval or {}).retrieval()
        """The arguments that chose the retriever, less those at their defaults."""
        self.retriever = open_retriever(RetrieverConfig.parse(self.retrieval), self)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the same folder."""
        return type(self), (self.path.resolve(), self.retrieval)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Nothing changes a corpus, so copies share it."""
        return self

    @classmethod
    def open(
        cls,
        source: str | os.PathLike[str] | Source | Iterable[Document | Mapping[str, Any]],
        *,
        chunk_size_chars: int = 1200,
        chunk_overlap_chars: int = 200,
        id_field: str = "id",
        text_field: str = "text",
        split: str = "train",
        config: str | None = None,
        max_docs: int = -1,
        out: str | os.PathLike[str] | None = None,
        **retrieval: Any,
    ) -> "Corpus":
        """Open a file, a folder, a hub data set, a built index, or rows in memory.

        The index is built on first use and cached by content and settings, or written to `out`.
        A built index keeps the settings that it was built with. `retrieval` takes `retriever` and the
        arguments of dense search.
        """
        settings = Settings(chunk_size_chars, chunk_overlap_chars, max_docs)
        fields = Fields(id_field, text_field)
        if not (isinstance(source, str | os.PathLike) and is_index(folder := Path(source).expanduser())):
            if isinstance(source, str | os.PathLike):
                source = readers.source_of(os.fspath(source), fields, split, config)
            elif not isinstance(source, Source | Iterable):
                raise UsageError(f"A corpus is a path, or rows of documents, not a {type(source).__name__}.")
            elif not isinstance(source, Source):
                source = in_memory(list(source), fields)
            folder = ensure_index(source, settings, Bm25Writer, Path(out).expanduser() if out else None)
        return cls(folder, retrieval)

    def search(self, query: str, k: int = 10, *, exclude: Collection[str] = ()) -> list[Hit]:
        """The best chunks for plain words, leaving out the chunk ids in `exclude`."""
        check_request("query", query, MAX_QUERY_CHARS, k)
        if not k or not query.strip():
            return []
        return self.retriever.search(query, min(k, self.num_chunks), exclude=exclude)
