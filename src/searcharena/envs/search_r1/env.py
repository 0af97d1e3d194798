"""`search-r1`: the model searches and answers by tags in plain text, and a right answer earns 1.

This is the protocol of Search-R1 (Jin et al. 2025). It needs no tool calling in the model or its server.
"""

import bisect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from searcharena.core.context import OWN_PROMPT
from searcharena.core.dialects import TagsWithoutSystem
from searcharena.core.env import Agent
from searcharena.core.episode import Episode, Score
from searcharena.core.errors import Mistake, UsageError
from searcharena.core.legend import Legend
from searcharena.core.steps import Fate, Passage, Step, Stop
from searcharena.core.task import Task
from searcharena.core.tools import Arguments, Tool
from searcharena.documents.document import Hit
from searcharena.envs.search_r1.agents import TAG_AGENTS
from searcharena.envs.search_r1.config import SearchR1Config
from searcharena.envs.shared.corpus_env import CorpusEnv
from searcharena.envs.shared.legends import ANSWER_MEANINGS
from searcharena.envs.shared.scoring import Scoring
from searcharena.grading.cost import with_cost
from searcharena.grading.evidence import weigh
from searcharena.grading.rewards import RewardConfig, answer_metrics
from searcharena.retrieval.corpus import Corpus
from searcharena.retrieval.retriever import MAX_QUERY_CHARS
from searcharena.tasks.formats.verl import ROW_PROMPT

INSTRUCTIONS = """\
Work out the answer to the question below. Before each step, reason between <think> and </think>. \
To look something up, write <search> your query </search>, and the best passages will come back between \
<information> and </information>. The number of searches that you may make is {searches}. \
When you know enough, give the answer alone, with no explanation, as in <answer> Lisbon </answer>."""

CORRECTION = (
    "\nThat was neither a search nor an answer. A search goes between <search> and </search>, "
    "and the final answer goes between <answer> and </answer>.\n"
)

_OPEN, _CLOSE = "\n\n<information>", "</information>\n\n"


class Search(Arguments):
    """Find the passages that best match a query."""

    query: str


class Answer(Arguments):
    """Finish with a short answer."""

    answer: str


