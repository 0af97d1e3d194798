"""The checks that need the model. Each is a fresh conversation, which knows nothing of the exploration."""

import contextlib
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from searcharena.core.errors import Mistake
from searcharena.core.steps import Message, Step, text_of
from searcharena.core.text import without_thinking
from searcharena.core.tools import Arguments, Tool
from searcharena.documents.document import Hit
from searcharena.generate import prompts
from searcharena.generate.checks import (
    Json,
    Quote,
    Rejected,
    answers_of,
    check_quote,
    check_searches,
    chunks_of,
    gold_chunks,
    items_of,
    objects,
    places_of,
    task_of,
)
from searcharena.generate.explore import Complete, passages
from searcharena.generate.matching import states
from searcharena.grading.answers import matches
from searcharena.retrieval.corpus import Corpus

CANDIDATES_A_SEARCH = 3


class SameFact(Quote):
    fact: int


class NearMiss(Arguments):
    id: str
    reason: str = ""


class Review(Arguments):
    """Report what the other passages hold."""

    same_facts: Annotated[list[SameFact], objects(fact="integer", id="string", quote="string")]
    near_misses: Annotated[list[NearMiss], objects(id="string", reason="string")] = Field([])
    other_answer: str = Field("", description="Only if a different answer fits every clue: that answer")


_REPORT = Tool("report", Review, lambda episode, review: Step())


def verify(chain: Sequence[Json], corpus: Corpus, complete: Complete) -> None:
    """Raises Rejected, or adds alternatives and distractors to the chain's last row."""
    row, question = chain[-1], task_of(chain, corpus).question
    guess = _reply(complete, prompts.CLOSED_BOOK.format(question=question))
    if matches(guess, answers_of(row)) or states(guess, answers_of(row)):
        raise Rejected("known", f"It said {guess[:100]!r}.")

    evidence = [hit for item in items_of(chain) for hit in chunks_of(corpus, item)]
    # Sorted, so that the order doesn't tell which passage has the answer.
    answer = _reply(
        complete, prompts.OPEN_BOOK.format(passages=passages(sorted(evidence)), question=question)
    )
    if not matches(answer, answers_of(row)):
        raise Rejected("unanswerable", f"It said {answer[:100]!r}.")

    row["valid_distractors"] = []
    if candidates := _candidates(chain, question, corpus):
        _record(_review(chain, question, candidates, complete), row, candidates, corpus)
        check_searches(chain, corpus)  # an alternative may be easier to find than the original
    row["passed_verification"] = True


def _reply(complete: Complete, prompt: str) -> str:
    reply = complete([{"role": "user", "content": prompt}], ())
    if reply.truncated:  # or a model that was still thinking would pass as one that doesn't know
        raise Rejected("cut_off", "Raise -t.")
    return without_thinking(text_of(reply.message)).strip()


def _candidates(chain: Sequence[Json], question: str, corpus: Corpus) -> list[Hit]:
    """Chunks like the new evidence, and those that the question finds."""
    taken = gold_chunks(corpus, chain)
    found: list[Hit] = []
    for query in [*(item["item_quotes"][0] for item in items_of(chain[-1:])), question]:
        hits = corpus.search(query, CANDIDATES_A_SEARCH, exclude=taken)
        taken.update(hit.chunk_id for hit in hits)
        found += hits
    return found


def _review(chain: Sequence[Json], question: str, candidates: list[Hit], complete: Complete) -> Review:
    items = enumerate(items_of(chain[-1:]), 1)
    facts = "\n".join(f"Fact {n}, in {item['id']}: {item['item_quotes'][0]}" for n, item in items)
    prompt = prompts.REVIEW.format(
        question=question, answer=chain[-1]["truth"], facts=facts, passages=passages(candidates)
    )
    problem = ""
    for _ in range(2):
        message = complete([{"role": "user", "content": prompt + problem}], [_REPORT.schema()]).message
        try:
            review = _REPORT.parse(arguments_in(message))
        except Mistake as mistake:
            problem = f"\n\n{mistake}"
        else:
            assert isinstance(review, Review)
            return review
    raise Rejected("no_review")


def arguments_in(message: Message) -> Any:
    """Those of a reply's first tool call, or else the JSON object in its text, or else None."""
    calls = [call["function"].get("arguments") for call in message.get("tool_calls") or ()]
    text = without_thinking(text_of(message))
    written = [text[text.index("{") : text.rindex("}") + 1]] if "{" in text and "}" in text else []
    return next(iter([*calls, *written]), None)


def _record(review: Review, row: Json, candidates: list[Hit], corpus: Corpus) -> None:
    other = review.other_answer.strip(" .")
    if other.lower() not in ("", "no", "none", "null", "n/a") and not matches(other, answers_of(row)):
        raise Rejected("ambiguous", f"It said {other[:100]!r}.")
    items = dict(enumerate(items_of([row]), 1))
    for same in review.same_facts:
        with contextlib.suppress(Rejected, KeyError):  # a claim that doesn't hold is left out
            place, item = check_quote(corpus, same), items[same.fact]
            known = ({key: old[key] for key in place} for old in places_of([row]))
            holds = not item["contains_truth"] or states(place["item_quotes"][0], answers_of(row))
            if holds and place not in known:
                item["additional_chunks"].append(place)

    gold = gold_chunks(corpus, [row])
    reasons = {miss.id.strip(" []"): miss.reason for miss in review.near_misses}
    row["valid_distractors"] = [
        {"id": hit.doc_id, "item_quotes": [hit.text.strip()], "reasoning": reasons[hit.chunk_id]}
        for hit in candidates
        if hit.chunk_id in reasons and hit.chunk_id not in gold and not states(hit.text, answers_of(row))
    ]
