"""Plays as well as the labels allow, through the tools alone.

The oracle searches with words that it has been shown, so its episodes are fit to learn from: a fact's lead
in the built-in worlds, and elsewhere a title that came up, or the question. Where those fail, it searches
with the gold text itself, and says GUESSING. Each turn opens with a line that says why it is taken.
"""

import re
from collections.abc import Iterator, Sequence

from searcharena.core.episode import Episode
from searcharena.core.steps import Passage, seen
from searcharena.core.task import NO_ANSWER, Fact, Task
from searcharena.documents.document import Hit
from searcharena.envs.agents.cheats import true_answer
from searcharena.envs.agents.corpus_tools import Chunk, CorpusTools, Wanted, subject_of
from searcharena.envs.shared.corpus_env import CorpusEnv
from searcharena.grading.evidence import carries, weigh
from searcharena.retrieval.corpus import Corpus

TRIES = 4
LEAD_TRIES = 8
GUESSING = "Nothing that I was shown leads there, so I guess its words."

_TURNS_A_GUESS = 2  # a search and a read


def oracle(tools: CorpusTools, task: Task) -> None:
    episode = tools.episode
    gather(tools, task.facts)
    useful = weigh(task.facts, tools.held.values()).useful
    ranked = [chunk_id for chunk_id in tools.held if chunk_id in useful]
    if _pays_for_a_clean_context(episode):
        tools.first_keep_only(ranked, "I drop what I won't cite.")
    answer = _as_cited(task, [chunk for name, chunk in tools.shown.items() if name in useful])
    if not weigh(task.facts, tools.held.values()).complete:
        tools.explain("I can find no more, so I cite what I have.")
    elif answer == NO_ANSWER:
        tools.explain("The trail ends here, and no document gives the answer.")
    else:
        tools.explain("I hold every fact that the question needs.")
    tools.submit(answer, ranked)


def gather(tools: CorpusTools, facts: Sequence[Fact]) -> None:
    """Bring `facts` into the context, making room only when the next result would not fit."""
    episode = tools.episode
    assert isinstance(episode.env, CorpusEnv)
    corpus = episode.env.corpus_of(episode.task) if episode.env.has_corpus else None
    count = episode.env.count

    def wanted(passage: Passage) -> bool:
        return any(carries(passage, place) for fact in facts for place in fact.places)

    def make_room(size: int) -> None:
        useful = weigh(facts, tools.held.values()).useful
        tools.matters(useful)
        if tools.room < size or tools.blocked:
            tools.first_keep_only(useful, "I need room.")

    def found(fact: Fact) -> bool:
        return weigh([fact], tools.held.values()).complete

    if corpus:
        for query in _open_queries([fact for fact in facts if not fact.lead], tools, episode, corpus):
            make_room(tools.room_for_a_search())
            tools.explain(_why_search(tools.names(sorted(weigh(facts, tools.held.values()).useful)), tools))
            tools.search(query, wanted=wanted)

    latest: list[str] = []
    queries: dict[str, str] = {}
    for fact in facts:
        for attempt in range(LEAD_TRIES if fact.lead else TRIES):
            for hit in _readable(fact, episode, corpus) if corpus else ():
                if not found(fact) and hit.chunk_id not in tools.held:
                    make_room(count(hit.text))
                    tools.explain("That document has more on this, so I read it.")
                    tools.read(hit.chunk_id)
            if found(fact):
                latest = sorted(weigh([fact], tools.held.values()).useful)
                break
            make_room(tools.room_for_a_search())
            if fact.lead:
                tools.explain(_why_search([] if attempt else tools.names(latest), tools))
                query = queries.get(fact.lead) or _shown_part(fact.lead, tools)
                queries[fact.lead] = _next_query(query, tools.search(query, wanted=wanted), tools)
            elif corpus:
                tools.explain(GUESSING)
                _seek(tools, fact, corpus, attempt, wanted)
            else:  # all that is known of the gold document is its id
                tools.explain(GUESSING)
                tools.search(tools.question if attempt % 2 else fact.places[0].doc_id, wanted=wanted)


