"""`context-1`: search a corpus within a bounded context, prune, and submit an answer with its evidence."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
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
from searcharena.core.text import without_thinking
from searcharena.core.tools import Tool
from searcharena.corpus.chunking import split_chunk_id
from searcharena.corpus.scopes import Scope
from searcharena.documents.document import Hit
from searcharena.envs.agents.corpus import corpus_agents
from searcharena.envs.agents.corpus_tools import CorpusTools
from searcharena.envs.context_1 import grep
from searcharena.envs.context_1.config import Context1Config
from searcharena.envs.context_1.navigation import ListDocuments, listing_that_fits, with_page, with_within
from searcharena.envs.context_1.wording import (
    BRIEF,
    FULL,
    Grep,
    Read,
    Search,
    Submit,
    SubmitSeveral,
    Wording,
)
from searcharena.envs.shared.budget import fit, show
from searcharena.envs.shared.corpus_env import CorpusEnv
from searcharena.envs.shared.scoring import Scoring, fates, mean_of
from searcharena.grading.rewards import RewardConfig, cited, measure, prune_accuracy
from searcharena.retrieval.retriever import first_new
from searcharena.tasks.bootstrap import BootstrapConfig, bootstrap
from searcharena.tasks.bundles import can_be_split, is_bundle, question_episodes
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

    @classmethod
    def command_line_defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """With no source named, a command runs on a built-in world, where `load` would generate tasks."""
        sources = {"tasks", "task_dataset_name", *BootstrapConfig.model_fields} - {"collection_name"}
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

    @property
    def rewrites_prompt(self) -> bool:
        return self.context.rewrites_prompt

    @property
    def bundle(self) -> int:
        return self.config.bundle

    def prepare(self) -> None:
        _ = self.context
        super().prepare()
        if len(self.toolbox) < len(self.make_tools()):
            raise UsageError(f"A tool of {self.config.context} has the name of another tool.")

    @property
    def _wording(self) -> Wording:
        return BRIEF if self.config.short_ids else FULL

    @property
    def max_turns(self) -> int:
        assert self.config.max_turns
        return self.config.max_turns

    @property
    def system_prompt(self) -> str:
        default = self._wording.system_prompt.format(
            policy=self.context.described(), max_turns=self.max_turns
        )
        return self.config.system_prompt or default

    @property
    def scoring(self) -> Scoring:
        config = self.config
        weights = {"answer_found": config.answer_found_weight, "exact_match": config.exact_match_weight}
        return Scoring(config, weights, config.cost_weight)

    def agents(self) -> Mapping[str, Agent]:
        return corpus_agents(lambda episode: CorpusTools(episode, self.context))

    def make_tools(self) -> Sequence[Tool]:
        wording = self._wording
        if self.has_files:
            search, grepping, read = (
                with_within(wording.search),
                with_within(wording.grep),
                with_page(wording.read),
            )
            wording = wording._replace(search=search, grep=grepping, read=read)
        over_the_corpus = [
            Tool("grep_corpus", wording.grep, self._grep),
            Tool("read_document", wording.read, self._read),
            *([Tool("list_documents", ListDocuments, self._list)] if self.has_files else ()),
        ]
        return [
            Tool("search_corpus", wording.search, self._search),
            *(over_the_corpus if self.has_corpus else ()),
            *self.context.tools(),
            Tool("submit_answer", SubmitSeveral if self.bundle > 1 else wording.submit, self._submit),
        ]

    def footer(self, episode: Episode, step: Step) -> str:
        turn = episode.in_play
        assert turn
        position = len(episode.steps) - turn.first_step
        # Calls past the limit are not run, and measuring the context for each of them would be slow.
        lines = [self.context.footer(episode, step)] if position < MAX_CALLS_PER_TURN else []
        if turn.number == self.max_turns - 1 and position == turn.calls - 1:
            lines.append(self.last_turn_advice)
        return "".join(f"\n\n{line}" for line in lines if line)

    def after_turn(self, episode: Episode) -> Edit | None:
        return self.context.after_turn(episode)

    def reply(self, episode: Episode, text: str) -> Step:
        text = without_thinking(text)
        names, handles = _ids_in(text), self._handles(episode)
        chunks, _ = self.context.resolve(episode, names, self.context.citable(episode))
        answer = _DOCUMENT.sub("", text).strip()
        return Step(stop=Stop.REPLIED, answer=answer, cited=chunks, data=handles.cited(names))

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
        if policy == "memory" or chosen is not None:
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

    def _search(self, episode: Episode, call: Search) -> Step:
        if not call.query.strip():
            raise Mistake("The query is empty. Give some words to search for.")
        within = getattr(call, "within", None)
        scope, returned = self._scope(episode, within), self.context.left_out(episode, call.query, within)
        hits = self.search(episode.task, call.query, self._k(call.k), returned, scope)
        return self._show(episode, hits, "" if hits else "No new chunk matches. Try other words.")

    def _grep(self, episode: Episode, call: Grep) -> Step:
        self._need_room_for_any_chunk(episode)
        scope = self._scope(episode, getattr(call, "within", None))
        start, listed = grep.progress_of(
            episode.steps, call.pattern, lambda name: self._scope(episode, name) == scope
        )
        if start is None:
            return Step(grep.all_listed(list(map(self._handles(episode).mention, listed))))
        k, copy = self._k(call.k), self.own_copy(episode.task)
        with _as_mistakes():
            found = self.corpus.grep(call.pattern, k + len(copy), within=scope, start=start)
        hits = first_new(found, len(found), copy)
        count = len(self._fitting(episode, hits[:k]))
        if not count and not start and (hits or not found.advice):
            return Step(grep.NO_MATCH)  # one answer whether or not a match would have fitted

        next_start = self.corpus.row_of(hits[count]) if count < len(hits) else found.next_start
        if next_start is None:
            note = grep.LAST if start else ""
        elif found.advice and count == len(hits):
            note = f"{found.advice} {grep.NOT_ALL_SEARCHED}"
        else:
            note = grep.MORE
        return _ending_with(self._show(episode, hits[:k], ""), note).updated(
            data={grep.NEXT_START: next_start}
        )

    def _read(self, episode: Episode, call: Read) -> Step:
        shown, context = seen(episode.steps), held(episode.steps)
        documents, handles = self._readable(episode), self._handles(episode)
        name = handles.full_id(call.doc_id)
        name = name if name in documents else name.strip(" []")
        if self.has_files:  # all can be listed, so all can be read
            with _as_mistakes():
                documents.add(doc_id := self.corpus.document_named(name))
            if (page := getattr(call, "page", None)) not in (None, ""):
                return self._read_page(episode, doc_id, str(page))
            name = name if split_chunk_id(name) else doc_id
        chunks: Iterable[Hit]
        if name in documents and name not in shown:
            chunks = (hit for hit in self.corpus.chunks(name) if hit.chunk_id not in context)
        elif (place := split_chunk_id(name)) and place[0] in documents:
            chunks = self.corpus.chunks(*place)
        else:
            latest = [handles.mention(chunk_id) for chunk_id in reversed(shown)]
            advice = f"You can read {listing(latest)}." if latest else "Call search_corpus first."
            raise Mistake(f"{listing([name])} has not been shown in this episode. {advice}")

        hits, following = self._one_read(episode, chunks)
        if not hits and name not in documents:
            raise Mistake(f"The document ends before {listing([call.doc_id])}.")
        note = f"The document goes on at {following}." if following else ""
        return self._show(episode, hits, note if hits else "All of that document is in your context already.")

    def _read_page(self, episode: Episode, doc_id: str, name: str) -> Step:
        with _as_mistakes():
            page = self.corpus.page(doc_id, name)
        context = held(episode.steps)
        new = [hit for hit in page.chunks if hit.chunk_id not in context]
        hits, following = self._one_read(episode, new or page.chunks)
        going_on = f"The page goes on at {following}." if following and new else ""
        return _ending_with(self._show(episode, hits, going_on), page.note)

    def _one_read(self, episode: Episode, chunks: Iterable[Hit]) -> tuple[list[Hit], str]:
        """The chunks that one call gives, and the name of the next, if there is one."""
        hits: list[Hit] = []
        room, handles = self.config.max_read_chars, self._handles(episode)
        for hit in chunks:
            room -= len(hit.text)
            if hits and room < 0:
                return hits, handles.mention(hit.chunk_id)
            hits.append(hit)
            handles.label(hit.chunk_id)
        return hits, ""

    def _list(self, episode: Episode, call: ListDocuments) -> Step:
        within, room = call.within and self._handles(episode).full_id(call.within), self.context.room(episode)
        with _as_mistakes():
            text = listing_that_fits(
                self.corpus, within, call.start or 0, lambda text: self.count(text) <= room
            )
        if text is None:
            raise Mistake(f"Your context has no room for the list. {self.context.when_full}")
        return Step(text)

    def _scope(self, episode: Episode, within: str | None) -> Scope | None:
        if not within:
            return None
        with _as_mistakes():
            return self.corpus.scope(self._handles(episode).full_id(within))

    def _submit(self, episode: Episode, call: Submit) -> Step:
        names, handles = call.supporting_doc_ids, self._handles(episode)
        if self.bundle > 1 and call.answer.strip() and not can_be_split(call.answer, self.bundle):
            raise Mistake(
                f"Nothing was submitted. Call submit_answer with {self.bundle} lines in answer, one for "
                'each question, that begin with "1. ", "2. " and so on.'
            )
        chunks, strays = self.context.resolve(episode, names, self.context.citable(episode))
        note = f" Not in your context, so not cited: {listing(strays)}." if strays else ""
        data = handles.cited(names)
        return Step(f"Submitted.{note}", stop=Stop.SUBMITTED, answer=call.answer, cited=chunks, data=data)

    def _handles(self, episode: Episode) -> Handles:
        return self.context.handles(episode)

    def _readable(self, episode: Episode) -> set[str]:
        """The ids of the documents that the model has been shown."""
        return {passage.doc_id for passage in seen(episode.steps).values()}

    def _k(self, k: int | None) -> int:
        return min(k or self.config.max_search_results, self.config.max_search_results)

    def _need_room_for_any_chunk(self, episode: Episode) -> None:
        """Asked before a grep, whose "no match" and "no room" would otherwise spell out unseen text."""
        largest = self.count("word " * (self.corpus.chunk_size_chars // 5))
        if self.context.room(episode) < min(largest, self.budget // 2):
            raise self._no_room()

    def _no_room(self) -> Mistake:
        return Mistake(f"Your context has no room for the next chunk. {self.context.when_full}")

    def _fitting(self, episode: Episode, hits: Sequence[Hit]) -> list[tuple[Hit, int]]:
        policy = self.context
        return fit(hits, held(episode.steps), policy.room(episode), self.count, policy.cost_of_heading)

    def _show(self, episode: Episode, hits: Sequence[Hit], note: str) -> Step:
        context, fitting = held(episode.steps), self._fitting(episode, hits)
        if hits and not fitting:
            raise self._no_room()
        if len(fitting) < len(hits):
            note = f"{len(hits) - len(fitting)} more did not fit. {self.context.when_full}"
        label, part = self._handles(episode).label, self._wording.part
        return show(fitting, context, note, name=label, part=part, with_places=self.has_files)


def _ending_with(step: Step, note: str) -> Step:
    """A note that stands whether or not all the chunks fitted."""
    return step.updated(text="\n\n".join(filter(None, [step.text, note])))


@contextmanager
def _as_mistakes() -> Iterator[None]:
    """What the corpus refuses here, the model has asked for."""
    try:
        yield
    except UsageError as error:
        raise Mistake(str(error)) from None


def _ids_in(reply: str) -> list[str]:
    return ["".join(groups).strip() for groups in _DOCUMENT.findall(reply)]
