"""An answer is often followed by a remark: "28 days (as of 2024)". The remark is not graded.

Only what comes first is compared, so a second guess in a remark can never earn. An answer that has one, or
that takes itself back, is refused whole.
"""

import re
from collections.abc import Iterator
from itertools import islice

from searcharena.grading.folding import fold
from searcharena.grading.markers import DOUBT
from searcharena.grading.qualifiers import EXTRAS, QUALIFIER
from searcharena.grading.quantities import Quantity
from searcharena.grading.questions import asks_for_a_figure, folded_question
from searcharena.grading.remembering import remembered_if_short
from searcharena.grading.rivals import has_rival_name, has_rival_value, is_job_title, is_proper_name
from searcharena.grading.units import CURRENCIES, MEANINGS, PERIODS, changes_a_number, counts_things
from searcharena.grading.values import is_value, parts_of, same

LEGAL_FORM = r"(?:Inc|Incorporated|Corp|Corporation|Ltd|Limited|LLC|LLP|plc|PLC|GmbH)"

_MAX_BREAKS = 4
_MAX_QUALIFIER_WORDS = 8

_BREAK = re.compile(
    r" \((?=[^()]+\)(?:$|[.,;:]| (?:in|for|as|on|at)\b))"
    r"|(?:(?<=[^\sA-Z.]{3})|(?<=[\d%]))\.\s+(?=[A-Z])|\n"
    r"|(?: [—–-] |—)(?=[a-z]|It\b|Th(?:e|is)\b)"
    r"|[,;]? (?=(?:as (?:of|at)|according to|based on|because|compared (?:to|with)|(?:up|down) from)\b)"
    r"|[,;] (?=(?:which|per|versus|vs|i\.e)\b)"
)
_BREAK_AFTER_A_VALUE = re.compile(r"(?:: | — |[,;] (?=[a-z]))(?=\S+ \S+ \S)")
"""After a name, these may be part of a longer name."""
_BREAK_AFTER_A_NAME = re.compile(r", | [—–] | (?=(?:of|in) )")
_APPOSITION = re.compile(r"[A-Z]|(?:the|an?|our|its|their|who|based|head|\w+ (?:of|for|at)|of|in|from|at) ")
_HARMLESS = re.compile(rf"\b(?:versus|vs|on or (?:after|before))\b|~(?=\W?\d)|{EXTRAS}")
_ADDITION = re.compile(r"\b(?:plus|but|then|later|as well|along with)\b|^(?:with |and |[&+])|±|, who\b")
_RETRACTION = re.compile(
    r"\b(?:actually|really|in fact|correction|wait|mistake|error|cancell?ed|in part|partly|former"
    r"|second choice|(?:moved|changed|postponed|raised|cut|revised) to)\b|\bnow \W?\d"
)
_CHANGE_OF_VALUE = re.compile(
    r"(?:an? |net )*(?:loss|deficit|decrease|decline|drop|fall|minimum|maximum)$|(?:less|minus|times)\b"
    r"|in (?:hundreds|thousands|[mb]illions|(?:\w+ )?points)\b|of (?:half|that|this|it)\b"
)
_RATE = re.compile(rf"\D*?\b(per (?:{PERIODS}))\b")
_LINKING = re.compile(r"\b(?:the|a|an|of|in|on|at|as|to|by|for|from|per|is|are|was|were|see|page|source)\b")
_ONLY_A_UNIT = re.compile(r"(?:in )?(.*?)s?")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_TRAILING_NOTE = re.compile(r"([^()]*[^()\s]) \(([^()]+)\)\.?")
_ENDS_IN_LEGAL_FORM = re.compile(rf"(?<=\w),? {LEGAL_FORM}\.?$")


def heads_of_answer(answer: str, question: str) -> Iterator[str]:
    """The answer up to each place where a remark begins that neither doubts it nor offers another."""
    for head, remark in _cuts(answer):
        if head and _is_harmless(remark, head, question):
            rate = _RATE.match(remark) if is_one_value(head) else None
            yield f"{head} {rate[1]}" if rate else head


def heads_with_the_same_working(answer: str, label: str) -> list[tuple[str, str]]:
    """The two figures alone, where the notes after both have the same numbers, in any words."""
    mine, theirs = _TRAILING_NOTE.fullmatch(answer), _TRAILING_NOTE.fullmatch(label)
    if not (mine and theirs and re.match(r"\W?\d", theirs[1])):
        return []
    numbers, plain = _NUMBER.findall(theirs[2]), fold(mine[2])
    has_second_thoughts = DOUBT.search(plain) or _ADDITION.search(plain) or _RETRACTION.search(plain)
    is_the_same = len(numbers) > 1 and _NUMBER.findall(mine[2]) == numbers
    return [(mine[1], theirs[1])] if is_the_same and not has_second_thoughts else []


def _cuts(answer: str) -> Iterator[tuple[str, str]]:
    def at(pattern: re.Pattern[str]) -> list[tuple[str, str]]:
        breaks = islice(pattern.finditer(answer), _MAX_BREAKS)
        return [(answer[: found.start()].strip(), answer[found.end() :]) for found in breaks]

    yield from at(_BREAK)
    yield from ((head, remark) for head, remark in at(_BREAK_AFTER_A_VALUE) if is_one_value(head))
    yield from ((head, remark) for head, remark in at(QUALIFIER) if _is_amount(head))
    for head, remark in at(_BREAK_AFTER_A_NAME)[:1]:
        # With no comma, "of" goes on with the name: Bank of England.
        is_apart = answer[len(head) :].startswith((",", " —", " –")) or without_legal_form(head) != head
        if is_apart and is_proper_name(head) and _APPOSITION.match(remark):
            yield head, remark


