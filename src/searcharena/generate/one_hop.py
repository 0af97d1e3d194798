"""An ordinary question, which one passage answers. The model needs no search to write it."""

import math
import random
import re
from collections.abc import Sequence

from pydantic import Field

from searcharena.core.errors import Mistake
from searcharena.core.steps import Step
from searcharena.core.tools import Arguments, Ids, Tool
from searcharena.documents.document import Hit
from searcharena.generate import prompts
from searcharena.generate.checks import Json, Proposal, Quote, Rejected, check_searches, row_of
from searcharena.generate.explore import PROPOSALS, Complete, passages
from searcharena.generate.matching import words
from searcharena.generate.verify import arguments_in
from searcharena.retrieval.corpus import Corpus

COPIED_WORDS = 8
"""A question that has so many words of its quote in a row tests only whether a search can match them."""

_ASKED_SHOWN = 10
_TEXT = "passage|excerpt|snippet|chunk|paragraph|text|context|document|article|table|section|page|e-?mail"
_POINTS_AT_THE_PASSAGE = re.compile(
    rf"\b(?:this|the (?:above|given|provided|following)) (?:{_TEXT})\b"
    r"|\bthe (?:passage|excerpt|snippet|text|context|document)(?:[,?]| (?:say|state|mention|describe)s?\b)"
    r"|\b(?:mentioned|described|listed|shown|stated) (?:above|below|here)\b",
    re.IGNORECASE,
)


class Question(Arguments):
    """Hand in the question. It is checked at once, and you are told what to mend."""

    question: str = Field(max_length=1000)
    answer: str = Field(description="As the quote has it")
    aliases: Ids = Field([], max_length=8, description="Other ways to write the same answer")
    quote: str = Field(description="The exact words of the passage that answer the question")


_PROPOSE = Tool("propose_question", Question, lambda episode, question: Step())


def passage_in_turn(corpus: Corpus, seed: int, number: int) -> Hit:
    """Attempts go through the chunks in a seeded order, and come to none twice before all have had a turn."""
    draw, count = random.Random(f"passages {seed}"), corpus.num_chunks
    first, stride = draw.randrange(count), round(count * 0.618)  # so that any few are spread evenly
    while math.gcd(stride, count) > 1:
        stride += 1
    return corpus.hit((first + number * stride) % count)


def write_question(
    corpus: Corpus, complete: Complete, task_id: str, start: Hit, asked: Sequence[str]
) -> Json:
    """The row of a question that passes the checks that need no model. Raises Rejected."""
    prompt = prompts.ONE_HOP.format(passage=passages([start]))
    if asked:
        prompt += prompts.ASKED_ALREADY.format(questions="\n".join(asked[-_ASKED_SHOWN:]))
    refusal, advice = Rejected("no_proposal"), ""
    for _ in range(PROPOSALS):
        reply = complete([{"role": "user", "content": prompt + advice}], [_PROPOSE.schema()])
        if reply.truncated:
            raise Rejected("cut_off", "Raise -t.")
        if (arguments := arguments_in(reply.message)) is None:
            break
        try:
            proposed = _PROPOSE.parse(arguments)
            assert isinstance(proposed, Question)
            return _checked(proposed, task_id, start, corpus)
        except Mistake as mistake:
            refusal = Rejected("malformed", str(mistake))
        except Rejected as rejected:
            refusal = rejected
        advice = f"\n\nYou proposed: {arguments}\n{refusal} Mend that, and propose again."
    raise refusal


def _checked(proposed: Question, task_id: str, start: Hit, corpus: Corpus) -> Json:
    proposal = Proposal(
        clues="",
        question=proposed.question,
        answer=proposed.answer,
        aliases=proposed.aliases,
        evidence=[Quote(id=start.doc_id, quote=proposed.quote)],
    )
    row = row_of(proposal, task_id, [], corpus, least_facts=1)
    if pointer := _POINTS_AT_THE_PASSAGE.search(proposed.question):
        raise Rejected("needs_context", f"Name the subject in place of {pointer[0].strip(',?')!r}.")
    if _runs(proposed.question) & _runs(proposed.quote):
        raise Rejected("copied", "Ask it in other words.")
    check_searches([row], corpus)
    return row


def _runs(text: str) -> set[tuple[str, ...]]:
    """Scripts without spaces have a word a character, so a run of them must be longer."""
    found = words(text)
    size = COPIED_WORDS * (2 if len(found) > 2 * len(text.split()) else 1)
    return {tuple(found[at : at + size]) for at in range(len(found) - size + 1)}
