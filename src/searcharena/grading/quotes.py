"""Evidence in words, taken from the log, so that people read what the agent itself was shown."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from searcharena.core.episode import Episode
from searcharena.core.steps import Passage, Step, held
from searcharena.core.task import Fact, Place, Span
from searcharena.grading.evidence import weigh
from searcharena.grading.rewards import cited

QUOTE_CHARS = 400

_INLINE_HEADING = re.compile(r'Doc \d+\(Title: "(.*?)"\) ', re.DOTALL)
"""Search-R1's layout. In the usual one, the heading has a line to itself."""


class Shown(NamedTuple):
    """A chunk, or a snippet of one, as it stood in a result."""

    passage: Passage
    heading: str
    text: str

    @property
    def title(self) -> str:
        """The heading, with the page where that is known."""
        return ", ".join(filter(None, [self.heading, self.passage.page]))

    def spans_of(self, place: Place) -> list[Span]:
        """Where the place's spans lie in `text`, cut to the part that was shown."""
        if place.doc_id != self.passage.doc_id:
            return []
        offset = self.passage.start + self.passage.skipped
        spans = ((max(start - offset, 0), min(end - offset, len(self.text))) for start, end in place.spans)
        return [(start, end) for start, end in spans if start < end]


def shown_in(step: Step, passage: Passage) -> Shown:
    block = step.text[slice(*passage.at)]
    if inline := _INLINE_HEADING.match(block):
        return Shown(passage, inline[1], block[inline.end() :])
    heading, _, text = block.partition("\n")
    return Shown(passage, heading.strip(), text)


def chunks_read(steps: Iterable[Step]) -> dict[str, Shown]:
    """Every chunk that was ever in the context, by id."""
    return {
        passage.chunk_id: shown_in(step, passage)
        for step in steps
        for passage in step.passages
        if passage.held and passage.at[0] < passage.at[1]
    }


def quotes_as_found(episode: Episode, otherwise: Sequence[str]) -> list[str]:
    """Each fact from the place that was cited, or else held, or else read. `otherwise` quotes the rest."""
    if len(otherwise) != len(episode.task.facts):
        return list(otherwise)
    read = chunks_read(episode.steps)
    choices = [cited(episode), list(held(episode.steps).values()), [chunk.passage for chunk in read.values()]]
    return [
        _quote(fact, choices, read) or quote
        for fact, quote in zip(episode.task.facts, otherwise, strict=True)
    ]


def _quote(fact: Fact, choices: Iterable[list[Passage]], read: Mapping[str, Shown]) -> str | None:
    for passages in choices:
        for place in fact.places:
            evidence = weigh([Fact((place,))], passages)
            if evidence.complete and evidence.useful <= read.keys():
                chunks = sorted((read[name] for name in evidence.useful), key=lambda c: c.passage.start)
                parts = [chunk.text[start:end] for chunk in chunks for start, end in chunk.spans_of(place)]
                words = " ".join((" … ".join(parts) or chunks[0].text).split())
                quote = ": ".join(filter(None, [chunks[0].title, words]))
                return quote if len(quote) <= QUOTE_CHARS else quote[: QUOTE_CHARS - 1] + "…"
    return None
