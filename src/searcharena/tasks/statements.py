"""Where a document states a task's answer, or the figures that the answer is worked out from.

A page or a table is more than a chunk can hold, and a report repeats its figures. So the evidence is the
sentences or rows that state these, wherever they stand beside the question's own words.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from searcharena.core.task import Span
from searcharena.grading.choices import yes_or_no
from searcharena.grading.dates import with_full_years
from searcharena.grading.figures import read_figure
from searcharena.grading.numerals import with_digits
from searcharena.grading.quantities import Quantity
from searcharena.grading.questions import stated_unit
from searcharena.grading.remarks import heads_of_label, without_legal_form
from searcharena.grading.units import MEANINGS
from searcharena.grading.values import is_date, parts_of
from searcharena.tasks.text import lower

MAX_MENTIONS = 100
"""What a document says more often tells no place from another."""
SENTENCE_CHARS = 200
"""A longer sentence may not fit in any one chunk, so only the words round the mention are needed."""
MAX_ROW_CHARS = 2000
_MARGIN_CHARS = 30
NEAR_CHARS = 300
_MAX_NAME_WORDS = 12

_BREAK = re.compile(r"[.!?]\s+|[\n。！？]")
_NUMBER = re.compile(r"(?<![\w.,])\d{1,15}(?:,\d{3}){0,5}(?:\.\d{1,9})?(?!\d)")
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
_WORD_OR_CODE = re.compile(r"\b([a-z]{1,6}-\d+\b|(?!fy|cy)[a-z]{1,6}\d{3,}\b)|[^\W\d_]{3,}")
"""A code, such as EQ-1042, picks one row of a table."""
_NOTE = re.compile(r"\(([^()]+)\)\.?$")
_AMOUNT_SIGNS = frozenset("$£€%/*+-=")
_CONSTANTS = ("100", "360", "365", "1000")
_COMMON_WORDS = frozenset(
    """about after and any are been before between can did does for from get had has have how its like many
    much not only per that the their then there these they this was were what when where which who whom
    whose why will with would year""".split()
)


class ProseIndex:
    """A document's text, prepared for finding many things in it."""

    def __init__(self, text: str) -> None:
        self.lower = lower(text)

    def sentence_of(self, span: Span) -> Span:
        """Or the table row. Chunks are cut at the same places."""
        start = self._breaks[bisect_right(self._breaks, span[0]) - 1]
        end = self._breaks[bisect_left(self._breaks, span[1])]
        start, end = self.row_of(span) or (start, end)
        text = self.lower[start:end]
        return end - len(text.lstrip()), start + len(text.rstrip())

    def row_of(self, span: Span) -> Span | None:
        line = bisect_right(self._lines, span[0])
        start, end = self._lines[line - 1], self._lines[min(line, len(self._lines) - 1)]
        return (start, end) if end - start <= MAX_ROW_CHARS and " | " in self.lower[start:end] else None

    def sentence_text(self, span: Span) -> str:
        return " ".join(self.lower[slice(*self.sentence_of(span))].split())

    def numbers_between(self, low: Decimal, high: Decimal) -> list[tuple[Decimal, Span]]:
        numbers = self._numbers
        return numbers[
            bisect_left(numbers, low, key=lambda n: n[0]) : bisect_right(numbers, high, key=lambda n: n[0])
        ]

    def word_starts(self, beginning: str) -> Iterator[int]:
        at = -1
        while (at := self.lower.find(beginning, at + 1)) >= 0:
            if not self.lower[at - 1 : at].isalnum() or not beginning.isascii():
                yield at

    @cached_property
    def _breaks(self) -> list[int]:
        return [0, *(found.end() for found in _BREAK.finditer(self.lower)), len(self.lower)]

    @cached_property
    def _lines(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.lower)), len(self.lower)]

    @cached_property
    def _numbers(self) -> list[tuple[Decimal, Span]]:
        return sorted(
            (Decimal(found[0].replace(",", "")), found.span()) for found in _NUMBER.finditer(self.lower)
        )


