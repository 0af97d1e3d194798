"""`context-1`: search a corpus within a bounded context, prune, and submit an answer with its evidence."""

import logging
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from searcharena.contexts.choose import policy_type
from searcharena.contexts.handles import FULL_IDS, Handles
from searcharena.contexts.policy import Context, curated
from searcharena.core.context import reading_costs
from searcharena.core.env import Agent
from searcharena.core.episode import MAX_CALLS_PER_TURN, Episode, Score
from searcharena.core.errors import Mistake, UsageError, listing
from searcharena.core.steps import Edit, Fate, Passage, Step, Stop, held, seen, text_of
from searcharena.core.task import Task
from searcharena.core.text import without_thinking
from searcharena.core.tools import Tool
from searcharena.documents.document import Hit
from searcharena.envs.agents.corpus import corpus_agents
from searcharena.envs.agents.corpus_tools import CorpusTools
from searcharena.envs.context_1.config import Context1Config
from searcharena.envs.context_1.lookups import Lookups
from searcharena.envs.context_1.navigation import ListDocuments, with_page, with_within
from searcharena.envs.context_1.reader import Reader
from searcharena.envs.context_1.wording import (
    BRIEF,
    FULL,
    Submit,
    SubmitEvidence,
    SubmitSeveral,
    Wording,
)
from searcharena.envs.shared.corpus_env import CorpusEnv
from searcharena.envs.shared.handed_in import is_handed_in
from searcharena.envs.shared.scoring import Scoring, fates, mean_of
from searcharena.grading.quotes import Shown, chunks_read
from searcharena.grading.rewards import RewardConfig, cited, measure, prune_accuracy
from searcharena.tasks.bootstrap import BootstrapConfig, bootstrap
from searcharena.tasks.bundles import can_be_split, is_bundle, numbered, question_episodes, questions_of
from searcharena.tasks.reading import task_files

DEFAULT_TASKS = "builtin:email"

_DOCUMENT = re.compile(
    r"""<Document\s++id\s*+=\s*+(?:"([^"<>]*+)"[^<>]*+|'([^<>]*)'[^<>']*+|([^<>]*+))>"""
    r"(?:(?:(?!<Document\s).)*?</Document>)?",
    re.IGNORECASE | re.DOTALL,
)

log = logging.getLogger(__name__)


