"""The model explores the corpus with the tools of `context-1`, and proposes a task in place of an answer."""

import random
from collections.abc import Callable, Collection, Iterable, Sequence

from searcharena.core.episode import Episode
from searcharena.core.steps import Message, Step, Stop
from searcharena.core.task import Task
from searcharena.core.tools import Tool
from searcharena.documents.document import Hit
from searcharena.envs.context_1.config import Context1Config
from searcharena.envs.context_1.env import Context1
from searcharena.envs.shared.budget import show
from searcharena.generate import prompts
from searcharena.generate.checks import Json, Proposal, Rejected, check_searches, gold_chunks, row_of
from searcharena.models.replies import Reply
from searcharena.retrieval.corpus import Corpus

Complete = Callable[[Sequence[Message], Sequence[Json]], Reply]

PROPOSALS = 3
RELATED = 3
SETTINGS = {"token_budget_chars": 40_000, "max_search_results": 5, "max_turns": 16}


class Explorer(Context1):
    """`context-1` with `propose_task` for its answer.

    A task's labels hold `shown`, the documents in its brief; `hidden`, those of the other split; and
    `below`, the tasks that the new one extends.
    """

    last_turn_advice = stuck_advice = ""

    def __init__(self, corpus: Corpus, domain: str) -> None:
        super().__init__(Context1Config.parse(SETTINGS))
        self.over(corpus)
        self._domain = prompts.DOMAINS[domain]

    @property
    def system_prompt(self) -> str:
        return prompts.EXPLORE.format(domain=self._domain, max_turns=self.max_turns, budget=self.budget)

    def make_tools(self) -> Sequence[Tool]:
        tools = [
            tool for tool in super().make_tools() if tool.name not in ("submit_answer", "list_documents")
        ]
        return [*tools, Tool("propose_task", Proposal, self._propose)]

    def footer(self, episode: Episode, step: Step) -> str:
        hurry = " Propose your task now." if episode.turns >= self.max_turns - PROPOSALS - 1 else ""
        return super().footer(episode, step) + hurry

    def readable(self, episode: Episode) -> set[str]:
        return super().readable(episode).union(episode.task.labels["shown"])

    def visible(self, episode: Episode, hits: Sequence[Hit]) -> Sequence[Hit]:
        return [hit for hit in hits if hit.doc_id not in episode.task.labels["hidden"]]

    def _propose(self, episode: Episode, proposal: Proposal) -> Step:
        below = episode.task.labels["below"]
        try:
            row = row_of(proposal, episode.task.id, below, self.corpus)
            check_searches([*below, row], self.corpus)
        except Rejected as refusal:
            data = {"refusal": [refusal.reason, refusal.detail]}
            if len(_refusals(episode)) + 1 < PROPOSALS:
                return Step(f"Error: {refusal} Mend that, and propose again.", error=True, data=data)
            return Step(str(refusal), stop=Stop.SUBMITTED, data=data)
        return Step(stop=Stop.SUBMITTED, data={"row": row})


def write_task(corpus: Corpus, complete: Complete, brief: Task, domain: str) -> Json:
    """The row of a task that passes the checks that need no model. Raises Rejected."""
    episode = Explorer(corpus, domain).start(brief)
    while not episode.done:
        reply = complete(episode.messages(), episode.tools)
        episode.act(reply.message, truncated=reply.truncated)
    if episode.ending and (row := episode.ending.data.get("row")):
        return dict(row)
    if refusals := _refusals(episode):
        raise Rejected(*refusals[-1])
    raise Rejected("no_proposal", f"It ended: {episode.stop}.")


def brief_for(
    corpus: Corpus, task_id: str, start: Hit, below: Sequence[Json], hidden: Collection[str]
) -> Task:
    """What the explorer is asked: to write a task that begins at `start`, or that extends those `below`."""
    if below:
        last, clues = below[-1], " ".join(row["clues"] for row in below)
        hits = [start, *_related(corpus, start, last["truth"], gold_chunks(corpus, below), hidden)]
        text = prompts.EXTEND.format(
            clues=clues, question=last["question"], answer=last["truth"], passages=passages(hits)
        )
    else:
        hits = [start, *_related(corpus, start, start.text, (), hidden)]
        text = prompts.START.format(passages=passages(hits))
    return Task(
        task_id, text, labels={"shown": [hit.doc_id for hit in hits], "hidden": hidden, "below": below}
    )


def _refusals(episode: Episode) -> list[list[str]]:
    return [step.data["refusal"] for step in episode.steps if "refusal" in step.data]


def _related(
    corpus: Corpus, start: Hit, query: str, used: Collection[str], hidden: Collection[str]
) -> list[Hit]:
    """Passages like `start`: one from each other document first, then distant parts of its own."""
    hits = [
        hit
        for hit in corpus.search(query[:2000], 50, exclude=used)
        if hit.doc_id not in hidden and (hit.doc_id != start.doc_id or abs(hit.part - start.part) > 2)
    ]
    others: dict[str, Hit] = {}
    for hit in hits:
        if hit.doc_id != start.doc_id:
            others.setdefault(hit.doc_id, hit)
    return list(dict.fromkeys([*list(others.values())[: RELATED - 1], *hits]))[:RELATED]


def passages(hits: Iterable[Hit]) -> str:
    """Whole chunks, as a search shows them."""
    return show([(hit, 0) for hit in hits], ()).text


def draw_start(corpus: Corpus, seed: str) -> Hit:
    """Of two random chunks the one with more lower-case words, which is less often a list of references."""
    draw = random.Random(seed)
    hits = [corpus.hit(draw.randrange(corpus.num_chunks)) for _ in range(2)]
    return max(hits, key=lambda hit: sum(word.islower() for word in hit.text.split()))
