"""Whether a remark offers another answer. A name or a figure that has another role is no rival."""

import re
from math import isclose

from searcharena.grading.folding import fold
from searcharena.grading.quantities import Quantity
from searcharena.grading.questions import words_of
from searcharena.grading.units import CURRENCIES, MEANINGS, counts_things
from searcharena.grading.values import Part, is_value, parts_of

_PARTICLES = frozenset("de del della der den di da du la le van von bin al of and &".split())
_WORDS_IN_A_ROW = re.compile(r"[^\W\d_][\w'’&-]*(?: [^\W\d_][\w'’&-]*)*")
_OPENERS = frozenset(
    """the a an he she it they this that his her its their our see as in on at per from for according
    source""".split()
)
_BEFORE_A_NAME = re.compile(r"\b(?:of|for|at|in|on|from|under|per|see|according to)(?: the| our)?$")
_JOBS = frozenset(
    """manager director officer head lead leader chair chairman chairwoman president secretary treasurer
    engineer buyer analyst partner supervisor coordinator administrator controller counsel assistant founder
    executive specialist technician accountant adviser advisor editor ceo cfo cto coo cio
    ciso vp hr md""".split()
)
_RANKS = ("chief", "senior", "junior", "deputy", "group", "our", "their", "its")
_PAPERS = frozenset(
    "policy handbook report minutes guide manual agreement contract section clause page slide".split()
)
_CODE = re.compile(r"[A-Z]{1,6}-?\d")

_SUM = re.compile(r"[\d%a-z] ?[×*=÷] ?\W?\d|\d[a-z%]* [-+x/−] \W?\d.*=|\d[a-z%]* [+x/] \W?\d")
_ADJECTIVE = re.compile(r"\b\w+-(?:year|month|week|day|hour)(?= [a-z])")
_EDGE = "zz"
"""Stands at both ends of a clause, so that each value has two neighbours."""
_ROUGHLY = ("about", "approximately", "roughly", "around", "~")
_BEFORE_ANOTHER_FIGURE = frozenset(
    """than previously against up down by including includes excluding after before since until effective
    dated page p pp section clause item slide version v table row""".split()
)
_COMPARISON = re.compile(r"\bcompared (?:to|with)\b|\bout of\b|^was\b|\b(?:19|20)\d\d: ")
_BEFORE_ANOTHER_CASE = ("for", "in", "at", "on", "outside", "elsewhere", "last", "after", "before", "since")


def is_proper_name(text: str) -> bool:
    words = text.removeprefix("the ").split()
    are_capitals = all(word[0].isupper() or word in _PARTICLES for word in words)
    return 0 < len(words) <= 6 and are_capitals and not re.search(r"\d", text)


def is_job_title(text: str) -> bool:
    """Such as "Senior Quality Manager" or "Head of Sales". A longer one may hold a name."""
    words = [word for word in re.findall(r"\w+", fold(text).partition(" of ")[0]) if word not in _RANKS]
    return 0 < len(words) <= 2 and words[-1] in _JOBS


def has_rival_name(remark: str, known: str) -> bool:
    """The Kell of "the buyer for Kell" is none, and nor is a job's title or a name that is `known`."""
    familiar = _OPENERS | words_of(known)
    for phrase in _WORDS_IN_A_ROW.findall(remark):
        words = phrase.split()
        for start, end in _capitalised(words):
            name = parts_of(" ".join(re.sub("['’]s$", "", word) for word in words[start:end]))
            is_title = is_job_title(" ".join(words[start:end])) or is_job_title(
                " ".join(words[start : end + 1])
            )
            is_paper = not _PAPERS.isdisjoint(map(fold, words[end - 1 : end + 1]))
            is_introduced = _BEFORE_A_NAME.search(" ".join(words[:start]).lower())
            is_code = all(map(_CODE.match, words[start:end]))
            if not (is_title or is_paper or is_introduced or is_code or familiar.issuperset(name)):
                return True
    return False


def _capitalised(words: list[str]) -> list[tuple[int, int]]:
    marks = "".join("C" if word[0].isupper() and word.lower() not in _OPENERS else " " for word in words)
    return [found.span() for found in re.finditer("C+", marks)]


def has_rival_value(remark: str, head: str, question: str) -> bool:
    """The 30 of "28 days (now 30)" is one. That of "up from 30", "30 for managers" or a sum is not."""
    own = next(filter(is_value, parts_of(head)), "")
    for clause in re.split(r"[;()\n]|\. ", _ADJECTIVE.sub("", remark.lower())):
        if _SUM.search(clause):
            continue
        # A range is read without its "from", so the word is replaced by one that stays.
        words = re.sub(r"\bfrom\b", "since", _COMPARISON.sub(" than ", clause))
        parts = [part for part in parts_of(f"{_EDGE} {words} {_EDGE}") if part not in _ROUGHLY]
        for at, part in enumerate(parts):
            if (
                is_value(part)
                and _competes(part, own, parts[at + 1], question)
                and not _has_role(parts, at, own)
            ):
                return True
    return False


def _competes(other: Part, own: Part, following: Part, question: str) -> bool:
    """Whether a value is another of the answer's kind, and not its own, rounded or converted."""
    if other == own:
        return False
    if not (isinstance(own, Quantity) and isinstance(other, Quantity)):
        return type(own) is type(other) and (":" in str(own)) == (":" in str(other))
    if other.value in words_of(question) or other.is_year != own.is_year:
        return False
    if own.unit and other.unit and own.unit != other.unit:
        sizes, others = MEANINGS[own.unit], MEANINGS[other.unit]
        ratios = [float(others[name] / sizes[name]) for name in sizes if name in others]
        if not ratios:
            return other.value == own.value  # "$5 (€5)" tries two units
        return not isclose(float(other.value) * ratios[0], float(own.value), rel_tol=0.02)
    counts_something = not other.unit and str(following).isalpha() and following != _EDGE
    if counts_something or (not own.unit and other.unit in (*CURRENCIES, "%")):
        return False
    return not (other.rounds_to(own) or own.rounds_to(other))


def _has_role(parts: list[Part], at: int, own: Part) -> bool:
    first = at - 2 if parts[at - 1] == "-" else at
    last = at + 2 if parts[at + 1] == "-" else at
    low, high, before = parts[first], parts[last], parts[first - 1]
    if isinstance(low, Quantity) and isinstance(high, Quantity) and isinstance(own, Quantity):
        is_change = first != last and abs(high.value - low.value) == abs(own.value)
        if is_change or (before == "of" and is_value(parts[first - 2])):  # the whole of "3 of 8"
            return True
    is_named = counts_things(str(before)) and before not in MEANINGS  # "batches 7 to 9"
    return is_named or before in _BEFORE_ANOTHER_FIGURE or parts[last + 1] in _BEFORE_ANOTHER_CASE
