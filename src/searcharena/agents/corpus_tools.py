"""The tools of `context-1` and `search-rl` behind one face, so that a built-in agent plays both.

They show what a model would see, and no labels, and keep the last turn for the answer.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from searcharena.episode import Episode
from searcharena.retrieval.retriever import MAX_QUERY_CHARS
from searcharena.steps import Passage, Step, held
from searcharena.toolkit.budget import used
from searcharena.toolkit.corpus_env import CorpusEnv

Wanted = Callable[[Passage], bool]

_PART = re.compile(r" \(part \d+ of \d+\)$")


class Chunk(NamedTuple):
    id: str
    doc_id: str
    title: str
    text: str


class CorpusTools:
    def __init__(self, episode: Episode) -> None:
        assert isinstance(episode.env, CorpusEnv)
        self._episode, self._budget = episode, episode.env.budget
        self.question = episode.task.question
        self.shown: dict[str, Chunk] = {}
        """Every chunk whose whole text was shown."""

    @property
    def held(self) -> dict[str, Passage]:
        return held(self._episode.steps)

    @property
    def fullness(self) -> float:
        return used(self.held) / self._budget

    @property
    def turns_left(self) -> int:
        """Not counting the one for the answer."""
        return self._episode.env.max_turns - self._episode.turns - 1

    def search(self, query: str, k: int | None = None, wanted: Wanted | None = None) -> list[Chunk]:
        """Search, and hold the results. Where holding is a choice, only the `wanted` ones."""
        return self._chunks(self._call("search_corpus", query=query[:MAX_QUERY_CHARS], k=k))

    def grep(self, pattern: str, k: int | None = None) -> list[Chunk]:
        return self._chunks(self._call("grep_corpus", pattern=pattern, k=k))

    def read(self, name: str) -> list[Chunk]:
        return self._chunks(self._call("read_document", doc_id=name))

    def keep_only(self, keep: Iterable[str]) -> None:
        kept = set(keep)
        if rest := [chunk_id for chunk_id in self.held if chunk_id not in kept]:
            self._prune(rest)

    def submit(self, answer: str, chunk_ids: Iterable[str]) -> None:
        self._episode.call("submit_answer", {"answer": answer, "supporting_doc_ids": list(chunk_ids)})

    def _prune(self, chunk_ids: list[str]) -> None:
        self._call("prune_chunks", doc_ids=chunk_ids)

    def _call(self, tool: str, **arguments: Any) -> Step:
        if self.turns_left < 1 or tool not in self._episode.env.toolbox:
            return Step()
        return self._episode.call(tool, {name: v for name, v in arguments.items() if v is not None})

    def _chunks(self, step: Step) -> list[Chunk]:
        for passage in step.passages:
            if block := step.text[slice(*passage.at)]:
                heading, _, text = block.partition("\n")
                title = _PART.sub("", heading).strip()
                self.shown[passage.chunk_id] = Chunk(passage.chunk_id, passage.doc_id, title, text)
        return [self.shown[chunk_id] for chunk_id in step.chunk_ids]


class SnippetTools(CorpusTools):
    """Those of `search-rl`, where a search shows snippets and only a read fills the context."""

    def search(self, query: str, k: int | None = None, wanted: Wanted | None = None) -> list[Chunk]:
        listed = self._call("search", query=query[:MAX_QUERY_CHARS], top_k=k).passages
        chunk_ids = [passage.chunk_id for passage in listed if wanted is None or wanted(passage)]
        return self._chunks(self._call("read", chunk_ids=chunk_ids)) if chunk_ids else []

    def grep(self, pattern: str, k: int | None = None) -> list[Chunk]:
        """There is no grep here, so this searches for the pattern's words."""
        return self.search(" ".join(re.findall(r"(?<!\\)\w+", pattern)), k)

    def read(self, name: str) -> list[Chunk]:
        """Only listed chunks can be read here."""
        listed = any(name in step.chunk_ids for step in self._episode.steps)
        return self._chunks(self._call("read", chunk_ids=[name])) if listed else []

    def submit(self, answer: str, chunk_ids: Iterable[str]) -> None:
        self._episode.call("answer", {"answer": answer, "supporting_chunk_ids": list(chunk_ids)})

    def _prune(self, chunk_ids: list[str]) -> None:
        self._call("prune", chunk_ids=chunk_ids)
