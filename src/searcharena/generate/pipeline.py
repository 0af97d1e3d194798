"""Runs attempts, some at once, until there are enough tasks or a limit is met."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from searcharena.core.errors import Fault, UsageError, unknown
from searcharena.core.steps import Message
from searcharena.documents.document import Hit
from searcharena.generate.checks import Json, Rejected, chunks_of, items_of
from searcharena.generate.explore import brief_for, draw_start, write_task
from searcharena.generate.ledger import ACCEPTED, CAPPED, FAULT, Ledger
from searcharena.generate.one_hop import passage_in_turn, write_question
from searcharena.generate.prompts import DOMAINS, domain_of
from searcharena.generate.verify import verify
from searcharena.models.chat import ChatModel, Conversation
from searcharena.models.model import Model
from searcharena.models.replies import Reply
from searcharena.retrieval.corpus import Corpus
from searcharena.runs.concurrency import concurrently, reserve_file_handles

ATTEMPTS_A_TASK = 5
FAULTS_IN_A_ROW = 10
MISSES_AT_THE_START = 30
"""A model that gets no task accepted in so many attempts is not up to it, and the run stops."""


class Plan(NamedTuple):
    tasks: int
    domain: str | None = None
    extend: int = 0
    test_share: float = 0.2
    token_cap: int | None = None
    concurrency: int = 8
    seed: int = 0
    one_hop: bool = False


class _Job(NamedTuple):
    number: int
    start: Hit
    below: list[Json]
    hidden: frozenset[str]
    asked: list[str]
    """The accepted questions that begin in the same document."""


class _Capped(Exception):
    pass


class Generator:
    """Workers only read and call the model. One thread owns the ledger, and accepts or rejects."""

    def __init__(self, corpus: Corpus, model: Model, plan: Plan, out: Path) -> None:
        if plan.domain and plan.domain not in DOMAINS:
            raise UsageError(unknown("domain", plan.domain, DOMAINS))
        if plan.one_hop and (plan.extend or plan.domain):
            raise UsageError("--extend and --domain are for chains of facts, and can't go with --one-hop.")
        if corpus.num_chunks < 10 and not plan.one_hop:
            raise UsageError(
                f"The corpus has {corpus.num_chunks} chunks, too few to search. It needs at least 10, "
                "or --one-hop."
            )
        self._corpus, self._model, self._plan = corpus, ChatModel(model), plan
        self._counting = threading.Lock()
        self._number = self._made = self._faults = 0
        reserve_file_handles(min(plan.concurrency, plan.tasks))
        settings = {"model": model.name, **model.request_settings(), "corpus": corpus.fingerprint}
        self.ledger = Ledger(out, settings, plan.test_share)

    def run(self, resume: bool = False, watch: Callable[[Json], None] = lambda record: None) -> str | None:
        """Returns why it stopped short, if it did."""
        ledger = self.ledger
        with ledger.open(self._corpus, resume):
            self._number = ledger.attempts
            # Each wave asks only for what is missing, so no tokens go on tasks that aren't wanted.
            while (missing := self._plan.tasks - ledger.outcomes[ACCEPTED]) > 0:
                if limit := self._limit():
                    return limit
                for record in concurrently(self._attempt, self._jobs(missing), self._plan.concurrency):
                    self._accept_or_reject(record)
                    watch(record)
        return None

    def _limit(self) -> str | None:
        if self._is_capped():
            return "the token cap is spent"
        if self._faults >= FAULTS_IN_A_ROW:
            return "the model server keeps failing"
        if self._made >= ATTEMPTS_A_TASK * self._plan.tasks:
            return f"{self._made} attempts is the limit for one run"
        if self._made - self._plan.concurrency >= MISSES_AT_THE_START and not self.ledger.chains:
            return "no attempt is being accepted"
        return None

    def _is_capped(self) -> bool:
        return self._plan.token_cap is not None and self.ledger.tokens >= self._plan.token_cap

    def _jobs(self, missing: int) -> Iterator[_Job]:
        ledger, levels = self.ledger, self._plan.extend + 1
        growing = [c for name, c in ledger.chains.items() if len(c) < levels and name not in ledger.closed]
        unpromised = max(missing - sum(levels - len(chain) for chain in growing), 0)
        for below in [*growing[:missing], *[list[Json]()] * -(-unpromised // levels)]:
            if self._limit():
                return
            self._number += 1
            self._made += 1
            if below:
                last = [item for item in items_of(below) if item["contains_truth"]][-1]
                start = chunks_of(self._corpus, last)[0]
            elif self._plan.one_hop:
                start = passage_in_turn(self._corpus, self._plan.seed, self._number)
            else:
                start = draw_start(self._corpus, f"{self._plan.seed} {self._number}")
            side = ledger.sides.get(start.doc_id)
            hidden = frozenset(name for name, other in ledger.sides.items() if side and other != side)
            yield _Job(self._number, start, list(below), hidden, list(ledger.questions[start.doc_id]))

    def _attempt(self, job: _Job) -> Json:
        base = job.below[0]["id"] if job.below else None
        record: Json = {"attempt": job.number, "extends": base, "start": job.start.chunk_id}
        try:
            record["task"] = self._write(job)
            verify([*job.below, record["task"]], self._corpus, self._complete)
        except Rejected as rejected:
            return {**record, "outcome": rejected.reason, "detail": str(rejected)}
        except Fault as fault:
            return {**record, "outcome": FAULT, "detail": str(fault)}
        except _Capped:
            return {**record, "outcome": CAPPED}
        return {**record, "outcome": ACCEPTED}

    def _write(self, job: _Job) -> Json:
        task_id = f"task-{job.number}"
        if self._plan.one_hop:
            return write_question(self._corpus, self._complete, task_id, job.start, job.asked)
        document = self._corpus.document(job.start.doc_id)
        assert document
        brief = brief_for(self._corpus, task_id, job.start, job.below, job.hidden)
        explore = partial(self._complete, conversation=Conversation())
        return write_task(self._corpus, explore, brief, self._plan.domain or domain_of(document))

    def _accept_or_reject(self, record: Json) -> None:
        self._faults = self._faults + 1 if record["outcome"] == FAULT else 0
        if record["outcome"] == ACCEPTED:
            try:
                record["split"] = self.ledger.side_for(record["task"], record["extends"])
            except Rejected as rejected:
                record.update(outcome=rejected.reason, detail=str(rejected))
                record["task"]["passed_verification"] = False
        self.ledger.add(record)

    def _complete(
        self, messages: Sequence[Message], tools: Sequence[Json], conversation: Conversation | None = None
    ) -> Reply:
        if self._is_capped():
            raise _Capped
        reply = self._model.complete(messages, tools, conversation=conversation)
        # Some servers report no usage, and the cap must still hold.
        tokens = sum(reply.usage.values()) or len(json.dumps([messages, tools, reply.message])) // 4
        with self._counting:
            self.ledger.tokens += tokens
        return reply
