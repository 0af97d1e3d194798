"""A tool's result, cut into plain text and cards: a card for each chunk, search result or fetched page.

A card's text comes in runs that are gold or not. Offsets stay in Python, which counts characters
differently from JavaScript.
"""

import json
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from searcharena.core.episode import Episode
from searcharena.core.steps import Passage, Step
from searcharena.core.task import Fact, Place, Span
from searcharena.grading.evidence import carries, weigh
from searcharena.grading.mentions import spaced, wrote
from searcharena.grading.quotes import Shown, shown_in
from searcharena.grading.rewards import PRUNE_TOOLS
from searcharena.grading.subanswers import subanswers

Card = dict[str, Any]

_LABEL = re.compile(r"^\[(.*?)\](?: \(.*\))?\Z", re.MULTILINE)
_CLAIMS = ("whole", "part", "document", "outside")
"""How much of a fact a card shows, from most to least."""


def pieces_of(episode: Episode, number: int) -> list[str | Card]:
    step = episode.steps[number]
    if step.passages:
        return _chunks(episode, number)
    phrases = subanswers(episode.task) if episode.env.legend.facts == "subanswers" else []
    if rows := _listed(step.text):
        return [_result_card(row, step, phrases) for row in rows]
    if phrases and "returned" in step.data:
        start, end = step.data["returned"]
        page = {"title": "The page's text", "body": step.text[start:end]}
        return [step.text[:start], _result_card(page, step, phrases), step.text[end:]]
    return [step.text]


def _chunks(episode: Episode, number: int) -> list[str | Card]:
    step, at = episode.steps[number], 0
    pieces: list[str | Card] = []
    for passage in step.passages:
        begin, end = passage.at
        if begin < end:
            before = step.text[at:begin]
            label = _LABEL.search(before)
            card = _chunk_card(episode, number, passage)
            pieces += [before[: label.start()], {**card, "id": label[1]}] if label else [before, card]
            at = end
    return [*pieces, step.text[at:]]


def _chunk_card(episode: Episode, number: int, passage: Passage) -> Card:
    steps, facts = episode.steps, episode.task.facts
    shown = shown_in(steps[number], passage)
    spans = [span for fact in facts for place in fact.places for span in shown.spans_of(place)]
    leaving = next((step for step in steps[number:] if passage.chunk_id in step.pruned), None)
    cited = episode.ending is not None and passage.chunk_id in episode.ending.cited
    is_shown_again = any(
        later.chunk_id == passage.chunk_id and later.held and later.at[0] < later.at[1]
        for step in (steps[number + 1 :] if cited else ())
        for later in step.passages
    )
    return {
        "id": passage.chunk_id,
        "title": shown.heading,
        "page": passage.page,
        "snippet": not passage.held,
        "facts": [(n, claim) for n, fact in enumerate(facts) if (claim := _claim(shown, fact))],
        "runs": _runs(shown.text, spans),
        "neutral": any(carries(passage, place) for place in episode.task.neutral),
        "left": leaving.turn if leaving and passage.held else None,
        "pruned": bool(leaving and passage.held and leaving.tool in PRUNE_TOOLS),
        "cited": cited and passage.held and not is_shown_again,
    }


def _claim(shown: Shown, fact: Fact) -> str | None:
    claims = [_claim_at(shown, place) for place in fact.places if carries(shown.passage, place)]
    return min(claims, key=_CLAIMS.index, default=None)


def _claim_at(shown: Shown, place: Place) -> str:
    if not place.spans:
        return "whole" if shown.passage.held else "document"
    if not shown.text:  # a source that was handed in by name
        return "whole" if weigh([Fact((place,))], [shown.passage]).complete else "part"
    visible = sum(end - start for start, end in shown.spans_of(place))
    if not visible:
        return "outside"
    return "whole" if visible == sum(end - start for start, end in place.spans) else "part"


def _listed(text: str) -> list[dict[str, str]]:
    """The rows of a result that is a JSON list of objects with titles. Any other result has none."""
    try:
        rows = json.loads(text) if text.startswith("[") else []
    except (ValueError, RecursionError):
        return []
    if not all(isinstance(row, dict) and "title" in row for row in rows):
        return []
    return [{key: v if isinstance(v, str) else json.dumps(v) for key, v in row.items()} for row in rows]


def _result_card(row: dict[str, str], step: Step, phrases: Sequence[Sequence[str]]) -> Card:
    others = (f"{key}: {value}" for key, value in row.items() if key not in ("title", "href", "body"))
    text = "\n".join(filter(None, [row.get("body"), *others]))
    values = [spaced(value) for value in row.values()] if phrases else []
    call = " ".join(str(step.arguments.get(name, "")) for name in ("keywords", "url"))
    facts, spans = [], list[Span]()
    for number, spellings in enumerate(phrases):
        found = [s for s in spellings if spaced(s).strip() and any(spaced(s) in value for value in values)]
        if found:
            facts.append((number, "echo" if all(wrote(call, spelling) for spelling in found) else "whole"))
            spans += [span for spelling in found for span in _mentions(text, spelling)]
    return {"id": row.get("href", ""), "title": row["title"], "facts": facts, "runs": _runs(text, spans)}


def _mentions(text: str, phrase: str) -> list[Span]:
    """Where the text has the phrase as it is spelled, or else the lines that have it in another spelling."""
    pattern = r"(?<!\w)" + r"\s+".join(map(re.escape, phrase.split())) + r"(?!\w)"
    exact = [found.span() for found in re.finditer(pattern, text, re.IGNORECASE)]
    return exact or [line.span() for line in re.finditer(".+", text) if spaced(phrase) in spaced(line[0])]


def _runs(text: str, spans: Sequence[Span]) -> list[tuple[str, bool]]:
    cuts = sorted({0, len(text), *(cut for span in spans for cut in span)})
    return [(text[a:b], any(start <= a < end for start, end in spans)) for a, b in pairwise(cuts)]
