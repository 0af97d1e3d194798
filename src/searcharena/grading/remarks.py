"""An answer is often followed by a remark: "28 days (as of 2024)". The remark is not graded."""

import re
from collections.abc import Iterator

from searcharena.grading.folding import fold
from searcharena.grading.markers import DOUBT
from searcharena.grading.quantities import Quantity
from searcharena.grading.questions import folded_question
from searcharena.grading.units import MEANINGS, changes_a_number
from searcharena.grading.values import is_value, parts_of, same

_MAX_BREAKS = 4

_BREAK = re.compile(
    r" \((?=[^()]+\)(?:$|[.,;:]| [^\s(]))"
    r"|(?:(?<=[^\sA-Z.]{3})|(?<=[\d%]))\.\s+(?=[A-Z])|\n"
    r"|(?: [—–-] |—)(?=[a-z]|It\b|Th(?:e|is)\b)"
    r"|[,;]? (?=(?:as (?:of|at)|according to|based on|because|compared (?:to|with)|(?:up|down) from)\b)"
    r"|[,;] (?=(?:which|per|versus|vs|i\.e)\b)"
)
_BREAK_AFTER_A_VALUE = re.compile(r"(?:: | — |[,;] (?=[a-z]))(?=\S+ \S+ \S)")
"""After a name, these may be part of a longer name."""
_HARMLESS_DOUBT = re.compile(r"\b(?:versus|vs)\b|~(?=\W?\d)")
_ADDITION = re.compile(
    r"\b(?:plus|but|then|later|actually|correction|wait|as well|along with)\b|^(?:with |and |[&+])"
)
_LINKING = re.compile(r"\b(?:the|a|an|of|in|on|at|as|to|by|for|from|per|is|are|was|were|see|page|source)\b")
_ONLY_A_UNIT = re.compile(r"(?:in )?(.*?)s?")
_TRAILING_NOTE = re.compile(r"([^()]*[^()\s]) \(([^()]+)\)\.?")
_LEGAL_FORM = re.compile(
    r"(?<=\w),? (?:Inc|Incorporated|Corp|Corporation|Ltd|Limited|LLC|LLP|plc|PLC|GmbH)\.?$"
)


def heads_of_answer(answer: str, question: str) -> Iterator[str]:
    """The answer up to each place where a remark begins that neither doubts it nor offers another."""
    breaks = list(_BREAK.finditer(answer))[:_MAX_BREAKS]
    if (found := _BREAK_AFTER_A_VALUE.search(answer)) and is_one_value(answer[: found.start()]):
        breaks.append(found)
    for found in breaks:
        head, remark = answer[: found.start()].strip(), answer[found.end() :]
        is_bracketed = found[0].endswith("(")
        if is_bracketed and not re.match(r"[^()]+\)(?:$|[.,;:]| (?:in|for|as|on|at)\b)", remark):
            continue
        if head and _is_harmless(remark, head, question):
            yield head


def heads_of_label(label: str) -> list[str]:
    """A label without its note in brackets, or a figure without the sentences after it."""
    if noted := _TRAILING_NOTE.fullmatch(label):
        head, note = noted.groups()
        if note.lower().startswith("or "):
            return [head, note[3:]]
        if _changes_the_head(note) or re.match(r"(?i)(?:and|plus|not)\b", note):
            return []
        return [head, note] if is_abbreviation(note, head) or is_abbreviation(head, note) else [head]
    one, _, other = label.partition(" / ")
    if is_abbreviation(one, other) or is_abbreviation(other, one):
        return [one, other]
    first = re.split(r"(?<=[\w%])\. (?=[A-Z])", label, maxsplit=1)[0]
    return [first] if first != label and is_one_value(first) else []


def is_one_value(text: str) -> bool:
    """Whether a text is a number or a date, with a few words at most."""
    parts = parts_of(text)
    return (
        sum(map(is_value, parts)) == 1 and len(parts) <= 6 and not re.search(r"\b[A-Z][a-z]+ \d{1,3}$", text)
    )


def is_abbreviation(short: str, name: str) -> bool:
    """Whether `short` is the initials of `name`, or of its last words."""
    letters = short.replace(".", "").strip()
    initials = "".join(word[0] for word in re.findall(r"[A-Z][\w']*", name))
    all_initials = "".join(word[0] for word in re.findall(r"\w+", name)).upper()
    is_long_enough = len(letters) >= max(len(initials) - 1, 2)
    return letters.isupper() and is_long_enough and (initials.endswith(letters) or all_initials == letters)


def without_legal_form(name: str) -> str:
    return _LEGAL_FORM.sub("", name)


def _is_harmless(remark: str, head: str, question: str) -> bool:
    plain = fold(remark)
    first = re.split(r"\)|[.;] ", remark)[0]
    if DOUBT.search(_HARMLESS_DOUBT.sub("", plain)) or _ADDITION.search(plain) or _changes_the_head(first):
        return False
    if is_abbreviation(first, head) or is_abbreviation(head, first) or same(first, head):
        return first == remark.rstrip(").")
    if is_one_value(head):
        return not _is_rival_value(first, head)
    if " and " in plain:
        return False
    # A bare name may be a second guess.
    return bool(_LINKING.search(remark) or re.search(r"\d", first)) or fold(first) in folded_question(
        question
    )


def _changes_the_head(remark: str) -> bool:
    """A scale or a unit, as in "28 (thousands)", belongs to the figure."""
    found = _ONLY_A_UNIT.fullmatch(fold(remark))
    words = found[1].split() if found else []
    return bool(words) and all(word in MEANINGS or word == "of" or changes_a_number(word) for word in words)


def _is_rival_value(remark: str, head: str) -> bool:
    """Whether the remark is only another value of the same kind, and not the head's own, rounded."""
    parts = [part for part in parts_of(remark) if part not in ("about", "approximately", "roughly", "~")]
    (own,) = filter(is_value, parts_of(head))
    if len(parts) != 1 or not is_value(other := parts[0]):
        return False
    if not (isinstance(own, Quantity) and isinstance(other, Quantity)):
        return type(own) is type(other)
    if own.unit and own.unit != other.unit:
        return own.equals(Quantity(own.number, own.scale, other.unit))
    return not (other.rounds_to(own) or own.rounds_to(other))
