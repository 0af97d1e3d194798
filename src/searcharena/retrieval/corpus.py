"""A Corpus is a store of documents together with a retriever that searches them."""

import logging
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from searcharena.core.errors import UsageError
from searcharena.corpus import sources as readers
from searcharena.corpus.build import RetrieverHooks, Settings, ensure_index
from searcharena.corpus.manifest import is_index
from searcharena.corpus.migration import migrated
from searcharena.corpus.scopes import Scope
from searcharena.corpus.search_files import SearchIndexWriter
from searcharena.corpus.sources.memory import in_memory
from searcharena.corpus.store import Store, check_request
from searcharena.documents.document import Document, Hit, Omission, Source
from searcharena.documents.tables import Fields
from searcharena.retrieval.choose import add_missing_postings, open_retriever
from searcharena.retrieval.config import RetrieverConfig
from searcharena.retrieval.dense.earlier import link_vectors
from searcharena.retrieval.retriever import MAX_QUERY_CHARS

account_log = logging.getLogger("searcharena.account")


class Corpus(Store):
    def __init__(self, folder: Path, retrieval: Mapping[str, Any] | None = None) -> None:
        """Open a built index. `Corpus.open` takes any source."""
        self.retrieval = RetrieverConfig.parse(retrieval or {}).retrieval()
        """The arguments that chose the retriever, less those at their defaults."""
        folder = migrated(folder, _open_writer)
        while True:  # an index that is refreshed meanwhile could give some files of each version
            version = folder.stat().st_ino if folder.exists() else None
            super().__init__(folder)
            self.retriever = open_retriever(RetrieverConfig.parse(self.retrieval), self)
            if folder.stat().st_ino == version:
                break

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the same folder."""
        return type(self), (self.path.resolve(), self.retrieval), self.fingerprint

    def __setstate__(self, fingerprint: str) -> None:
        if fingerprint != self.fingerprint:
            raise UsageError(f"The index in {self.path} was refreshed while in use. Open it again.")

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
        encoding: str | None = None,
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
        if isinstance(source, str | os.PathLike):
            if is_index(folder := Path(source).expanduser()):
                return cls(folder, retrieval)
            source = readers.source_of(os.fspath(source), fields, split, config, encoding=encoding)
        elif not isinstance(source, Source | Iterable):
            raise UsageError(f"A corpus is a path, or rows of documents, not a {type(source).__name__}.")
        elif not isinstance(source, Source):
            source = in_memory(list(source), fields)
        hooks = RetrieverHooks(_open_writer, link_vectors, lambda folder: cls(folder, retrieval))
        folder = ensure_index(source, settings, hooks, Path(out).expanduser() if out else None)
        add_missing_postings(folder)
        opened = cls(folder, retrieval)
        if opened.account:
            account_log.warning("%s", _in_one_line(opened.account))
        return opened

    def search(
        self, query: str, k: int = 10, *, exclude: Collection[str] = (), within: str | Scope | None = None
    ) -> list[Hit]:
        """The best chunks for plain words, leaving out the chunk ids in `exclude`.

        `within` keeps the search to a document, a folder, or the files whose paths have some words.
        """
        check_request("query", query, MAX_QUERY_CHARS, k)
        scope = self.scope(within)
        if not k or not query.strip():
            return []
        return self.retriever.search(query, min(k, self.num_chunks), exclude=exclude, within=scope)


def _open_writer(folder: Path, earlier: Path | None, expects_updates: bool) -> SearchIndexWriter:
    """Imported only for a build, since Arrow's kernels take time and memory to load."""
    from searcharena.retrieval.lexical.writer import Bm25Writer

    return Bm25Writer(folder, earlier, expects_updates)


def _in_one_line(account: list[Omission]) -> str:
    skipped = [line for line in account if line.skipped]
    first = (skipped or account)[0]
    if len(account) == 1:
        return str(first)
    total = f" In all, {len(skipped):,} files were skipped." if len(skipped) > 1 else ""
    return f"{first} And {len(account) - 1:,} more, which `searcharena index` lists.{total}"
