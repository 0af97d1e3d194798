"""Reads a short answer as a row of words, dates and quantities, and compares two such rows."""

import re
from dataclasses import replace
from decimal import Decimal
from itertools import groupby

from searcharena.grading.dates import date_at
from searcharena.grading.folding import fold
from searcharena.grading.numerals import with_digits
from searcharena.grading.quantities import Quantity, as_range, quantity_at
from searcharena.grading.remembering import remembered_if_short
from searcharena.grading.units import MEANINGS, PERIODS, counts_things, with_case_spelt_out

Part = str | Quantity
"""A string is a word, a symbol or, in brackets, a value that has one spelling: a date, an ordinal, a code."""

_WORD = re.compile(r"[^\x00-@\[-`{-\x7f£¥€₹₩₽]+")
_DOTTED_CODE = re.compile(r"\d+(?:\.\d+){2,}")
_SYMBOL = re.compile(
    r"[#$%&+<=>@\\^|~£¥€₹₩₽]"
    r"|(?<=\w)-(?!\w)(?! \d)|(?<!\w)-(?=\W{1,3}\d)"  # the minus of A-, or one that stands apart
    r"|(?<=\b[a-z])(?<!\*[a-z])\*"  # A*
    r"|(?<=\d)[:/'](?=\d)|(?<=\d)\.(?=\d)|(?<=\d)\.\.(?:\.+|(?=\d))|^!(?=\w)"
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (
            r"(?<![\d.,])[1-9]\d{0,2}(?:\.\d{3}){1,8},\d\d?(?![\d,])",
            lambda m: m[0].translate({46: "", 44: "."}),
        ),
        (
            r"\b(\d\d)(\d\d)[-/](0\d)(?![\d/.-])",
            lambda m: f"{m[1]}{m[2]}-{m[1]}{m[3]}" if m[3] > m[2] else m[0],
        ),
        (rf"(\d[a-z%]*(?: [a-z]+)?) an? (?=(?:{PERIODS})\b)", r"\1 per "),
        (r"(?<=\d) ?bce?\b", " bc"),
        (r"(?<=\d) ?(?:ad|ce)\b|^ad (?=\d)", ""),
    )
]
_RANGE_WORDS = ("-", "to", "until", "till", "through")
_FRACTION = re.compile(r"(-?)(?:(\d{1,9}) )?([1-9]\d{0,2})/([1-9]\d{0,2})(?![\d/])")
_PLACE_WORD = re.compile(r"(?:in|on|at) (?=(?:the )?[A-Z])")
_NAMED_THINGS = re.compile(r"\s[A-Z][a-z]+\W{0,3}$")
_IN_BRACKETS = re.compile(r"[$£€]?\([$£€]?\d[\d,.]*(?: ?(?:%|[a-z]+))?\)%?\.?")
"""Accounts write a loss this way, so in a label the brackets may be a sign."""
_SEPARATOR = re.compile("[,;/]")


def parts_of(text: str) -> list[Part]:
    return list(_read_parts(text))


@remembered_if_short
def _read_parts(text: str) -> list[Part]:
    return _without_opening_words(_with_ranges(_scan(_normalised(text))))


def same(answer: str, label: str) -> bool:
    """Whether two answers, free of markers, say the same."""
    mine, theirs = fold(answer), fold(label)
    if "?" in mine and "?" not in theirs:
        return False
    if _IN_BRACKETS.fullmatch(theirs) and not _IN_BRACKETS.fullmatch(mine):
        return False
    if ("/" in mine) != ("/" in theirs):
        answer, label = _with_decimal(answer), _with_decimal(label)
    # Spaces don't count, but "A, B" must not run together into "AB".
    is_list = bool(_SEPARATOR.search(mine) and not _SEPARATOR.search(theirs))
    pairs = {(answer, label), (_without_place_word(answer), label), (answer, _without_place_word(label))}
    return any(_same_parts(*pair, is_list) for pair in pairs)


def is_date(text: str) -> bool:
    """Whether a text is one date with its year, in a spelling that can mean only one."""
    parts = parts_of(text)
    return len(parts) == 1 and bool(re.fullmatch(r"\(\d{3,4}-\d+-\d+\)", str(parts[0])))


def same_figures(one: str, other: str) -> bool:
    """Whether two texts agree in their numbers and dates, where both have some."""
    mine, theirs = ([part for part in parts_of(text) if is_value(part)] for text in (one, other))
    return not mine or not theirs or _equal(mine, theirs) or same(one, other)


