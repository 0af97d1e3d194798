"""The tools of `context-1` behind one face, so that a built-in agent plays every context policy.

They show what a model would see, and no labels, and keep the last turn for the answer. An agent plays one
question: in a bundle, its answer waits until the last question's is known.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from searcharena.contexts.handles import Handles
from searcharena.contexts.policy import Context, curated
from searcharena.contexts.prune import Prune
from searcharena.core.context import first_turn
from searcharena.core.dialects import Call
from searcharena.core.episode import Episode
from searcharena.core.steps import Passage, Step
from searcharena.retrieval.retriever import MAX_QUERY_CHARS
from searcharena.tasks.bundles import numbered, questions_of

Wanted = Callable[[Passage], bool]

_PART = re.compile(r" \(part \d+(?: of |/)\d+\)$")
_QUALIFIER = re.compile(r"\s*\([^()]*\)$")
_FOR_ITS_OWN_WORDS = 0.15
"""The share of the budget that an agent leaves for its next turn, where its own words count."""
_FEW_HITS = 2


class Chunk(NamedTuple):
    id: str
    doc_id: str
    title: str
    text: str


class Finding(NamedTuple):
    answer: str
    chunk_ids: list[str]


def subject_of(title: str) -> str:
    """A title as other texts mention it: "Rush" for "Rush (band)"."""
    return _QUALIFIER.sub("", title)


class CorpusTools:
    def __init__(self, episode: Episode, policy: Context) -> None:
        self.episode, self._policy = episode, policy
        self._questions = [task.question for task in questions_of(episode.task)]
        self.shown: dict[str, Chunk] = {}
        """Every chunk whose whole text was shown."""
        self._findings: list[Finding] = []
        """Of the questions that are done."""
        self._kept: list[str] = []
        """The chunks that matter for this question, as far as the agent has said."""
        self._first_step = 0
        self._reason = ""
        self._restated_in_turn = 0
        self._room_when_refused: int | None = None
        self._waiting: list[Call] = []

    # What the agent knows.

    @property
    def question(self) -> str:
        return self._questions[len(self._findings)]

    @property
    def has_begun(self) -> bool:
        """Whether a call was made for this question."""
        return len(self.episode.steps) > self._first_step

    @property
    def held(self) -> dict[str, Passage]:
        """The chunks that can be cited."""
        return dict(self._policy.citable(self.episode))

    @property
    def found(self) -> list[str]:
        """Those of them that came up for this question."""
        listed = {name for step in self.episode.steps[self._first_step :] for name in step.chunk_ids}
        return [name for name in self.held if name in listed]

    @property
    def fullness(self) -> float:
        return 1 - self.room / self._policy.budget

    @property
    def room(self) -> int:
        own_words = 0 if self._has("prune_chunks") else int(_FOR_ITS_OWN_WORDS * self._policy.budget)
        return self._policy.room(self.episode) - own_words

    @property
    def blocked(self) -> bool:
        """Whether the context is so full that the environment refuses to search or read."""
        return self.room <= 0

    @property
    def turns_left(self) -> int:
        """Not counting the one for the answer, nor a fair share for each question to come."""
        max_turns, later = self.episode.env.max_turns, len(self._questions) - len(self._findings) - 1
        return max_turns - self.episode.turns - 1 - later * (2 * max_turns // (3 * len(self._questions)))

    def names(self, chunk_ids: Iterable[str]) -> list[str]:
        """The ids as a model would write them, which is as handles where it is shown handles."""
        return list(map(Handles(self.episode.steps, self._policy.short_ids).mention, chunk_ids))

    def room_for_a_search(self) -> int:
        """What the next search is likely to take of the context, to judge by the earlier ones."""
        sizes = [sum(p.cost for p in step.passages if p.held) for step in self.episode.steps]
        return max(sizes, default=0)

    # What it does.

    def explain(self, reason: str) -> None:
        """Add a sentence to the line that opens the next turn."""
        self._reason = f"{self._reason} {reason}".strip()

    def search(self, query: str, k: int | None = None, wanted: Wanted | None = None) -> list[Chunk]:
        """Search, and hold the results. Where holding is a choice, only the `wanted` ones."""
        room_returns = self._policy.rewrites_prompt or self._has("prune_chunks")
        k = k or (None if room_returns else _FEW_HITS)
        return self._fetch("search_corpus", query=query[:MAX_QUERY_CHARS], k=k)

    def grep(self, pattern: str, k: int | None = None) -> list[Chunk]:
        return self._fetch("grep_corpus", pattern=pattern, k=k)

    def read(self, name: str) -> list[Chunk]:
        return self._fetch("read_document", doc_id=self.names([name])[0])

    def keep_only(self, keep: Iterable[str]) -> None:
        """Say which chunks matter. Where the others can be pruned, that takes a turn."""
        if (rest := self._note_kept(keep)) and self._has("prune_chunks"):
            self._call("prune_chunks", doc_ids=self.names(rest))

    def first_keep_only(self, keep: Iterable[str], reason: str) -> None:
        """Prune in the same turn as the next call, which saves a turn."""
        if (rest := self._note_kept(keep)) and self._has("prune_chunks") and not self._waiting:
            self.explain(reason)
            self._waiting.append(Call("prune_chunks", {"doc_ids": self.names(rest)}))

    def matters(self, chunk_ids: Iterable[str]) -> None:
        """Say which chunks matter so far, for a summary or the memory."""
        self._note_kept(chunk_ids)

    def submit(self, answer: str, chunk_ids: Iterable[str]) -> None:
        self._findings.append(Finding(answer, list(chunk_ids)))
        self._kept, self._first_step = [], len(self.episode.steps)
        if len(self._findings) < len(self._questions):
            self._reason = f"{self._lines_of_findings()[-1]}\nNow question {len(self._findings) + 1}."
            return
        if len(self._questions) > 1:
            answer = numbered(finding.answer for finding in self._findings)
        self._hand_in(answer, self.names(self._all_kept()))

    # How that is done under each policy.

    def _has(self, tool: str) -> bool:
        return tool in self.episode.env.toolbox

    def _all_kept(self) -> list[str]:
        earlier = (name for finding in self._findings for name in finding.chunk_ids)
        return list(dict.fromkeys([*earlier, *self._kept]))

    def _note_kept(self, keep: Iterable[str]) -> list[str]:
        """Returns the other chunks."""
        wanted, held = set(keep), self.held
        self._kept = [name for name in held if name in wanted]
        needed = set(self._all_kept())
        return [name for name in held if name not in needed]

    def _lines_of_findings(self) -> list[str]:
        return [
            " ".join([f"{number}.", answer or "?", *(f"[{name}]" for name in self.names(chunk_ids))])
            for number, (answer, chunk_ids) in enumerate(self._findings, 1)
        ]

    def _progress(self) -> str:
        useful = " ".join(f"[{name}]" for name in self.names(self._kept)) or "nothing yet"
        return "\n".join([*self._lines_of_findings(), f"Useful for the next answer: {useful}"])

    def _fetch(self, tool: str, **arguments: Any) -> list[Chunk]:
        is_needed = self.room < min(self.room_for_a_search(), self._policy.budget // 4)
        if self._has("compact") and is_needed and self.turns_left > 1:
            reason, self._reason = self._reason, ""
            self._call("compact", summary=self._progress())
            self._reason = reason
        if self._room_when_refused is not None and self.room <= self._room_when_refused and not self._waiting:
            self._reason = ""
            return []
        step = self._call(tool, **arguments)
        if step.error and self._policy.when_full in step.text and not self._policy.rewrites_prompt:
            self._room_when_refused = self.room
        return self._chunks(step)

    def _hand_in(self, answer: str, names: list[str]) -> None:
        takes_an_answer = "answer" in self.episode.env.toolbox["submit_answer"].arguments.model_fields
        own_answer = {"answer": answer} if takes_an_answer else {}
        self._take_turn("submit_answer", {**own_answer, "supporting_doc_ids": names})

    def _call(self, tool: str, **arguments: Any) -> Step:
        if self.turns_left < 1 or not self._has(tool):
            self._reason, self._waiting = "", []
            return Step()
        return self._take_turn(tool, {name: v for name, v in arguments.items() if v is not None})

    def _curation(self) -> list[Call]:
        """The call that brings the memory up to date, if it isn't."""
        now, wanted = curated(self.episode.steps) or [], self._all_kept()
        just_answered = self._findings and not self.has_begun
        answer = self._findings[-1].answer if just_answered and len(self._questions) > 1 else ""
        changes = {
            "add_ids": self.names(name for name in wanted if name not in now),
            "remove_ids": self.names(name for name in now if name not in wanted),
            "note": answer and f"{len(self._findings)}. {answer}",
        }
        arguments = {name: value for name, value in changes.items() if value}
        return [Call("curate", arguments)] if arguments else []

    def _restate_progress(self) -> None:
        """With no summary and no memory, what was found stays in the prompt only if it is said again."""
        oldest = first_turn(self.episode.steps)
        if oldest > max(self._restated_in_turn, 1) and self._all_kept():
            self._reason = f"So far:\n{self._progress()}\n{self._reason}".strip()
            self._restated_in_turn = self.episode.turns + 1

    def _take_turn(self, tool: str, arguments: dict[str, Any]) -> Step:
        episode = self.episode
        if self._has("curate"):
            self._waiting += self._curation()
        elif not self._has("compact"):
            self._restate_progress()
        if not (self._reason or self._waiting):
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

    def __init__(self, episode: Episode) -> None:
        env = episode.env
        super().__init__(episode, Prune(env.budget or 0, env.count, short_ids=env.config.short_ids))

    @property
    def room(self) -> int:
        return self._policy.room(self.episode)

    @property
    def blocked(self) -> bool:
        return bool(self.fullness >= self.episode.env.config.hard_budget_threshold)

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
        listed = any(name in step.chunk_ids for step in self.episode.steps)
        return self._chunks(self._call("read", chunk_ids=self.names([name]))) if listed else []

    def keep_only(self, keep: Iterable[str]) -> None:
        self.first_keep_only(keep, "")

    def first_keep_only(self, keep: Iterable[str], reason: str) -> None:
        """Every call takes a step here, so there is no turn to save."""
        if rest := self._note_kept(keep):
            self.explain(reason)
            self._call("prune", chunk_ids=self.names(rest))

    def _hand_in(self, answer: str, names: list[str]) -> None:
        self._take_turn("answer", {"answer": answer, "supporting_chunk_ids": names})