class Context1(CorpusEnv):
    name = "context-1"
    version = 3
    config: Context1Config
    config_type = Context1Config
    reward_arguments = frozenset(
        {*RewardConfig.model_fields, "evidence", "answer_found_weight", "exact_match_weight", "cost_weight"}
    )
    last_turn_advice = "You have one turn left. Call submit_answer now."
    stuck_advice = "That failed again. Call submit_answer now, or search_corpus with other words."

    @classmethod
    def command_line_defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """With no source named, a command runs on a built-in world, where `load` would generate tasks."""
        sources = {"tasks", "task_dataset_name", "sources", *BootstrapConfig.model_fields} - {
            "collection_name"
        }
        if sources.intersection(given):
            return {}
        if given.get("corpus") or given.get("corpus_dataset_name"):
            raise UsageError(
                "A corpus needs its tasks. Pass --tasks, or write some with searcharena generate."
            )
        log.info("No tasks were named, so this runs on %s. Pass --tasks for others.", DEFAULT_TASKS)
        return {"tasks": DEFAULT_TASKS}

    def task_source(self) -> str:
        generated = self.config.generated_tasks_dir
        if generated and (folder := Path(generated).expanduser()).is_dir() and task_files(folder):
            return generated
        return self.config.tasks or bootstrap(self.config)

    @property
    def budget(self) -> int:
        return self.config.token_budget if self.config.tokenizer else self.config.token_budget_chars

    @cached_property
    def context(self) -> Context:
        config = self.config
        unit = "tokens" if config.tokenizer else "characters"
        return policy_type(config.context)(self.budget, self.count, unit, config.keep_turns, config.short_ids)

    @cached_property
    def reader(self) -> Reader | None:
        return Reader(self.config) if self.config.reader else None

    @property
    def waits_on_io(self) -> bool:
        return bool(self.config.reader) or super().waits_on_io

    def confounds(self, varied: Collection[str]) -> list[str]:
        found, config = super().confounds(varied), self.config
        size = self.count("word " * (config.chunk_size_chars // 5))
        sizes_vary = {
            "chunk_size_chars",
            "max_search_results",
            "token_budget_chars",
            "token_budget",
        }.intersection(varied)
        if sizes_vary and size * config.max_search_results > self.budget:
            found.append(
                f"Only {self.budget // size} chunks of {config.chunk_size_chars:,} characters fit the "
                f"budget of {self.budget:,}, and a search gives {config.max_search_results}. So "
                f"{min(sizes_vary)} also changes how many results the model sees."
            )
        if "context" in varied and config.reward == "default":
            found.append("The default reward judges other chunks under each context policy. Use strict.")
        return found

    @property
    def rewrites_prompt(self) -> bool:
        return self.context.rewrites_prompt

    @property
    def bundle(self) -> int:
        return self.config.bundle

    def prepare(self) -> None:
        _ = self.context, self.reader
        super().prepare()
        if len(self.toolbox) < len(self.make_tools()):
            raise UsageError(f"A tool of {self.config.context} has the name of another tool.")

    @property
    def wording(self) -> Wording:
        return BRIEF if self.config.short_ids else FULL

    @property
    def max_turns(self) -> int:
        assert self.config.max_turns
        return self.config.max_turns

    @property
    def system_prompt(self) -> str:
        wording = self.wording
        ending = wording.ending_for_a_reader if self.config.reader else wording.ending
        lines = [wording.instructions, self.context.described(), ending.format(max_turns=self.max_turns)]
        return self.config.system_prompt or "\n".join(lines)

    @property
    def scoring(self) -> Scoring:
        config = self.config
        weights = {"answer_found": config.answer_found_weight, "exact_match": config.exact_match_weight}
        return Scoring(config, weights, config.cost_weight)

    def agents(self) -> Mapping[str, Agent]:
        return corpus_agents(lambda episode: CorpusTools(episode, self.context))

    def make_tools(self) -> Sequence[Tool]:
        wording = self.wording
        if self.has_files:
            search, grepping, read = (
                with_within(wording.search),
                with_within(wording.grep),
                with_page(wording.read),
            )
            wording = wording._replace(search=search, grep=grepping, read=read)
        over_the_corpus = [
            Tool("grep_corpus", wording.grep, self._running(Lookups.grep)),
            Tool("read_document", wording.read, self._running(Lookups.read)),
            *(
                [Tool("list_documents", ListDocuments, self._running(Lookups.list_documents))]
                if self.has_files
                else ()
            ),
        ]
        return [
            Tool("search_corpus", wording.search, self._running(Lookups.search)),
            *(over_the_corpus if self.has_corpus else ()),
            *self.context.tools(),
            Tool("submit_answer", self._submission, self._submit),
        ]

    @property
    def _submission(self) -> type[Submit] | type[SubmitEvidence]:
        if self.config.reader:
            return SubmitEvidence
        return SubmitSeveral if self.bundle > 1 else self.wording.submit

    def _running(self, lookup: Callable[[Lookups, Any], Step]) -> Callable[[Episode, Any], Step]:
        return lambda episode, call: lookup(Lookups(self, episode), call)

    def footer(self, episode: Episode, step: Step) -> str:
        turn = episode.in_play
        assert turn
        position = len(episode.steps) - turn.first_step
        # Calls past the limit are not run, and measuring the context for each of them would be slow.
        lines = [self.context.footer(episode, step)] if position < MAX_CALLS_PER_TURN else []
        if position == turn.calls - 1:
            lately = episode.steps[max(turn.first_step - 3, 0) : turn.first_step]
            if turn.number == self.max_turns - 1:
                lines.append(self.last_turn_advice)
            elif step.error and any(earlier.error for earlier in lately):
                lines.append(self.stuck_advice)
        return "".join(f"\n\n{line}" for line in lines if line)

    def after_turn(self, episode: Episode) -> Edit | None:
        return self.context.after_turn(episode)

    def reply(self, episode: Episode, text: str) -> Step:
        text = without_thinking(text)
        names, handles = _ids_in(text), self._handles(episode)
        chunks, _ = self.context.resolve(episode, names, self.context.citable(episode))
        answer = _DOCUMENT.sub("", text).strip()
        return self._answered(
            episode, Step(stop=Stop.REPLIED, answer=answer, cited=chunks, data=handles.cited(names))
        )

    def _cited_ids(self, ending: Step | None) -> Sequence[str]:
        if not ending:
            return []
        if FULL_IDS in ending.data:
            return list(ending.data[FULL_IDS])
        if ending.stop is Stop.REPLIED:
            return _ids_in(without_thinking(text_of(ending.message or {})))
        return list(ending.arguments.get("supporting_doc_ids", ()))

    def score(self, episode: Episode) -> Score:
        """It needs none of the policy's code, since the log says what was cited and curated."""
        names, judged = self._cited_ids(episode.ending), self._judged(episode)
        if is_bundle(episode.task):
            parts = question_episodes(episode)
            score = mean_of([self._score_question(part, names, judged, 1 / len(parts)) for part in parts])
            if "prune_accuracy" in score.metrics:
                score.metrics["prune_accuracy"] = prune_accuracy(episode.task, episode.steps)
        else:
            score = self._score_question(episode, names, judged, 1.0)
        return replace(
            score, metrics=score.metrics | reading_costs(self.dialect, episode.opening, episode.steps)
        )

    def _score_question(
        self, episode: Episode, names: Sequence[str], judged: Sequence[Passage], share: float
    ) -> Score:
        config = self.config
        beta = config.beta_at(episode.training_step)
        metrics = measure(episode, beta, judged=judged, support=cited(episode), share=share)
        answer_terms = {
            "answer_found": config.answer_found_weight * metrics["answer_found"],
            "exact_match": config.exact_match_weight * metrics["exact_match"] * metrics["answer_found"],
        }
        return self.scoring.score(episode, metrics, answer_terms, names, share)

    def _judged(self, episode: Episode) -> list[Passage]:
        """The chunks that `f_beta` judges."""
        chosen, policy = curated(episode.steps), self.config.context
        if self.config.evidence == "submitted":
            return cited(episode)
        if policy == "prune":
            return self._in_hand(episode)
        was_handed_in = episode.ending is not None and is_handed_in(episode.ending)
        if (policy == "memory" or chosen is not None) and not was_handed_in:
            shown = episode.shown()
            return [shown[name] for name in chosen or () if name in shown]
        return cited(episode)

    def _in_hand(self, episode: Episode) -> list[Passage]:
        """The chunks that could have been cited at the end."""
        shown = episode.shown()
        names = held(episode.steps) if self.config.context == "prune" else shown
        return [shown[name] for name in names if name in shown]

    def diagnose(self, episode: Episode, solved: bool) -> list[Fate]:
        in_hand = self._in_hand(episode)
        if not is_bundle(episode.task):
            return fates(episode, solved, in_hand)
        parts = zip(question_episodes(episode), self.score(episode).parts, strict=True)
        return [fate for part, score in parts for fate in fates(part, self.is_right(part, score), in_hand)]

    def _submit(self, episode: Episode, call: Submit | SubmitEvidence) -> Step:
        names, answer = call.supporting_doc_ids, call.answer if isinstance(call, Submit) else ""
        if self.bundle > 1 and answer.strip() and not can_be_split(answer, self.bundle):
            raise Mistake(
                f"Nothing was submitted. Call submit_answer with {self.bundle} lines in answer, one for "
                'each question, that begin with "1. ", "2. " and so on.'
            )
        chunks, strays = self.context.resolve(episode, names, self.context.citable(episode))
        note = f" Not in your context, so not cited: {listing(strays)}." if strays else ""
        data = self._handles(episode).cited(names)
        step = Step(f"Submitted.{note}", stop=Stop.SUBMITTED, answer=answer, cited=chunks, data=data)
        return self._answered(episode, step)

    def _answered(self, episode: Episode, ending: Step) -> Step:
        """With a reader, its answer from the cited text takes the place of the agent's own."""
        if not self.reader:
            return ending
        read = chunks_read(episode.steps)
        passages = [self._for_the_reader(episode.task, read[name]) for name in ending.cited]
        answers = [self.reader(question.question, passages) for question in questions_of(episode.task)]
        answer = numbered(answers) if is_bundle(episode.task) else answers[0]
        return ending.updated(answer=answer, data={**ending.data, "reader": self.reader.name})

    def _for_the_reader(self, task: Task, chunk: Shown) -> str:
        """A source that an agent only named has no text in the log, so it is read up to the budget."""
        text, place = chunk.text.strip(), chunk.passage
        if not text and self.has_corpus and (document := self.corpus_of(task).document(place.doc_id)):
            text = document.text[place.start : place.end][: self.config.token_budget_chars]
        return f"{chunk.heading}\n{text}".strip()

    def _handles(self, episode: Episode) -> Handles:
        return self.context.handles(episode)

    def readable(self, episode: Episode) -> set[str]:
        """The ids of the documents that the model has been shown."""
        return {passage.doc_id for passage in seen(episode.steps).values()}

    def visible(self, episode: Episode, hits: Sequence[Hit]) -> Sequence[Hit]:
        """Those of some hits that the model may be shown."""
        return hits


def _ids_in(reply: str) -> list[str]:
    return ["".join(groups).strip() for groups in _DOCUMENT.findall(reply)]
