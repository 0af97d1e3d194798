"""`search-rl`: search shows free snippets, and only `read` fills the context.

A step's `data` is the `action_result` that the server sends. That of an answer comes from the score.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from searcharena.contexts.handles import FULL_IDS, Handles
from searcharena.core.env import Agent
from searcharena.core.episode import Episode, Score
from searcharena.core.errors import Mistake, listing
from searcharena.core.steps import Step, Stop, fold, held, seen, used
from searcharena.core.text import without_thinking
from searcharena.core.tools import Tool
from searcharena.documents.document import Hit
from searcharena.envs.agents.corpus import corpus_agents
from searcharena.envs.agents.corpus_tools import SnippetTools
from searcharena.envs.search_rl.config import SearchEnvConfig
from searcharena.envs.search_rl.tools import Answer, Prune, Read, Search
from searcharena.envs.shared.budget import fit, show
from searcharena.envs.shared.corpus_env import CorpusEnv
from searcharena.envs.shared.scoring import Scoring
from searcharena.grading.citations import resolve
from searcharena.grading.rewards import RewardConfig, cited, measure
from searcharena.retrieval.lexical.snippets import query_stems, snippet_start

MAX_TOP_K = 50
SNIPPET_SHARE = 0.25
"""Snippets may take this much room beside the context, as a share of its size."""
UNLOCATED = "unlocated"
"""The one key of a step's `data` that the server doesn't send."""

SYSTEM_PROMPT = """\
You answer a question from a corpus, and hand in the evidence.
Search for one fact at a time. A search shows free snippets; read a chunk to bring it into your context, \
which holds {budget} tokens. Prune the chunks that you don't need.
Finish within {max_steps} calls by calling answer with a short answer and the ids of all the chunks that it \
rests on, and no others. You can cite only chunks that are in your context."""


class _Snippets(NamedTuple):
    """The size of the search results in the prompt, and of those from the last turn that searched."""

    in_prompt: int = 0
    turn: int = 0
    in_turn: int = 0


class SearchRL(CorpusEnv):
    name = "search-rl"
    version = 3
    config: SearchEnvConfig
    config_type = SearchEnvConfig
    reward_arguments = frozenset({*RewardConfig.model_fields, "answer_reward_weight", "cost_weight"})
    counts_calls = True
    count_without_tokenizer = staticmethod(lambda text: (len(text) + 3) // 4)

    def task_source(self) -> str:
        return self.config.tasks or "builtin:starter"

    @property
    def budget(self) -> int:
        return self.config.max_context_tokens

    @property
    def max_turns(self) -> int:
        return self.config.max_steps

    @property
    def system_prompt(self) -> str:
        return self.config.system_prompt or SYSTEM_PROMPT.format(budget=self.budget, max_steps=self.max_turns)

    @property
    def scoring(self) -> Scoring:
        return Scoring(self.config, {"answer": self.config.answer_reward_weight}, self.config.cost_weight)

    def agents(self) -> Mapping[str, Agent]:
        return corpus_agents(SnippetTools)

    def make_tools(self) -> Sequence[Tool]:
        return [
            Tool("search", Search, self._search),
            Tool("read", Read, self._read),
            Tool("prune", Prune, self._prune),
            Tool("answer", Answer, self._answer),
        ]

    def warning(self, use: int) -> str | None:
        if use >= self.config.hard_budget_threshold * self.budget:
            return "The context is full: only prune and answer work."
        if use >= self.config.soft_budget_threshold * self.budget:
            return "The context is nearly full: prune what you don't need, or answer."
        return None

    def footer(self, episode: Episode, step: Step) -> str:
        use = used(held(episode.steps, then=step))
        return f"\n\n[Context: {use} of {self.budget} tokens. {self.warning(use) or ''}".rstrip() + "]"

    def reply(self, episode: Episode, text: str) -> Step:
        return Step(stop=Stop.REPLIED, answer=without_thinking(text).strip())

    def _cited_ids(self, ending: Step | None) -> Sequence[str]:
        if not ending:
            return []
        return list(ending.data.get(FULL_IDS) or ending.arguments.get("supporting_chunk_ids", ()))

    def score(self, episode: Episode) -> Score:
        config, ending, context = self.config, episode.ending, list(held(episode.steps).values())
        support = cited(episode) if ending and ending.arguments.get("supporting_chunk_ids") else context
        beta = config.beta_at(episode.training_step)
        metrics = measure(episode, beta, judged=context, support=support)
        answer_terms = {
            "answer": config.answer_reward_weight * metrics["exact_match"] * metrics["answer_found"],
        }
        return self.scoring.score(episode, metrics, answer_terms, self._cited_ids(ending))

    def _search(self, episode: Episode, call: Search) -> Step:
        context = held(episode.steps)
        self._need_room(used(context))
        if not call.query.strip():
            raise Mistake("The query is empty. Give some words to search for.")
        returned = seen(episode.steps) if self.config.deduplicate_searches else ()
        hits = self.search(episode.task, call.query, min(call.top_k, MAX_TOP_K), returned)
        costed = [(hit, self.count(hit.text)) for hit in hits]
        stems, length = query_stems(call.query), self.config.snippet_length
        starts = {hit.chunk_id: snippet_start(hit, stems, length) for hit in hits}
        snippets = {chunk_id: (start, start + length) for chunk_id, start in starts.items()}
        results = [
            {
                "chunk_id": hit.chunk_id,
                "document_id": hit.doc_id,
                "title": hit.title,
                "snippet": hit.text[slice(*snippets[hit.chunk_id])],
                "score": hit.score,
                "token_count": cost,
            }
            for hit, cost in costed
        ]
        data = {"query": call.query, "results": results, "total_found": len(results)}
        # A result that the corpus lacks can be read only from the log.
        if unlocated := [hit._asdict() for hit in hits if hit.start == hit.end]:
            data[UNLOCATED] = unlocated
        note = "" if hits else "No new chunk matches. Try other words."
        search = show(costed, context, note, snippets=snippets, data=data, name=self._handles(episode).label)
        return self._within_allowance(episode, search)

    def _within_allowance(self, episode: Episode, search: Step) -> Step:
        """Snippets are free, so when there are too many the earlier ones leave the prompt.

        They all go at once, because every such change begins a new training sample.
        """
        earlier = fold(episode.steps, self._with_snippets_of, _Snippets()).in_prompt
        if not earlier or earlier + self.count(search.text) <= SNIPPET_SHARE * self.budget:
            return search
        note = "\n\nThe snippets of earlier turns are dropped. You can still read their chunks."
        return search.updated(text=search.text + note, drops_snippets=True)

    def _with_snippets_of(self, before: _Snippets, step: Step) -> _Snippets:
        if step.tool != "search":
            return before
        size = self.count(step.text)
        in_turn = size + (before.in_turn if step.turn == before.turn else 0)
        return _Snippets(in_turn if step.drops_snippets else before.in_prompt + size, step.turn, in_turn)

    def _read(self, episode: Episode, call: Read) -> Step:
        context, shown = held(episode.steps), seen(episode.steps)
        self._need_room(used(context))
        handles = self._handles(episode)
        names = list(dict.fromkeys(handles.full_ids(call.chunk_ids)))
        invalid = [name for name in dict.fromkeys(call.chunk_ids) if handles.full_id(name) not in shown]
        logged = fold(episode.steps, _with_unlocated, dict[str, Hit]())
        hits = [
            hit
            for name in names
            if name in shown and (hit := logged.get(name) or self.corpus_of(episode.task).chunk(name))
        ]
        fitting = fit(hits, context, self.budget - used(context), self.count)
        cut = len(hits) - len(fitting)
        data: dict[str, Any] = {
            "chunks": [
                {
                    "chunk_id": hit.chunk_id,
                    "document_id": hit.doc_id,
                    "content": hit.text,
                    "token_count": cost,
                    "metadata": {"title": hit.title},
                }
                for hit, cost in fitting
            ],
            "tokens_added": sum(cost for hit, cost in fitting if hit.chunk_id not in context),
            "budget_exceeded": cut > 0,
            "chunks_truncated": cut,
            "invalid_ids": invalid,
        }
        notes = [
            f"{cut} did not fit. Prune to make room." if cut else "",
            f"Not in any search result so far: {listing(invalid)}." if invalid else "",
            "" if names else "No ids were given.",
        ]
        return show(fitting, context, " ".join(filter(None, notes)), data=data, name=handles.label)

    def _prune(self, episode: Episode, call: Prune) -> Step:
        context, handles = held(episode.steps), self._handles(episode)
        chunks = tuple(name for name in dict.fromkeys(handles.full_ids(call.chunk_ids)) if name in context)
        invalid = [name for name in dict.fromkeys(call.chunk_ids) if handles.full_id(name) not in context]
        freed = sum(context[name].cost for name in chunks)
        note = f" Not in your context: {listing(invalid)}." if invalid else ""
        data = {"chunks_removed": len(chunks), "tokens_freed": freed, "invalid_ids": invalid}
        return Step(f"Pruned {len(chunks)} of your chunks.{note}", pruned=chunks, data=data)

    def _answer(self, episode: Episode, call: Answer) -> Step:
        names, handles = call.supporting_chunk_ids, self._handles(episode)
        chunks, _ = resolve(names, held(episode.steps), handles.full_id)
        data = handles.cited(names)
        return Step("Submitted.", stop=Stop.SUBMITTED, answer=call.answer, cited=chunks, data=data)

    def _handles(self, episode: Episode) -> Handles:
        return Handles(episode.steps, self.config.short_ids)

    def _need_room(self, use: int) -> None:
        if use >= self.config.hard_budget_threshold * self.budget:
            raise Mistake(self.warning(use))


def _with_unlocated(hits: dict[str, Hit], step: Step) -> dict[str, Hit]:
    hits.update((row["chunk_id"], Hit(**row)) for row in step.data.get(UNLOCATED, ()))
    return hits
