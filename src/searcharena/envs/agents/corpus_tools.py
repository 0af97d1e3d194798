"""The tools of `context-1` and `search-rl` behind one face, so that a built-in agent plays both.

They show what a model would see, and no labels, and keep the last turn for the answer.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from searcharena.core.dialects import Call
from searcharena.core.episode import Episode
from searcharena.core.steps import Passage, Step, held
from searcharena.envs.shared.budget import used
from searcharena.envs.shared.handles import HandleConfig, Handles
from searcharena.retrieval.retriever import MAX_QUERY_CHARS

Wanted = Callable[[Passage], bool]

_PART = re.compile(r" \(part \d+(?: of |/)\d+\)$")
_QUALIFIER = re.compile(r"\s*\([^()]*\)$")


class Chunk(NamedTuple):
    id: str
    doc_id: str
    title: str
    text: str


def subject_of(title: str) -> str:
    """A title as other texts mention it: "Rush" for "Rush (band)"."""
    return _QUALIFIER.sub("", title)


class CorpusTools:
    def __init__(self, episode: Episode) -> None:
        assert episode.env.budget
        self._episode, self._budget = episode, episode.env.budget
        self.question = episode.task.question
        self.shown: dict[str, Chunk] = {}
        """Every chunk whose whole text was shown."""
        self._reason = ""
        self._waiting: list[Call] = []

    @property
    def held(self) -> dict[str, Passage]:
        return held(self._episode.steps)

    @property
    def fullness(self) -> float:
        return used(self.held) / self._budget

    @property
    def room(self) -> int:
        return self._budget - used(self.held)

    @property
    def blocked(self) -> bool:
        """Whether the context is so full that the environment refuses to search or read."""
        return self.room <= 0

    @property
    def turns_left(self) -> int:
        """Not counting the one for the answer."""
        return self._episode.env.max_turns - self._episode.turns - 1

    def names(self, chunk_ids: Iterable[str]) -> list[str]:
        """The ids as a model would write them, which is as handles where it is shown handles."""
        config = self._episode.env.config
        handles = Handles(self._episode.steps, isinstance(config, HandleConfig) and config.short_ids)
        return [handles.mention(chunk_id) for chunk_id in chunk_ids]

    def explain(self, reason: str) -> None:
        """Add a sentence to the line that opens the next turn."""
        self._reason = f"{self._reason} {reason}".strip()

    def room_for_a_search(self) -> int:
        """What the next search is likely to take of the context, to judge by the earlier ones."""
        sizes = [sum(p.cost for p in step.passages if p.held) for step in self._episode.steps]
        return max(sizes, default=0)

    def search(self, query: str, k: int | None = None, wanted: Wanted | None = None) -> list[Chunk]:
        """Search, and hold the results. Where holding is a choice, only the `wanted` ones."""
        return self._chunks(self._call("search_corpus", query=query[:MAX_QUERY_CHARS], k=k))

    def grep(self, pattern: str, k: int | None = None) -> list[Chunk]:
        return self._chunks(self._call("grep_corpus", pattern=pattern, k=k))

    def read(self, name: str) -> list[Chunk]:
        return self._chunks(self._call("read_document", doc_id=self.names([name])[0]))

    def keep_only(self, keep: Iterable[str]) -> None:
        if rest := self._besides(keep):
            self._prune(rest)

    def first_keep_only(self, keep: Iterable[str], reason: str) -> None:
        """Prune in the same turn as the next call, which saves a turn."""
        if (rest := self._besides(keep)) and not self._waiting:
            self.explain(reason)
            self._waiting.append(Call("prune_chunks", {"doc_ids": self.names(rest)}))

    def submit(self, answer: str, chunk_ids: Iterable[str]) -> None:
        self._take_turn("submit_answer", {"answer": answer, "supporting_doc_ids": self.names(chunk_ids)})

    def _besides(self, keep: Iterable[str]) -> list[str]:
        kept = set(keep)
        return [chunk_id for chunk_id in self.held if chunk_id not in kept]

    def _prune(self, chunk_ids: list[str]) -> None:
        self._call("prune_chunks", doc_ids=self.names(chunk_ids))

    def _call(self, tool: str, **arguments: Any) -> Step:
        if self.turns_left < 1 or tool not in self._episode.env.toolbox:
            self._reason, self._waiting = "", []
            return Step()
        return self._take_turn(tool, {name: v for name, v in arguments.items() if v is not None})

    def _take_turn(self, tool: str, arguments: dict[str, Any]) -> Step:
        episode = self._episode
        if not self._reason:
            return episode.call(tool, arguments)
        message = episode.env.dialect.write(Call(tool, arguments), episode.turns + 1)
        message["content"] = f"{self._reason}\n{message['content']}".strip()
        for call in self._waiting:
            (written,) = episode.env.dialect.write(call, episode.turns + 1)["tool_calls"]
            message["tool_calls"].insert(0, {**written, "id": f"{written['id']}_first"})
        self._reason, self._waiting = "", []
        return episode.act(message)[-1]

    def _chunks(self, step: Step) -> list[Chunk]:
        for passage in step.passages:
            if block := step.text[slice(*passage.at)]:
                heading, _, text = block.partition("\n")
                title = _PART.sub("", heading).strip()
                self.shown[passage.chunk_id] = Chunk(passage.chunk_id, passage.doc_id, title, text)
        return [self.shown[chunk_id] for chunk_id in step.chunk_ids]


class SnippetTools(CorpusTools):
    """Those of `search-rl`, where a search shows snippets and only a read fills the context."""

    @property
    def blocked(self) -> bool:
        return bool(self.fullness >= self._episode.env.config.hard_budget_threshold)

    def search(self, query: str, k: int | None = None, wanted: Wanted | None = None) -> list[Chunk]:
        explained = bool(self._reason)
        listed = self._call("search", query=query[:MAX_QUERY_CHARS], top_k=k).passages
        chunk_ids = [passage.chunk_id for passage in listed if wanted is None or wanted(passage)]
        if not chunk_ids:
            return []
        if explained:
            self.explain("I read what looks right in full, since I can cite only what I hold.")
        return self._chunks(self._call("read", chunk_ids=self.names(chunk_ids)))

    def grep(self, pattern: str, k: int | None = None) -> list[Chunk]:
        """There is no grep here, so this searches for the pattern's words."""
        return self.search(" ".join(re.findall(r"(?<!\\)\w+", pattern)), k)

    def read(self, name: str) -> list[Chunk]:
        """Only listed chunks can be read here."""
        listed = any(name in step.chunk_ids for step in self._episode.steps)
        return self._chunks(self._call("read", chunk_ids=self.names([name]))) if listed else []

    def first_keep_only(self, keep: Iterable[str], reason: str) -> None:
        """Every call takes a step here, so there is no turn to save."""
        if rest := self._besides(keep):
            self.explain(reason)
            self._prune(rest)

    def submit(self, answer: str, chunk_ids: Iterable[str]) -> None:
        self._take_turn("answer", {"answer": answer, "supporting_chunk_ids": self.names(chunk_ids)})

    def _prune(self, chunk_ids: list[str]) -> None:
        self._call("prune", chunk_ids=self.names(chunk_ids))