def _same_parts(answer: str, label: str, is_list: bool) -> bool:
    mine, theirs = parts_of(answer), parts_of(label)
    if not mine or not theirs:  # a label such as "?" is all punctuation
        return bool(answer.strip()) and answer.strip() == label.strip()
    if _equal(mine, theirs) or (not is_list and _equal(_run_together(mine), _run_together(theirs))):
        return True
    # One side may leave the unit out. A percent sign may not be added, since it may be a scale.
    adds_percent = isinstance(mine[0], Quantity) and "share" in MEANINGS.get(mine[0].unit, {})
    return _equal(mine, _without_unit(theirs, label)) or (
        not adds_percent and _equal(_without_unit(mine, answer), theirs)
    )


def _equal(mine: list[Part], theirs: list[Part]) -> bool:
    return len(mine) == len(theirs) and all(
        a.equals(b) if isinstance(a, Quantity) and isinstance(b, Quantity) else a == b
        for a, b in zip(mine, theirs, strict=True)
    )


def _run_together(parts: list[Part]) -> list[Part]:
    joined: list[Part] = []
    for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
        members = list(run)
        joined += ["".join(map(str, members))] if is_text else members
    return joined


def _without_unit(parts: list[Part], text: str) -> list[Part]:
    """The bare numbers of "28 days", "5-6 kg" or "292 desks". "12 Monkeys" is a name, and stays whole."""
    match parts:
        case [Quantity(unit="") as count, str(word)] if counts_things(word):
            return parts if _NAMED_THINGS.search(text.rstrip()) else [count]
        case [Quantity(doubtful=False)] | [Quantity(), "-", Quantity(doubtful=False)]:
            return [replace(part, unit="") if isinstance(part, Quantity) else part for part in parts]
    return parts


def _without_place_word(text: str) -> str:
    found = _PLACE_WORD.match(text)
    return text[found.end() :] if found else text


def _with_decimal(text: str) -> str:
    """ "1 1/2 cups" as "1.5 cups". Two fractions are compared as written: 6/8 time is not 3/4."""
    folded = fold(text)
    found = _FRACTION.match(folded)
    if not found or int(found[3]) >= int(found[4]):
        return text
    millionths, rest = divmod(int(found[3]) * 10**6, int(found[4]))
    return text if rest else f"{found[1]}{found[2] or 0}.{millionths:06}{folded[found.end() :]}"


def _normalised(text: str) -> str:
    text = re.sub(r"\*\*+|`", "", with_case_spelt_out(text))
    text = with_digits(fold(text))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def _scan(text: str) -> list[Part]:
    parts: list[Part] = []
    at = 0
    while at < len(text):
        if text[at] == " ":
            at += 1
        elif value := date_at(text, at) or _code_at(text, at) or quantity_at(text, at):
            parts.append(value[0])
            at = value[1]
        elif found := _WORD.match(text, at) or _SYMBOL.match(text, at):
            parts.append("and" if found[0] == "&" else found[0])
            at = found.end()
        else:
            if text[at] == "-" and parts and is_value(parts[-1]):
                parts.append("(-)")
            at += 1
    return parts


def _code_at(text: str, at: int) -> tuple[str, int] | None:
    found = _DOTTED_CODE.match(text, at)
    return (f"({found[0]})", found.end()) if found else None


def is_value(part: Part) -> bool:
    return isinstance(part, Quantity) or (part.startswith("(") and part != "(-)")


def _with_ranges(parts: list[Part]) -> list[Part]:
    """Writes every range with a dash, and drops the hyphen of "5-star"."""
    result: list[Part] = []
    for part in parts:
        if is_value(part) and len(result) >= 2 and is_value(result[-2]):
            opening = result[-3] if len(result) > 2 else ""
            if result[-1] in (*_RANGE_WORDS, "(-)") or (opening, result[-1]) == ("between", "and"):
                low = result[-2]
                del result[-3 if opening in ("from", "between") else -2 :]
                if isinstance(low, Quantity) and isinstance(part, Quantity):
                    low, part = as_range(low, part)
                result += [low, "-"]
        elif result and _is_version(result[-1], part):
            part = f"({part.number})" if isinstance(part, Quantity) else part
        result.append(part)
    return [part for part in result if part != "(-)"]


def _is_version(before: Part, part: Part) -> bool:
    """The zero counts in "Python 3.10" and "section 4.20"."""
    if not isinstance(part, Quantity) or part.unit or part.scale or not str(before).isalpha():
        return False
    return bool(re.fullmatch(r"\d+\.[1-9]0", str(Decimal(part.number))))


def _without_opening_words(parts: list[Part]) -> list[Part]:
    """Drops the preposition of "in 1896", and an article. The A of "A 41", "A+" or "A, B" is no article."""
    if len(parts) > 1 and parts[0] in ("in", "on", "at", "exactly") and is_value(parts[1]):
        return parts[1:]
    match parts:
        case ["the", _, *_]:
            return parts[1:]
        case ["a" | "an", str(word), *_] if len(word) > 1 and word.isalpha():
            return parts[1:]
    return parts