class SearchR1(CorpusEnv):
    name = "search-r1"
    version = 2
    config: SearchR1Config
    config_type = SearchR1Config
    reward_arguments = frozenset({"cost_weight"})
    scoring = Scoring(RewardConfig.parse({"reward": "outcome"}))
    dialect = TagsWithoutSystem({"search": "query", "answer": "answer"})

    @staticmethod
    def count_without_tokenizer(text: str) -> int:
        return len(text.split())

    def task_source(self) -> str:
        return self.config.tasks or "builtin:starter"

    @cached_property
    def tasks(self) -> Sequence[Task]:
        tasks = super().tasks
        return list(map(_with_own_prompt, tasks)) if self.config.use_row_prompt else tasks

    @property
    def max_turns(self) -> int:
        return self.config.max_turns

    @property
    def system_prompt(self) -> str:
        return self.config.system_prompt or INSTRUCTIONS.format(searches=self.max_turns - 1)

    def make_tools(self) -> Sequence[Tool]:
        return [Tool("search", Search, self._search), Tool("answer", Answer, self._answer)]

    def reply(self, episode: Episode, text: str) -> Step:
        return Step(CORRECTION, error=True)

    def cut_off(self, episode: Episode) -> Step:
        return Step(CORRECTION, error=True)

    def score(self, episode: Episode) -> Score:
        ending, facts = episode.ending, episode.task.facts
        metrics = {
            **answer_metrics(episode, (ending and ending.answer) or ""),
            "searches": float(sum(step.tool == "search" and not step.error for step in episode.steps)),
            "turns": float(episode.turns),
            "mistakes": float(sum(step.error for step in episode.steps)),
        }
        if facts:
            metrics["trajectory_recall"] = weigh(facts, _shown(episode)).recall
        right = metrics["exact_match"]
        return with_cost(episode, Score(right, metrics, {"answer": right}), self.config.cost_weight, "answer")

    def agents(self) -> Mapping[str, Agent]:
        return TAG_AGENTS

    @property
    def metric_ranges(self) -> Mapping[str, tuple[float, float | None]]:
        return dict.fromkeys(("searches", "turns", "mistakes", "tokens"), (0, None))

    @property
    def legend(self) -> Legend:
        meanings = {
            "reward": "Pays 1 for a right answer, whatever the evidence.",
            **ANSWER_MEANINGS,
            "trajectory_recall": "The share of the needed facts in the passages that were shown.",
            "searches": "The searches that were run.",
            "mistakes": "The turns with no action, or with a search that could not be run.",
        }
        leading = ("squad_em", "trajectory_recall", "searches")
        return Legend(meanings, leading, {"answer": "A right answer."}, {"answer": 1.0})

    @property
    def stages(self) -> tuple[Fate, ...]:
        return Fate.NEVER_RETRIEVED, Fate.ANSWERED_WRONGLY, Fate.RIGHT

    def diagnose(self, episode: Episode, solved: bool) -> list[Fate]:
        if_shown = Fate.RIGHT if solved else Fate.ANSWERED_WRONGLY
        established = weigh(episode.task.facts, _shown(episode)).established
        return [if_shown if found else Fate.NEVER_RETRIEVED for found in established]

    def _search(self, episode: Episode, call: Search) -> Step:
        if episode.turns + 1 >= self.max_turns:
            raise Mistake("Not run: the last turn can only answer.")
        query = call.query[:MAX_QUERY_CHARS]
        hits = self.search(episode.task, query, self.config.top_k) if query.strip() else []
        return self._information(hits, self.mix.source_of(episode.task).corpus)

    def _answer(self, episode: Episode, call: Answer) -> Step:
        return Step(stop=Stop.SUBMITTED, answer=call.answer)

    def _information(self, hits: Sequence[Hit], corpus: Corpus | None) -> Step:
        """Search-R1's block. Of a passage that the limit cuts, only the part that is shown is evidence."""
        text, places = "", []
        for number, hit in enumerate(hits, 1):
            title, body = self._title_and_body(hit, corpus)
            begin, heading = len(text), f"Doc {number}(Title: {title}) "
            text += f"{heading}{body}\n"
            places.append((begin, begin + len(heading), len(text) - 1))
        room = self._room_in(text)
        shown = text[:room].rstrip()
        passages = []
        for hit, (begin, body_start, body_end) in zip(hits, places, strict=True):
            if body_start < room:
                end = max(hit.end - max(body_end - room, 0), hit.start)
                at = (len(_OPEN) + begin, len(_OPEN) + min(body_end, len(shown)))
                passages.append(Passage(hit.chunk_id, hit.doc_id, hit.start, end, at, 0, page=hit.page))
        return Step(_OPEN + shown + _CLOSE, passages=tuple(passages))

    def _title_and_body(self, hit: Hit, corpus: Corpus | None) -> tuple[str, str]:
        """A title from the text's first line moves to the heading, with or without its own quotes."""
        if not (corpus and (line := corpus.title_line(hit))):
            return f'"{hit.title}"', hit.text
        return line, hit.text if hit.part else hit.text[len(line) + 1 :]

    def _room_in(self, text: str) -> int:
        """How many of the text's characters are within the limit."""
        limit = self.config.max_result_tokens
        if self.count(text) <= limit:
            return len(text)
        return bisect.bisect_right(range(len(text)), limit, key=lambda end: self.count(text[:end])) - 1


def _shown(episode: Episode) -> list[Passage]:
    """A chunk may be shown twice, and cut off once. Its longer showing counts."""
    passages = sorted((p for step in episode.steps for p in step.passages), key=lambda passage: passage.end)
    return list({passage.chunk_id: passage for passage in passages}.values())


def _with_own_prompt(task: Task) -> Task:
    labels = dict(task.labels)
    if OWN_PROMPT in labels:  # a stored task has it already
        return task
    if ROW_PROMPT not in labels:
        raise UsageError(f"use_row_prompt needs rows as Search-R1 and verl write them, unlike {task.id!r}.")
    labels[OWN_PROMPT] = labels.pop(ROW_PROMPT)
    return replace(task, labels=labels)
