"""A proposal, and the checks on it that need no model. A task is a chain of Chroma rows, one a level."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from searcharena.core.task import Span, Task
from searcharena.core.tools import Arguments, Ids
from searcharena.corpus.chunking import split_chunk_id
from searcharena.documents.document import Hit
from searcharena.envs.context_1.config import Context1Config
from searcharena.envs.context_1.env import Context1
from searcharena.files.rows import Row
from searcharena.generate.matching import quoted, states, words
from searcharena.grading.values import same_figures
from searcharena.retrieval.corpus import Corpus
from searcharena.runs.audit import audit
from searcharena.tasks.draft import Pool
from searcharena.tasks.formats.chroma import chroma
from searcharena.tasks.resolving import Resolver
from searcharena.tasks.text import has_words, locate

Json = dict[str, Any]

MIN_QUOTE_WORDS = 3
MAX_QUOTE_CHARS = 800
MAX_OCCURRENCES = 4
MAX_ANSWER_WORDS = 12

REASONS = {
    "no_proposal": "The model proposed no task",
    "malformed": "Not a task with quotes and a short answer",
    "bad_quote": "A quote is not in its document",
    "answer_not_in_evidence": "The answer is not in the evidence",
    "answer_in_question": "The question gives the answer away",
    "needs_context": "The question makes sense only beside its passage",
    "copied": "The question copies its quote",
    "one_search": "One search finds all the evidence",
    "unsolvable": "The oracle can't solve it",
    "known": "Answered rightly without the evidence",
    "unanswerable": "Answered wrongly from the evidence",
    "ambiguous": "Another answer fits too",
    "no_review": "The model's review was unreadable",
    "cut_off": "A check's reply hit the token limit",
    "repeat": "It repeats an earlier task",
    "both_splits": "Its documents are in both train and test",
}


class Rejected(Exception):
    """`reason` is a key of REASONS. The message tells the model what to mend."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(f"{REASONS[reason]}. {detail}".strip())
        self.reason, self.detail = reason, detail


def objects(**types: str) -> WithJsonSchema:
    """The schema of a list of objects, written out in place, since many servers don't follow references."""
    properties = {name: {"type": kind} for name, kind in types.items()}
    items = {"type": "object", "properties": properties, "required": list(types)}
    return WithJsonSchema({"type": "array", "items": items})


class Quote(Arguments):
    id: str
    quote: str


class Proposal(Arguments):
    """Hand in the task. It is checked at once, and you are told what to mend."""

    clues: str = Field(max_length=2000, description="A few sentences that lead along the chain")
    question: str = Field(max_length=1000)
    answer: str = Field(description="As a quote has it")
    aliases: Ids = Field([], max_length=8, description="Other ways to write the same answer")
    evidence: Annotated[list[Quote], objects(id="string", quote="string")] = Field(
        max_length=5, description="In the chain's order: each passage's id, and an exact quote"
    )


def items_of(chain: Sequence[Json]) -> list[Json]:
    """The facts of a task, each with its alternatives."""
    return [item for row in chain for item in [row.get("bridging_item"), *row["supporting_items"]] if item]


def places_of(chain: Sequence[Json]) -> Iterator[Json]:
    return (place for item in items_of(chain) for place in [item, *item["additional_chunks"]])


def answers_of(row: Json) -> list[str]:
    return [row["truth"], *row["answer_aliases"]]


def task_of(chain: Sequence[Json], corpus: Corpus) -> Task:
    """The task as `eval` will read it."""
    earlier: list[Row] = []
    drafts = [chroma(Row(row, row["id"]), row["id"], Pool(), earlier) for row in chain]
    return Resolver(drafts, corpus).task(drafts[-1])


