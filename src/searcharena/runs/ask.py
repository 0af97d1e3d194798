"""`context-1` as a retrieval subagent: a question with no labels in, an answer with ranked sources out."""

import logging
import os
from collections import Counter as Tally
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from searcharena.common.sentences import sentences
from searcharena.contexts.policy import curated
from searcharena.core.episode import Episode
from searcharena.core.errors import Fault, UsageError
from searcharena.core.steps import Step, Stop, held
from searcharena.core.task import Task
from searcharena.core.text import encodable
from searcharena.core.tools import Tool
from searcharena.corpus.chunking import page_label
from searcharena.documents.document import Hit
from searcharena.envs.context_1.config import Context1Config
from searcharena.envs.context_1.env import Context1
from searcharena.grading.answers import final_answer, matches
from searcharena.models.model import MODEL_OPTIONS, Model
from searcharena.retrieval.corpus import Corpus
from searcharena.retrieval.fusion import fuse
from searcharena.retrieval.lexical.snippets import best_sentence, query_stems, snippet_start
from searcharena.retrieval.retriever import MAX_QUERY_CHARS
from searcharena.runs.concurrency import concurrently
from searcharena.runs.players import Player
from searcharena.tasks.corpora import open_corpus
from searcharena.tasks.text import has_words

QUOTE_CHARS = 400

_NO_GUESSING = "\nIf the corpus doesn't hold the answer, say so and cite nothing."

Watcher = Callable[[int, Step], None]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Citation:
    chunk_id: str
    doc_id: str
    title: str
    url: str
    quote: str
    """The sentence or table row of `text` that is nearest to the question and the answer."""
    text: str
    score: float
    """The sum, over the rollouts that cite it, of 1 / (60 + its rank)."""
    page: str = ""
    """The page, slide or sheet that `quote` is on. Empty if its document has none."""
    file: str = ""
    """The path of its file, where the corpus is a folder of files."""


@dataclass(frozen=True)
class Answer:
    question: str
    answer: str | None
    """The answer that most rollouts gave. None if none gave one, as without a model."""
    sources: list[Citation]
    rollouts: list[dict[str, Any]]
    """Each one's `answer`, `stop`, `turns` and `chunk_ids`."""
    usage: dict[str, int]


class _Watched(Context1):
    watch: Watcher

    @property
    def system_prompt(self) -> str:
        return self.config.system_prompt or super().system_prompt + _NO_GUESSING

    def make_tools(self) -> Sequence[Tool]:
        def watched(tool: Tool) -> Tool:
            def run(episode: Episode, call: Any) -> Step:
                step = tool.run(episode, call)
                arguments = call.model_dump(exclude_none=True)
                self.watch(int(episode.task.id), replace(step, tool=tool.name, arguments=arguments))
                return step

            return replace(tool, run=run)

        return list(map(watched, super().make_tools()))


def ask(
    corpus: str | os.PathLike[str] | Corpus,
    question: str,
    *,
    model: Model | str | None = None,
    rollouts: int = 1,
    watch: Watcher = lambda rollout, step: None,
    **arguments: Any,
) -> Answer:
    """Search `corpus` for the answer to `question`. Without a model, the heuristic finds the sources.

    `watch` gets each step as it happens. `arguments` are those of `context-1`, such as `max_turns`, and
    the options of a model that is given by its name. Raises Fault only if every rollout ends in one.
    """
    if not question.strip() or len(question) > MAX_QUERY_CHARS:
        raise UsageError(f"The question must have from 1 to {MAX_QUERY_CHARS:,} characters.")
    if rollouts < 1:
        raise UsageError(f"rollouts must be at least 1, and is {rollouts}.")
    options = {name: arguments.pop(name) for name in MODEL_OPTIONS if name in arguments}
    if isinstance(model, str):
        model = Model(model, **options)
    elif any(options.values()):
        raise UsageError(f"{', '.join(options)} can go only with a model's name.")
    config, player = Context1Config.parse(arguments), Player(model=model)
    if config.bundle > 1:
        raise UsageError("ask takes one question, so it has no bundle.")
    env = _Watched(config)
    player.check(env)
    env.over(open_corpus(corpus if isinstance(corpus, Corpus) else os.fspath(corpus), config))
    env.watch = watch

    def play(episode: Episode) -> Fault | None:
        try:
            player.play(episode)
        except Fault as fault:
            return fault
        return None

    # The heuristic would do the same each time.
    episodes = [env.start(Task(str(n), encodable(question))) for n in range(rollouts if model else 1)]
    faults = [fault for fault in concurrently(play, episodes, min(len(episodes), 16)) if fault]
    if len(faults) == len(episodes):
        raise faults[0]
    if faults:
        log.warning("%d of %d rollouts ended in a fault. The first: %s", len(faults), rollouts, faults[0])
    return _sum_up(question, episodes, env.corpus)


def _sum_up(question: str, episodes: list[Episode], corpus: Corpus) -> Answer:
    rollouts: list[dict[str, Any]] = []
    for episode in episodes:
        ending, stop = episode.ending or Step(), episode.stop or Stop.FAULT
        # A model that never got to cite leaves what it held, which is better than nothing.
        kept = curated(episode.steps) or held(episode.steps)
        chunk_ids = ending.cited or (() if stop in (Stop.SUBMITTED, Stop.FAULT) else kept)
        said = (ending.answer or "").strip() or None
        rollouts.append(
            {"answer": said, "stop": str(stop), "turns": episode.turns, "chunk_ids": list(chunk_ids)}
        )
    answers = [rollout["answer"] for rollout in rollouts if rollout["answer"]]
    answer = max(answers, key=lambda text: _votes(text, answers), default=None)

    sources = []
    for chunk_id, score in fuse(rollout["chunk_ids"] for rollout in rollouts):
        if hit := corpus.chunk(chunk_id):
            quote = _quote(hit, question, answer or "")
            page = _page_of(quote, hit, corpus)
            sources.append(
                Citation(chunk_id, hit.doc_id, hit.title, hit.url, quote, hit.text, score, page, hit.file)
            )
    usage = sum((Tally(step.usage) for episode in episodes for step in episode.steps), Tally[str]())
    return Answer(question, answer, sources, rollouts, dict(usage))


def _page_of(quote: str, hit: Hit, corpus: Corpus) -> str:
    """A chunk may run over several pages, and a reader wants the one to turn to."""
    document = corpus.document(hit.doc_id) if hit.page and quote else None
    if not document:
        return hit.page
    start = hit.start + hit.text.index(quote)
    return page_label(document.text, document.pages, start, start + len(quote))


def _votes(answer: str, answers: Sequence[str]) -> int:
    label = final_answer(answer)
    return sum(matches(other, [label]) for other in answers)


def _quote(hit: Hit, question: str, answer: str) -> str:
    """Of the sentences that state the answer, if any do, the one nearest to the question."""
    stems, every = query_stems(f"{answer} {question}"), sentences(hit.text)
    lines = "\n".join([sentence for sentence in every if has_words(sentence, answer)] or every)
    start, end = best_sentence(hit._replace(text=lines), stems)
    sentence = lines[start:end].strip()
    start = snippet_start(hit._replace(text=sentence), stems, QUOTE_CHARS)
    return sentence[start : start + QUOTE_CHARS].strip()
