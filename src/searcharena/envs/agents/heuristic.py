"""A baseline with no model and no labels: it searches, follows the names that it finds, prunes and submits.

It gathers evidence and gives no answer.
"""

import re
from collections.abc import Iterable

from searcharena.common.sentences import sentences
from searcharena.envs.agents.corpus_tools import Chunk, CorpusTools, subject_of
from searcharena.retrieval.lexical.words import STOP_WORDS, terms

FIRST_HITS = 6
NAMES_FOLLOWED = 3
KEPT = 4

_CAPITALISED = r"[A-ZÀ-ÖØ-ÞĀ-Ž][\w'’-]*"
_NAME = re.compile(rf"{_CAPITALISED}(?:(?: [A-Z]\.)? (?:(?:of|the|de|van|von|da|del|di|&) )*{_CAPITALISED})*")


def heuristic(tools: CorpusTools) -> None:
    asked = set(terms(tools.question))
    hits = tools.search(tools.question, FIRST_HITS)
    for name in names_in(tools.question)[:3]:
        wanted = set(terms(name))
        if " " in name and not any(_subject(hit) & wanted and _subject(hit) <= asked for hit in hits):
            hits += tools.search(name, 2)

    named = _named_in(asked, hits)
    anchors = named[:2] or hits[:1]
    if len(anchors) < 2:
        anchors = _distinct([*anchors, *hits[:1]])
    linked = [hit for hit in hits if hit not in anchors and _mentioned(hit, anchors)]
    leads: list[Chunk] = []
    for name, source in _leads(anchors, asked, hits)[:NAMES_FOLLOWED]:
        promising = [chunk.id for chunk in [*anchors, *linked, *hits[:KEPT], *leads]]
        tools.matters(promising)
        if tools.fullness > 0.7:
            tools.keep_only(promising)
        known = {*terms(f"{source.title} {source.text}"), *terms(" ".join(STOP_WORDS))}
        rest = [word for word in tools.question.split() if not known.issuperset(terms(word))]
        found = tools.search(" ".join([name, name, *rest[:30]]), 3)
        linked += [hit for hit in found if _mentioned(hit, anchors)]
        leads += [hit for hit in found[:1] if name in hit.text]

    sure = _distinct([*anchors, *linked])[: KEPT + 1]
    kept = _distinct([*sure, *hits[:2], *leads[:1], *hits])[: max(len(sure), KEPT - bool(linked))]
    ranked = [chunk.id for chunk in kept if chunk.id in tools.held]
    tools.keep_only(ranked)
    tools.submit("", ranked)


def names_in(text: str) -> list[str]:
    """Runs of capitalised words, less a leading "The" or "Which"."""
    names = []
    for found in _NAME.findall(text):
        words = found.removesuffix("'s").split()
        while words and words[0].lower() in STOP_WORDS:
            del words[0]
        if words:
            names.append(" ".join(words))
    return list(dict.fromkeys(names))


def _subject(chunk: Chunk) -> set[str]:
    return set(terms(subject_of(chunk.title)))


def _named_in(asked: set[str], hits: list[Chunk]) -> list[Chunk]:
    """The hits whose titles the question names, less those that are part of a better hit's title."""
    named: list[Chunk] = []
    for hit in hits:
        subject = _subject(hit)
        if subject and subject <= asked and not any(subject <= _subject(other) for other in named):
            named.append(hit)
    return named


def _mentioned(hit: Chunk, anchors: list[Chunk]) -> bool:
    title = subject_of(hit.title)
    return bool(title) and any(title in anchor.text and title not in anchor.title for anchor in anchors)


def _leads(anchors: list[Chunk], asked: set[str], hits: list[Chunk]) -> list[tuple[str, Chunk]]:
    """New names in the anchors. Those that follow the question's words closely come first."""
    titles, scored = [_subject(hit) for hit in hits], {}
    for anchor in anchors:
        clues, rank = asked - _subject(anchor), 0
        for sentence in sentences(anchor.text):
            overlap = len(clues.intersection(terms(sentence)))
            for name in names_in(sentence):
                words = set(terms(name))
                if len(words) > 1 and not words <= asked and words not in titles and name not in scored:
                    near = len(clues.intersection(terms(sentence.partition(name)[0])[-3:]))
                    scored[name] = (
                        overlap + 2 * near - 0.3 * rank - 3 * bool(words & _subject(anchor)),
                        anchor,
                    )
                    rank += 1
    return [(name, scored[name][1]) for name in sorted(scored, key=lambda name: -scored[name][0])]


def _distinct(chunks: Iterable[Chunk]) -> list[Chunk]:
    return list(dict.fromkeys(chunks))