class Term(NamedTuple):
    """One thing to be found, in any of its spellings."""

    finders: list[Callable[[ProseIndex], list[Span]]]
    is_figure: bool = False
    is_rare: bool = True
    """False for a figure of one or two digits, which a text may well have by chance."""

    def mentions(self, prose: ProseIndex) -> list[Span]:
        return sorted({span for find in self.finders for span in find(prose)})


@dataclass
class Statements:
    """Each entry of `proofs` has the spans that together establish the fact."""

    proofs: list[tuple[Span, ...]] = field(default_factory=list)
    neutral: list[Span] = field(default_factory=list)
    states_figure: bool = False
    """Whether the labelled part itself has the answer, and that is one figure."""

    def add(self, other: "Statements") -> None:
        self.proofs += other.proofs
        self.neutral += other.neutral
        self.states_figure |= other.states_figure


class AnswerFinder:
    def __init__(
        self, question: str, answers: Sequence[str], members: Sequence[Sequence[str]] = (), working: str = ""
    ) -> None:
        """`working` is text that shows how the answer is worked out."""
        self._topic = _keywords(lower(question[-1000:]))
        self._label_words = set(_short_forms(" ".join(answers)))
        terms = [_term(spellings, question) for spellings in members or [answers]]
        self._answer = [term for term in terms if term.finders]
        shown = f"{working} {' '.join(answers[:1])}" if not self._answer else working
        noted = " ".join(note for label in answers[:1] for note in _NOTE.findall(label))
        inputs = [*_amounts(shown), *filter(_is_rare, _NUMBER.findall(noted))]
        numbers = sorted({Decimal(number.replace(",", "")) for number in inputs if number not in question})
        self._inputs = [Term([_number(Quantity(number))], is_figure=True) for number in numbers]

    @property
    def is_one_thing(self) -> bool:
        return len(self._answer) == 1

    def in_part(self, prose: ProseIndex, part: Span) -> Statements:
        """The statements in a labelled page or passage, and those elsewhere that repeat them."""
        found, repeats = Statements(), []
        for terms in (self._answer, self._inputs):
            mentions = [self._mentions(term, prose) for term in terms]
            inside = [[span for span in spans if part[0] <= span[0] < part[1]] for spans in mentions]
            if not any(inside):
                continue
            found.proofs += _proofs(list(filter(None, inside)), prose)
            found.states_figure |= terms is self._answer and self.is_one_thing and terms[0].is_figure
            stated = [spans for spans, own in zip(mentions, inside, strict=True) if own]
            for group in _groups(stated):
                spans = tuple(sorted({_needed(span, prose) for span in group}))
                is_whole = len(group) == len(stated) and self._is_on_topic(terms[0], prose, spans)
                # A row on the question's own subject, such as the margin, can stand for the rest of a sum.
                is_half = terms is self._inputs and len(group) >= max(len(stated) / 2, 2)
                if is_whole or (is_half and any(self._topic_words(prose, span) for span in spans)):
                    repeats.append(spans)
                elif self._topic_words(prose, _around(spans)):
                    found.neutral += spans
        found.proofs = list(dict.fromkeys([*found.proofs, *repeats]))
        return found

    def in_document(self, prose: ProseIndex) -> Statements:
        """None unless it plainly states the answer. A sentence that gives it in short then counts too."""
        mentions = [self._mentions(term, prose) for term in self._answer]
        if not (mentions and all(mentions)):
            return Statements()
        is_plain = any(self._is_on_topic(self._answer[0], prose, (span,)) for span in mentions[0])
        if not (is_plain or self.mentions_near_topic(prose)):
            return Statements()
        in_short = [
            proof
            for proof in self.echoes(prose, (0, len(prose.lower)), max(3, len(self._topic) * 2 / 3))
            if not prose.row_of(proof[0])
            and not self._label_words.isdisjoint(_short_forms(prose.sentence_text(proof[0])))
        ]
        return Statements(list(dict.fromkeys([*_proofs(mentions, prose), *in_short])))

    def echoes(self, prose: ProseIndex, part: Span, fewest: float = 2) -> list[tuple[Span, ...]]:
        """The sentences of a part that have so many of the question's words."""
        sentences: dict[Span, dict[str, Span]] = {}
        for word in sorted(self._topic):
            for at in (at for at in prose.word_starts(word) if part[0] <= at < part[1]):
                sentences.setdefault(prose.sentence_of((at, at + 1)), {})[word] = (at, at + len(word))
        echoing = [min(words.values()) for words in sentences.values() if len(words) >= fewest]
        return [(_needed(span, prose),) for span in echoing[:MAX_MENTIONS]]

    def is_subject_of(self, prose: ProseIndex, part: Span, name: str) -> bool:
        """Whether a part has most of the question's words, apart from those of its document's `name`."""
        topic = self._topic - _keywords(lower(name))
        return 2 * len(topic & _keywords(prose.lower[slice(*part)])) > len(topic) or not topic

    def mentions_near_topic(self, prose: ProseIndex) -> list[Span]:
        """Where a text has a rare part of the answer near a word of the question."""
        spans = (span for term in self._answer if term.is_rare for span in self._mentions(term, prose))
        return [span for span in spans if self._topic_words(prose, _around([span]))]

    def _mentions(self, term: Term, prose: ProseIndex) -> list[Span]:
        spans = term.mentions(prose)
        if not term.is_rare:
            spans = [span for span in spans if self._topic_words(prose, prose.sentence_of(span))]
        # Other rows may have the same value. Only a long figure is seldom there by chance.
        if not (term.is_figure and term.is_rare) or not all(map(str.isalpha, self._topic)):
            scores = {span: self._topic_words(prose, row) for span in spans if (row := prose.row_of(span))}
            best = max(scores.values(), default=0)
            spans = [span for span in spans if scores.get(span, best) == best]
        return spans if len(spans) <= MAX_MENTIONS else []

    def _is_on_topic(self, term: Term, prose: ProseIndex, spans: Sequence[Span]) -> bool:
        """A long figure is seldom there by chance. Other terms need the question's words beside them."""
        if term.is_figure and term.is_rare:
            return self._topic_words(prose, _around(spans)) > 0
        counts = (self._topic_words(prose, prose.sentence_of(span)) for span in spans)
        return max(counts) >= max(min(2, len(self._topic)), 1)

    def _topic_words(self, prose: ProseIndex, span: Span) -> int:
        return len(self._topic & _keywords(prose.lower[slice(*span)]))