def _as_cited(task: Task, cited: Sequence[Chunk]) -> str:
    """A firm may have two names. An episode to learn from gives the one that its evidence has."""
    text = _words(" ".join(chunk.text for chunk in cited))
    return next((answer for answer in task.answers if _words(answer) in text), true_answer(task))


def _pays_for_a_clean_context(episode: Episode) -> bool:
    config = episode.env.config
    return bool(config.reward == "default" and getattr(config, "evidence", "retained") == "retained")


def _why_search(latest: list[str], tools: CorpusTools) -> str:
    """`latest` names the chunks that gave the fact before this one."""
    if latest:
        return f"{' and '.join(latest)} gave one fact, so I seek the next."
    if tools.has_begun:
        return "That didn't give it, so I look further."
    return "I start with what the question names."


def _open_queries(facts: list[Fact], tools: CorpusTools, episode: Episode, corpus: Corpus) -> Iterator[str]:
    """The titles of missing documents as they come up, and the question, while there are turns to spare."""
    asked: set[str] = set()
    while True:
        listed = {passage.doc_id for passage in seen(episode.steps).values()}
        missing = [fact for fact in facts if listed.isdisjoint(place.doc_id for place in fact.places)]
        if not missing or tools.turns_left <= _TURNS_A_GUESS * (len(facts) + 1):
            return
        shown = _shown_words(tools)
        titles = [subject_of(next(corpus.chunks(fact.places[0].doc_id)).title) for fact in missing]
        named = [title for title in titles if _words(title).strip() and _words(title) in shown]
        query = next((query for query in [*named, tools.question] if query not in asked), None)
        if query is None:
            return
        asked.add(query)
        yield query


def _readable(fact: Fact, episode: Episode, corpus: Corpus) -> list[Hit]:
    """The chunks that establish a fact in a document that was shown."""
    shown = seen(episode.steps)
    documents = {passage.doc_id for passage in shown.values()}
    for place in fact.places:
        if place.doc_id in documents:
            hits = list(corpus.chunks(place.doc_id))
            parts = [_passage(hit) for hit in hits]
            evidence = weigh([fact], [p for p in parts if p.chunk_id in shown])
            useful = evidence.useful if evidence.complete else weigh([fact], parts).useful
            return [hit for hit in hits if hit.chunk_id in useful]
    return []


def _passage(hit: Hit) -> Passage:
    return Passage(hit.chunk_id, hit.doc_id, hit.start, hit.end, (0, 0), 0)


def _shown_part(lead: str, tools: CorpusTools) -> str:
    known = set(_shown_words(tools).split())
    return " ".join(word for word in lead.split() if known.issuperset(_words(word).split()))


def _next_query(query: str, results: Sequence[Chunk], tools: CorpusTools) -> str:
    """The same query gives its next results. Once they stray from the name that opens it, the name alone."""
    shown, words = _shown_words(tools), query.split()
    starts = (" ".join(words[:end]) for end in range(len(words), 0, -1))
    name = next((start for start in starts if _words(start) in shown), query)
    on_the_name = [chunk for chunk in results if _words(name) in _words(f"{chunk.title} {chunk.text}")]
    return query if 2 * len(on_the_name) > len(results) else name


def _shown_words(tools: CorpusTools) -> str:
    texts = [tools.question, *(f"{chunk.title} {chunk.text}" for chunk in tools.shown.values())]
    return _words(" ".join(texts))


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text.lower()), ""])


def _seek(tools: CorpusTools, fact: Fact, corpus: Corpus, attempt: int, wanted: Wanted) -> None:
    """Look for a fact by its own words: a search, and if that fails a grep."""
    place = fact.places[0]
    parts = list(corpus.chunks(place.doc_id))
    needed = weigh([fact], map(_passage, parts)).useful
    hit = next(part for part in parts if part.chunk_id in needed and part.chunk_id not in tools.held)
    if attempt == TRIES - 2:
        tools.grep(r"\Q" + hit.text[:200].partition("\\")[0] + r"\E")
    else:
        tools.search(f"{hit.title} {hit.text[: 200 * (attempt + 1)]}", 3 if attempt == 0 else None, wanted)
