"""`context-1`: search a corpus within a bounded context, prune, and submit an answer with its evidence."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from searcharena.core.env import Agent
from searcharena.core.episode import Episode, Score
from searcharena.core.errors import Mistake, UsageError
from searcharena.core.steps import Step, Stop, held, seen, text_of
from searcharena.core.text import without_thinking
from searcharena.core.tools import Tool
from searcharena.corpus.chunking import split_chunk_id
from searcharena.documents.document import Hit
from searcharena.envs.agents.corpus import corpus_agents
from searcharena.envs.agents.corpus_tools import CorpusTools
from searcharena.envs.context_1.config import Context1Config
from searcharena.envs.context_1.wording import BRIEF, FULL, Grep, Prune, Read, Search, Submit, Wording
from searcharena.envs.shared.budget import fit, listing, show, used
from searcharena.envs.shared.corpus_env import CorpusEnv
from searcharena.envs.shared.handles import FULL_IDS, Handles
from searcharena.envs.shared.scoring import Scoring
from searcharena.grading.citations import resolve
from searcharena.grading.cost import with_cost
from searcharena.grading.rewards import RewardConfig, cited, measure
from searcharena.retrieval.retriever import first_new
from searcharena.tasks.bootstrap import BootstrapConfig, bootstrap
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
    version = 2
    config: Context1Config
    config_type = Context1Config
    reward_arguments = frozenset(
        {*RewardConfig.model_fields, "evidence", "answer_found_weight", "exact_match_weight", "cost_weight"}
    )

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

    @property
    def _stated_budget(self) -> str:
        return f"{self.budget} {'tokens' if self.config.tokenizer else 'characters'}"

    @property
    def _wording(self) -> Wording:
        return BRIEF if self.config.short_ids else FULL

    @property
    def max_turns(self) -> int:
        return self.config.max_turns

    @property
    def system_prompt(self) -> str:
        default = self._wording.system_prompt.format(budget=self._stated_budget, max_turns=self.max_turns)
        return self.config.system_prompt or default

    @property
    def scoring(self) -> Scoring:
        config = self.config
        weights = {"answer_found": config.answer_found_weight, "exact_match": config.exact_match_weight}
        return Scoring(config, weights, config.cost_weight)

    def agents(self) -> Mapping[str, Agent]:
        return corpus_agents(CorpusTools)

    def make_tools(self) -> Sequence[Tool]:
        wording = self._wording
        over_the_corpus = [
            Tool("grep_corpus", wording.grep, self._grep),
            Tool("read_document", wording.read, self._read),
        ]
        return [
            Tool("search_corpus", wording.search, self._search),
            *(over_the_corpus if self.has_corpus else ()),
            Tool("prune_chunks", wording.prune, self._prune),
            Tool("submit_answer", wording.submit, self._submit),
        ]

    def footer(self, episode: Episode, step: Step) -> str:
        use, wording = used(held(episode.steps, then=step)), self._wording
        advice = wording.advice_past_half if use > self.budget / 2 else ""
        percent = 100 * use // self.budget
        return "\n\n" + wording.footer.format(
            use=use, budget=self._stated_budget, percent=percent, advice=advice
        )

    def reply(self, episode: Episode, text: str) -> Step:
        text = without_thinking(text)
        names, handles = _ids_in(text), self._handles(episode)
        chunks, _ = resolve(names, held(episode.steps), handles.full_id)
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
        config, citations = self.config, cited(episode)
        judged = citations if config.evidence == "submitted" else held(episode.steps).values()
        beta = config.beta_at(episode.training_step)
        metrics = measure(episode, beta, judged=judged, support=citations, prune_tool="prune_chunks")
        answer_terms = {
            "answer_found": config.answer_found_weight * metrics["answer_found"],
            "exact_match": config.exact_match_weight * metrics["exact_match"] * metrics["answer_found"],
        }
        score = self.scoring.score(episode, metrics, answer_terms, self._cited_ids(episode.ending))
        return with_cost(episode, score, "exact_match", config.exact_match_weight, self.scoring.most)

    def _search(self, episode: Episode, call: Search) -> Step:
        if not call.query.strip():
            raise Mistake("The query is empty. Give some words to search for.")
        returned = seen(episode.steps, "search_corpus")
        hits = self.search(episode.task, call.query, self._k(call.k), returned)
        return self._show(episode, hits, "" if hits else "No new chunk matches. Try other words.")

    def _grep(self, episode: Episode, call: Grep) -> Step:
        k, copy = self._k(call.k), self.own_copy(episode.task)
        try:
            found = self.corpus.grep(call.pattern, k + len(copy))
        except UsageError as error:
            raise Mistake(str(error)) from None
        hits = first_new(found, k, copy)
        none = "" if hits else "No chunk matches. Try a looser pattern, or (?i)."
        return self._show(episode, hits, found.advice or none)

    def _read(self, episode: Episode, call: Read) -> Step:
        shown, context = seen(episode.steps), held(episode.steps)
        documents, handles = self._readable(episode), self._handles(episode)
        name = handles.full_id(call.doc_id)
        name = name if name in documents else name.strip(" []")
        chunks: Iterable[Hit]
        if name in documents and name not in shown:
            chunks = (hit for hit in self.corpus.chunks(name) if hit.chunk_id not in context)
        elif (place := split_chunk_id(name)) and place[0] in documents:
            chunks = self.corpus.chunks(*place)
        else:
            raise Mistake(f"{listing([name])} has not been shown in this episode. Use an id from a result.")

        hits: list[Hit] = []
        room, note = self.config.max_read_chars, ""
        for hit in chunks:
            room -= len(hit.text)
            if hits and room < 0:
                note = f"The document goes on at {handles.mention(hit.chunk_id)}."
                break
            hits.append(hit)
            handles.label(hit.chunk_id)
        if not hits and name not in documents:
            raise Mistake(f"The document ends before {listing([call.doc_id])}.")
        return self._show(episode, hits, note if hits else "All of that document is in your context already.")

    def _prune(self, episode: Episode, call: Prune) -> Step:
        chunks, strays = resolve(call.doc_ids, held(episode.steps), self._handles(episode).full_id)
        note = f" Not in your context: {listing(strays)}." if strays else ""
        if not chunks:
            raise Mistake(f"Nothing was pruned.{note} Give the ids of chunks that you hold.")
        return Step(self._wording.pruned.format(count=len(chunks)) + note, pruned=chunks)

    def _submit(self, episode: Episode, call: Submit) -> Step:
        names, handles = call.supporting_doc_ids, self._handles(episode)
        chunks, strays = resolve(names, held(episode.steps), handles.full_id)
        note = f" Not in your context, so not cited: {listing(strays)}." if strays else ""
        data = handles.cited(names)
        return Step(f"Submitted.{note}", stop=Stop.SUBMITTED, answer=call.answer, cited=chunks, data=data)

    def _handles(self, episode: Episode) -> Handles:
        return Handles(episode.steps, self.config.short_ids)

    def _readable(self, episode: Episode) -> set[str]:
        """The ids of the documents that the model has been shown."""
        return {passage.doc_id for passage in seen(episode.steps).values()}

    def _k(self, k: int | None) -> int:
        return min(k or self.config.max_search_results, self.config.max_search_results)

    def _show(self, episode: Episode, hits: Sequence[Hit], note: str) -> Step:
        context = held(episode.steps)
        fitting = fit(hits, context, self.budget, self.count)
        if hits and not fitting:
            raise Mistake("Your context has no room for the next chunk. Call prune_chunks or submit_answer.")
        if len(fitting) < len(hits):
            note = f"{len(hits) - len(fitting)} more did not fit. Prune to make room, then call again."
        return show(fitting, context, note, name=self._handles(episode).label, part=self._wording.part)


def _ids_in(reply: str) -> list[str]:
    return ["".join(groups).strip() for groups in _DOCUMENT.findall(reply)]