@remembered_if_short
def heads_of_label(label: str, question: str = "") -> tuple[str, ...]:
    """A label without its note in brackets, or a figure without the words that qualify it."""
    heads = _without_note(label)
    amounts = (_without_qualifier(text, question) for text in heads[:1] or [label])
    return (*heads, *filter(None, amounts))


def _without_note(label: str) -> list[str]:
    if noted := _TRAILING_NOTE.fullmatch(label):
        head, note = noted.groups()
        if note.lower().startswith("or "):
            return [head, note[3:]]
        if _changes_the_head(note) or re.match(r"(?:and|plus|not)\b", re.sub(EXTRAS, "", note.lower())):
            return []
        if is_one_value(head) and (rate := _RATE.match(note)):
            return [f"{head} {rate[1]}"]
        return [head, note] if is_abbreviation(note, head) or is_abbreviation(head, note) else [head]
    name, _, title = label.partition(", ")
    if is_proper_name(name) and " " in name and is_job_title(title):
        return [name]
    one, _, other = label.partition(" / ")
    if is_abbreviation(one, other) or is_abbreviation(other, one):
        return [one, other]
    first = re.split(r"(?<=[\w%])(?<!\bincl)(?<!\bexcl)(?<!\binc)(?<!\bex)\. (?=[A-Z])", label, maxsplit=1)[0]
    return [first] if first != label and is_one_value(first) else []


def _without_qualifier(label: str, question: str) -> str:
    """The "£90 a night" of "£90 a night incl. VAT". Empty if the rest may be part of what is asked."""
    if not (found := QUALIFIER.search(label)):
        return ""
    head, rest = label[: found.start()], _HARMLESS.sub("", fold(label[found.end() :]))
    parts = parts_of(rest)
    has_amount = any(isinstance(part, Quantity) and not part.is_year for part in parts)
    if has_amount or len(parts) > _MAX_QUALIFIER_WORDS or DOUBT.search(rest) or _ADDITION.search(rest):
        return ""
    is_money = any(isinstance(part, Quantity) and part.unit in CURRENCIES for part in parts_of(head))
    return head if _is_amount(head) and (is_money or asks_for_a_figure(question)) else ""


def is_one_value(text: str) -> bool:
    """Whether a text is a number or a date, with a few words at most."""
    parts = parts_of(text)
    return (
        sum(map(is_value, parts)) == 1 and len(parts) <= 6 and not re.search(r"\b[A-Z][a-z]+ \d{1,3}$", text)
    )


def _is_amount(text: str) -> bool:
    """Whether a text is one number with its unit, or with what it counts."""
    parts = parts_of(text)
    numbers = [part for part in parts if isinstance(part, Quantity)]
    return is_one_value(text) and any(number.unit or counts_things(str(parts[-1])) for number in numbers)


def is_abbreviation(short: str, name: str) -> bool:
    """Whether `short` is the initials of `name`, or of its last words."""
    letters = short.replace(".", "").strip()
    initials = "".join(word[0] for word in re.findall(r"[A-Z][\w']*", name))
    all_initials = "".join(word[0] for word in re.findall(r"\w+", name)).upper()
    is_long_enough = len(letters) >= max(len(initials) - 1, 2)
    return letters.isupper() and is_long_enough and (initials.endswith(letters) or all_initials == letters)


def without_legal_form(name: str) -> str:
    return _ENDS_IN_LEGAL_FORM.sub("", name)


def without_honorific(name: str) -> str:
    """Only before a full name, since Dr Pepper is not Pepper."""
    return re.sub(r"^(?:Dr|Prof|Professor|Dame|Sir)\.? (?=[A-Z]\S* [A-Z])", "", name)


def _is_harmless(remark: str, head: str, question: str) -> bool:
    plain = _HARMLESS.sub("", fold(remark))
    first = re.split(r"\)|[.;] ", remark)[0]
    if DOUBT.search(plain) or _ADDITION.search(plain) or _RETRACTION.search(plain):
        return False
    if _changes_the_head(first) and not is_proper_name(head):
        return False
    if is_abbreviation(first, head) or is_abbreviation(head, first) or same(first, head):
        return first == remark.rstrip(").")
    if is_one_value(head) or all(is_value(part) or part == "-" for part in parts_of(head)):
        return not (_CHANGE_OF_VALUE.match(fold(first)) or has_rival_value(remark, head, question))
    if has_rival_name(remark, f"{head} {question}"):
        return False
    if is_proper_name(head) and " " in head:
        return True
    # After one word or a common noun, bare words may be a second guess.
    is_bare = not (_LINKING.search(remark) or re.search(r"\d", first))
    is_restated = re.search(r" and |\b(?:it|that|this) (?:is|was) \w+\W*$", plain)
    return not is_restated and (not is_bare or fold(first) in folded_question(question))


def _changes_the_head(remark: str) -> bool:
    """A scale or a unit, as in "28 (thousands)", belongs to the figure."""
    found = _ONLY_A_UNIT.fullmatch(fold(remark))
    words = found[1].split() if found else []
    is_unit = " ".join(words) in MEANINGS
    return bool(words) and (is_unit or all(w in MEANINGS or w == "of" or changes_a_number(w) for w in words))
