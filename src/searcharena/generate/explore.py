"""The model explores the corpus with the tools of `context-1`, and proposes a task in place of an answer."""

import random
from collections.abc import Callable, Collection, Iterable, Sequence

from searcharena.agents.chat import Reply
from searcharena.corpus.corpus import Corpus
from searcharena.corpus.document import Hit
from searcharena.corpus.store import Store
from searcharena.envs.budget import show
from searcharena.envs.context_1 import Context1, Context1Config
from searcharena.episode import Episode
from searcharena.errors import Mistake
from searcharena.generate import prompts
from searcharena.generate.checks import Json, Proposal, Rejected, check_searches, gold_chunks, row_of
from searcharena.steps import Message, Step, Stop
from searcharena.task import Task
from searcharena.tools import Tool

Complete = Callable[[Sequence[Message], Sequence[Json]], Reply]

PROPOSALS = 3
RELATED = 3
SETTINGS = {"token_budget_chars": 40_000, "max_search_results": 5, "max_turns": 16}


class Explorer(Context1):
    """Makes one task. It is kept from the `hidden` documents, which belong to the other split."""

    def __init__(self, corpus: Corpus, task_id: str, below: Sequence[Json], hidden: Collection[str]) -> None:
        super().__init__(Context1Config.parse(SETTINGS))
        self.over(corpus)
        self._id, self._below, self._hidden = task_id, below, hidden
        self._domain = ""
        self._refusals: list[Rejected] = []

    @property
    def system_prompt(self) -> str:
        return prompts.EXPLORE.format(domain=self._domain, max_turns=self.max_turns, budget=self.budget)

    def make_tools(self) -> Sequence[Tool]:
        tools = [tool for tool in super().make_tools() if tool.name != "submit_answer"]
        return [*tools, Tool("propose_task", Proposal, self._propose)]

    def footer(self, episode: Episode, step: Step) -> str:
        hurry = " Propose your task now." if episode.turns >= self.max_turns - PROPOSALS - 1 else ""
        return super().footer(episode, step) + hurry

    def write(self, complete: Complete, start: Hit, domain: str | None) -> Json:
        """The row of a task that passes the checks that need no model. Raises Rejected."""
        document = self.corpus.document(start.doc_id)
        assert document
        self._domain = prompts.DOMAINS[domain or prompts.domain_of(document)]
        if self._below:
            last = self._below[-1]
            used = gold_chunks(self.corpus, self._below)
            opening = _snippets([start, *self._related(start, last["truth"], used)])
            clues = " ".join(row["clues"] for row in self._below)
            brief = prompts.EXTEND.format(
                clues=clues, question=last["question"], answer=last["truth"], passages=opening.text
            )
        else:
            opening = _snippets([start, *self._related(start, start.text, ())])
            brief = prompts.START.format(passages=opening.text)

        episode = self.start(Task(self._id, brief))
        episode.steps.append(opening)  # no turn of the model's, but it makes these documents readable
        while not episode.done:
            reply = complete(episode.messages(), episode.tools)
            episode.act(reply.message, truncated=reply.truncated)
        if episode.ending and (row := episode.ending.data.get("row")):
            return dict(row)
        raise self._refusals[-1] if self._refusals else Rejected("no_proposal", f"It ended: {episode.stop}.")

    def _related(self, start: Hit, query: str, used: Collection[str]) -> list[Hit]:
        """Passages like `start`: one from each other document first, then distant parts of its own."""
        hits = [
            hit
            for hit in self.corpus.search(query[:2000], 50, exclude=used)
            if hit.doc_id not in self._hidden
            and (hit.doc_id != start.doc_id or abs(hit.part - start.part) > 2)
        ]
        others: dict[str, Hit] = {}
        for hit in hits:
            if hit.doc_id != start.doc_id:
                others.setdefault(hit.doc_id, hit)
        return list(dict.fromkeys([*list(others.values())[: RELATED - 1], *hits]))[:RELATED]

    def _show(self, episode: Episode, hits: Sequence[Hit], note: str) -> Step:
        allowed = [hit for hit in hits if hit.doc_id not in self._hidden]
        return super()._show(episode, allowed, note or ("" if allowed else "Nothing new. Try other words."))

    def _propose(self, episode: Episode, proposal: Proposal) -> Step:
        try:
            row = row_of(proposal, self._id, self._below, self.corpus)
            check_searches([*self._below, row], self.corpus)
        except Rejected as refusal:
            self._refusals.append(refusal)
            if len(self._refusals) < PROPOSALS:
                raise Mistake(f"{refusal} Mend that, and propose again.") from None
            return Step(str(refusal), stop=Stop.SUBMITTED)
        return Step(stop=Stop.SUBMITTED, data={"row": row})


def passages(hits: Iterable[Hit]) -> str:
    return _snippets(hits).text


def _snippets(hits: Iterable[Hit]) -> Step:
    """Whole chunks that are seen, and take none of the budget."""
    return show([(hit, 0) for hit in hits], (), snippet=2**31)


def draw_start(store: Store, chunks: int, seed: str) -> Hit:
    """Of two random chunks the one with more lower-case words, which is less often a list of references."""
    draw = random.Random(seed)
    hits = [store.hit(draw.randrange(chunks)) for _ in range(2)]
    return max(hits, key=lambda hit: sum(word.islower() for word in hit.text.split()))