def _keywords(lowered: str) -> set[str]:
    words = (found for found in _WORD_OR_CODE.finditer(lowered) if found[0] not in _COMMON_WORDS)
    return {found[1] or found[0].removesuffix("s")[:5] for found in words}


def _short_forms(text: str) -> Iterator[str]:
    """Numbers as digits and the openings of words, so that "nine" is 9 and "November" is "Nov"."""
    for word in re.findall(r"\d+|[^\W\d_]{3,}", with_digits(lower(text))):
        if word not in _COMMON_WORDS and word not in MEANINGS and not _YEAR.fullmatch(word):
            yield word.lstrip("0") if word.isdigit() else word[:3]


def _term(labels: Sequence[str], question: str) -> Term:
    """A yes, a no and a sentence have no spelling that a document would share."""
    finders, are_figures, are_rare = [], [], []
    for label in labels:
        if yes_or_no(label, question) is not None:
            continue
        for spelling in [*with_full_years(label), label, *heads_of_label(label, question)]:
            parts = parts_of(spelling)
            figure = read_figure(spelling, question, is_label=True)
            if figure and not figure.other_words and not _YEAR.fullmatch(spelling):
                may_be_scaled = bool(figure.quantity.scale or stated_unit(question).scale)
                finders += [_number(figure.quantity, may_be_scaled), _phrase(spelling)]
                are_figures.append(True)
                are_rare.append(_is_rare(f"{figure.quantity.number:,f}"))
            elif is_date(spelling):
                finders.append(_date(str(parts[0])))
            elif 0 < len(parts) <= _MAX_NAME_WORDS:
                finders.append(_phrase(without_legal_form(spelling)))
    return Term(finders, any(are_figures), all(are_rare))