def check_quote(corpus: Corpus, given: Quote) -> Json:
    """A place in a row, with the quote in the document's own characters."""
    name = given.id.strip(" []")
    document = corpus.document(name) or corpus.document((split_chunk_id(name) or (name,))[0])
    if not document:
        raise Rejected("bad_quote", f"There is no document {name[:120]!r}.")
    if len(words(given.quote)) < MIN_QUOTE_WORDS or len(given.quote) > MAX_QUOTE_CHARS:
        limits = f"from {MIN_QUOTE_WORDS} words to {MAX_QUOTE_CHARS} characters"
        raise Rejected("bad_quote", f"A quote has {limits}, unlike {given.quote[:80]!r}.")
    if not (spans := quoted(document.text, given.quote)):
        raise Rejected("bad_quote", f"Copy one unbroken piece of {name} exactly, not {given.quote[:200]!r}.")
    # Every occurrence will count as the fact, so each must be that fact.
    if len(spans) > MAX_OCCURRENCES or len(spans) < len(locate(document.text, given.quote)):
        raise Rejected("bad_quote", f"{given.quote[:80]!r} is not distinct in {name}. Quote more.")
    return {"id": document.id, "item_quotes": [document.text[slice(*spans[0])]]}


def chunks_of(corpus: Corpus, place: Json) -> list[Hit]:
    """The fewest chunks that show the first occurrence of a place's quote."""
    start, end = _spans(corpus, place)[0]
    touching = [hit for hit in corpus.chunks(place["id"]) if hit.start < end and start < hit.end]
    return [hit for hit in touching if hit.start <= start and end <= hit.end][:1] or touching


def gold_chunks(corpus: Corpus, chain: Sequence[Json]) -> set[str]:
    """Every chunk that carries a part of a fact."""
    return {
        hit.chunk_id
        for place in places_of(chain)
        for start, end in _spans(corpus, place)
        for hit in corpus.chunks(place["id"])
        if hit.start < end and start < hit.end
    }


def row_of(
    proposal: Proposal, task_id: str, below: Sequence[Json], corpus: Corpus, least_facts: int = 2
) -> Json:
    """The row for a proposal whose quotes and answer hold. `below` is the chain that it extends."""
    answer = proposal.answer.strip()
    if not 0 < len(words(answer)) <= MAX_ANSWER_WORDS or words(answer) in (["yes"], ["no"]):
        raise Rejected("malformed", f"The answer has 1 to {MAX_ANSWER_WORDS} words, and is not yes or no.")
    if not proposal.question.strip() or len(proposal.evidence) < (1 if below else least_facts):
        raise Rejected("malformed", "Give a question, and a quote for each fact of the chain.")
    items = [check_quote(corpus, given) for given in proposal.evidence]
    for item in items:
        item.update(contains_truth=states(item["item_quotes"][0], [answer]), additional_chunks=[])
    shown = [hit.chunk_id for item in [*items_of(below), *items] for hit in chunks_of(corpus, item)]
    if len(set(shown)) < len(shown):
        raise Rejected("malformed", "Each quote must come from a passage of its own.")
    if not any(item["contains_truth"] for item in items):
        raise Rejected("answer_not_in_evidence", f"No quote has the words {answer!r}.")

    # An alias earns reward, so one that is another figure is dropped.
    aliases = [a.strip() for a in proposal.aliases if words(a) and same_figures(a, answer)]
    row: Json = {
        "id": task_id,
        "level": len(below),
        "clues": proposal.clues.strip(),
        "question": proposal.question.strip(),
        "truth": answer,
        "answer_aliases": [alias for alias in dict.fromkeys(aliases) if alias != answer],
        **({"bridging_item": items.pop(0)} if below else {}),
        "supporting_items": items,
    }
    chain = [*below, row]
    prompt = "\n".join([*(level["clues"] for level in chain), row["question"]])
    for name in (name for level in chain for name in answers_of(level)):
        if states(prompt, [name]) or has_words(prompt, name):
            raise Rejected("answer_in_question", f"The clues and the question must not say {name!r}.")
    if any(states(answer, answers_of(level)) for level in below):
        raise Rejected("malformed", "The new answer must differ from the old one.")
    return row


def check_searches(chain: Sequence[Json], corpus: Corpus) -> None:
    """What `audit` would say of the task, in an environment with the default arguments."""
    env = Context1(Context1Config.parse({"tasks": "generated"})).over(corpus, [task_of(chain, corpus)])
    found = audit(env)
    if found.one_search:
        raise Rejected(
            "one_search", "Reword the clues to the later facts, with fewer of their passages' words."
        )
    if found.unsolvable:
        raise Rejected("unsolvable", "Use fewer quotes, from passages that a search can tell from others.")


def _spans(corpus: Corpus, place: Json) -> list[Span]:
    document = corpus.document(place["id"])
    assert document
    return quoted(document.text, place["item_quotes"][0])
