"""A labelled place in words, from the corpus, for people to read."""

import bisect

from searcharena.core.task import Place, Span
from searcharena.documents.document import Hit
from searcharena.retrieval.corpus import Corpus

QUOTE_CHARS = 400
_READ_FOR_A_QUOTE = 2000


def quote(place: Place, corpus: Corpus | None) -> str:
    if not (corpus and (first := next(corpus.chunks(place.doc_id), None))):
        return place.doc_id
    spans = place.spans or [(0, _READ_FOR_A_QUOTE)]
    text = " … ".join(_excerpt(corpus, first, span) for span in spans)
    text = ": ".join(filter(None, [first.title, " ".join(text[:_READ_FOR_A_QUOTE].split())]))
    return text if len(text) <= QUOTE_CHARS else text[: QUOTE_CHARS - 1] + "…"


def _excerpt(corpus: Corpus, first: Hit, span: Span) -> str:
    """A span of the document that `first` opens, read without the rest of it."""
    at, end = span

    def end_of(part: int) -> int:
        return next(corpus.chunks(first.doc_id, part)).end

    pieces = []
    for hit in corpus.chunks(first.doc_id, bisect.bisect_right(range(first.parts), at, key=end_of)):
        if at >= end:
            break
        pieces.append(hit.text[max(at - hit.start, 0) : end - hit.start])
        at = hit.end
    return "".join(pieces)