def _amounts(text: str) -> Iterator[str]:
    """The long numbers that are money, shares or parts of a sum. The 787 of "the 787 program" is a name."""
    for found in _NUMBER.finditer(text):
        before, after = text[: found.start()].rstrip()[-1:], text[found.end() :].lstrip()[:1]
        is_amount = not found[0].isdigit() or not _AMOUNT_SIGNS.isdisjoint([before, after])
        if is_amount and _is_rare(found[0]) and found[0] not in _CONSTANTS:
            yield found[0]


def _is_rare(number: str) -> bool:
    return len(re.sub(r"\D", "", number).lstrip("0")) >= 3 and not _YEAR.fullmatch(number)


def _phrase(label: str) -> Callable[[ProseIndex], list[Span]]:
    words = re.findall(r"[^\W_]+", lower(label))
    words = words[1:] if len(words) > 1 and words[0] in ("the", "a", "an") else words
    pattern = re.compile(r"(?:[\W_]{0,3}|\Wand\W)".join(map(re.escape, words)) + r"(?![a-z\d]|[.,]\d)")

    def find(prose: ProseIndex) -> list[Span]:
        starts = prose.word_starts(words[0]) if words else ()
        return [found.span() for at in starts if (found := pattern.match(prose.lower, at))]

    return find


def _number(quantity: Quantity, may_be_scaled: bool = False) -> Callable[[ProseIndex], list[Span]]:
    """A table may give more digits than the label, and in thousands or millions."""
    size, half = abs(quantity.value), quantity.last_digit / 2
    powers = (0, 3, 6, 9, -3, -6) if may_be_scaled else (0,)

    def find(prose: ProseIndex) -> list[Span]:
        spans = []
        for power in powers:
            wanted, margin = size.scaleb(-power), half.scaleb(-power)
            near = prose.numbers_between(wanted - margin, wanted + margin)
            spans += [span for value, span in near if value == wanted or may_be_scaled]
        return spans

    return find


def _date(date: str) -> Callable[[ProseIndex], list[Span]]:
    year = date[1:].partition("-")[0]

    def find(prose: ProseIndex) -> list[Span]:
        years = [(at, at + len(year)) for at in prose.word_starts(year)][: 10 * MAX_MENTIONS]
        return [
            (start, end)
            for start, end in years
            if date in parts_of(prose.lower[max(start - 25, 0) : end + 8])
        ]

    return find


def _needed(mention: Span, prose: ProseIndex) -> Span:
    start, end = prose.sentence_of(mention)
    if end - start <= SENTENCE_CHARS:
        return start, end
    first = prose.lower.find(" ", max(start, mention[0] - _MARGIN_CHARS), mention[0]) + 1
    last = prose.lower.rfind(" ", mention[1], min(end, mention[1] + _MARGIN_CHARS))
    return first or mention[0], max(last, mention[1])


def _proofs(mentions: Sequence[Sequence[Span]], prose: ProseIndex) -> list[tuple[Span, ...]]:
    """Each mention of the rarest term, with the nearest mention of every other."""
    proofs = []
    for start, _ in min(mentions, key=len):
        nearest = (min(spans, key=lambda span: abs(span[0] - start)) for spans in mentions)
        proofs.append(tuple(sorted({_needed(span, prose) for span in nearest})))
    return proofs


def _groups(mentions: Sequence[Sequence[Span]]) -> list[list[Span]]:
    """Mentions of different terms that stand together."""
    groups: list[dict[int, Span]] = []
    last = 0
    for span, term in sorted((span, term) for term, spans in enumerate(mentions) for span in spans):
        if not groups or term in groups[-1] or span[0] - last > NEAR_CHARS:
            groups.append({})
        groups[-1][term], last = span, span[1]
    return [list(group.values()) for group in groups]


def _around(spans: Iterable[Span]) -> Span:
    starts, ends = zip(*spans, strict=True)
    return max(min(starts) - NEAR_CHARS, 0), max(ends) + NEAR_CHARS
