"""Plays as well as the labels allow, through the tools alone.

Where a fact has a lead, as in the built-in worlds, the oracle searches only with words that it has been
shown, so its episodes are fit to learn from. Elsewhere it may search with the gold text itself.
"""

import re
from collections.abc import Sequence

from searcharena.agents.desk import Desk, Wanted
from searcharena.corpus.corpus import Corpus
from searcharena.corpus.document import Hit
from searcharena.envs.evidence import carries, judge
from searcharena.envs.retrieval import RetrievalEnv
from searcharena.episode import Episode
from searcharena.steps import Passage, seen
from searcharena.task import Fact

TRIES = 4
LEAD_TRIES = 6


def oracle(desk: Desk, episode: Episode) -> None:
    task = episode.task
    gather(desk, episode, task.facts)
    useful = judge(task.facts, desk.held.values()).useful
    ranked = [chunk_id for chunk_id in desk.held if chunk_id in useful]
    desk.keep_only(ranked)
    desk.submit(task.answers[0] if task.answers else "", ranked)


def gather(desk: Desk, episode: Episode, facts: Sequence[Fact]) -> None:
    """Bring `facts` into the context, pruning when it is over half full."""
    assert isinstance(episode.env, RetrievalEnv)
    corpus = episode.env.corpus

    def wanted(passage: Passage) -> bool:
        return any(carries(passage, place) for fact in facts for place in fact.places)

    def make_room() -> None:
        if desk.fullness > 0.5:
            desk.keep_only(judge(facts, desk.held.values()).useful)

    def found(fact: Fact) -> bool:
        return judge([fact], desk.held.values()).complete

    for fact in facts:
        for attempt in range(LEAD_TRIES if fact.lead else TRIES):
            for chunk_id in _readable(fact, episode, corpus):
                if not found(fact) and chunk_id not in desk.held:
                    make_room()
                    desk.read(chunk_id)
            if found(fact):
                break
            make_room()
            if fact.lead:
                desk.search(_query(fact.lead, desk, attempt), wanted=wanted)
            else:
                _seek(desk, fact, corpus, attempt, wanted)


def _readable(fact: Fact, episode: Episode, corpus: Corpus) -> list[str]:
    """The chunks that establish a fact in a document that was shown."""
    shown = seen(episode.steps)
    documents = {passage.doc_id for passage in shown.values()}
    for place in fact.places:
        if place.doc_id in documents:
            parts = [_passage(hit) for hit in corpus.chunks(place.doc_id)]
            evidence = judge([fact], [p for p in parts if p.chunk_id in shown])
            useful = evidence.useful if evidence.complete else judge([fact], parts).useful
            return [part.chunk_id for part in parts if part.chunk_id in useful]
    return []


def _passage(hit: Hit) -> Passage:
    return Passage(hit.chunk_id, hit.doc_id, hit.start, hit.end, (0, 0), 0)


def _query(lead: str, desk: Desk, attempt: int) -> str:
    """The lead's words that were shown. Later tries keep only the name, as the document uses other words."""
    texts = [desk.question, *(f"{chunk.title} {chunk.text}" for chunk in desk.shown.values())]
    shown = _words(" ".join(texts))
    known = set(shown.split())
    words = [word for word in lead.split() if known.issuperset(_words(word).split())]
    if attempt >= 2:
        starts = (words[:end] for end in range(len(words) - 1, 0, -1))
        words = next((start for start in starts if _words(" ".join(start)) in shown), words)
    return " ".join(words)


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text.lower()), ""])


def _seek(desk: Desk, fact: Fact, corpus: Corpus, attempt: int, wanted: Wanted) -> None:
    """Look for a fact by its own words: a search, and if that fails a grep."""
    place = fact.places[0]
    parts = list(corpus.chunks(place.doc_id))
    needed = judge([fact], map(_passage, parts)).useful
    hit = next(part for part in parts if part.chunk_id in needed and part.chunk_id not in desk.held)
    if attempt == TRIES - 2:
        desk.grep(r"\Q" + hit.text[:200].partition("\\")[0] + r"\E")
    else:
        desk.search(f"{hit.title} {hit.text[: 200 * (attempt + 1)]}", 3 if attempt == 0 else None, wanted)
