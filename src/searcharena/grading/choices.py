"""Answers that pick one of two: yes or no, or which way something changed. Their reasons aren't graded."""

import re
from itertools import takewhile

from searcharena.grading.directions import Direction, directions_in
from searcharena.grading.folding import fold
from searcharena.grading.markers import final_answer
from searcharena.grading.quantities import Quantity
from searcharena.grading.questions import (
    asks_for_a_name,
    asks_two_things,
    asks_yes_or_no,
    folded_question,
    words_of,
)
from searcharena.grading.values import parts_of

MAX_ANSWER_CHARS = 2000
MAX_QUALIFIED_WORDS = 10
"""The figures of so short a label qualify its choice. A longer label only gives its reasons."""

_YES_OR_NO = re.compile(
    r"[\W_]*(yes|no|true|false|y|n)[*_\"”]*(?:$|[.!]+(?:\s+|$)"
    r"|\s*[,;:(—–\n]\s*| - | (?=(?:it|they|there|he|she|we)\b))",
    re.IGNORECASE,
)
_MEANS_YES = ("yes", "true", "y")
_HEDGE = re.compile(
    r"\b(?:maybe|perhaps|possibly|probably|guess\w*|unsure|uncertain|unclear|unknown|it depends|actually|wait"
    r"|(?:not|never) (?:sure|certain|clear|known|stated|found|specified)"
    r"|(?:cant|cannot|could ?nt|could not|do ?nt|do not|does ?nt|does not|unable to) "
    r"(?:be )?(?:tell|say|know|find|determine|confirm)\w*|no (?:idea|information))\b|\?|^\W*or\b"
)
_SECOND_VERDICT = re.compile(r"\b(yes)\b|\b(no|true|false)(?=$|[.,;:!)](?! ?\d)| -| (?:and|or|if|it|they)\b)")
_NEGATION = re.compile(r"\b(?:not|no|never|neither|nor|or|either|unchanged|flat|(?:did|has|was|is|does)nt)\b")
_VERBS = "is|are|was|were|do|does|did|has|have|had|could|would|should"
_AUXILIARY = re.compile(rf"\b(?:(?:{_VERBS})(?:nt)?|can(?:not|t)?|will|wont)\b")
_NOT = re.compile(rf"\b(?:not|no|never|cannot|(?:{_VERBS}|ca|wo)nt)\b")
_FILLERS = frozenset("a an the it they we i you there be been but though although while".split())
_CLAUSE_END = re.compile(r"[.,;:] | ?\(| - ")
_BEFORE_A_FIGURE = ("by", "to", "from", "of", "within", "after")
_ONE_OR_OTHER = re.compile(r"(\w+) or (?:an? |go |gone |get |got )?(\w+)")


def choices_agree(reply: str, label: str, question: str) -> bool | None:
    """None unless the label picks one of two."""
    if (wanted := yes_or_no(label, question)) is not None:
        return _commits_to(reply, wanted, label, question)
    if not (picked := picked_direction(label, question)):
        return None
    offered = _offered_directions(question)
    answers = (answer for answer in _answers_in(reply) if directions_in(fold(answer)) & offered)
    answer = next(answers, "")
    return _picks(fold(answer), picked, offered, question) and not _figures_clash(answer, label, question)


def picked_direction(label: str, question: str) -> set[Direction]:
    """The one that a label picks of the two that a question offers. Empty for any other label."""
    if not (offered := _offered_directions(question)):
        return set()
    picked = directions_in(fold(label).split(". ")[0]) & offered
    return picked if len(picked) == 1 and not _NEGATION.search(fold(label)) else set()


def _picks(answer: str, picked: set[Direction], offered: set[Direction], question: str) -> bool:
    """The first clause decides. Its reasons may say how other things changed, but not just the opposite."""
    first, *reasons = _CLAUSE_END.split(answer)
    if directions_in(first) & offered != picked or _NEGATION.search(first) or _HEDGE.search(answer):
        return False
    asked = set(_content(folded_question(question)))
    for clause in (clause for clause in reasons if directions_in(clause) & offered - picked):
        subject = " ".join(takewhile(lambda word: not directions_in(word), clause.split()))
        is_on_the_same = subject and asked.issuperset(_content(subject))
        if is_on_the_same or len(clause.split()) <= 3 or clause.startswith(("or ", "then ")):
            return False
    return True


def yes_or_no(label: str, question: str) -> bool | None:
    """What a label says, if it is a yes or a no. For "No, No, Nanette" or "N", the question decides."""
    if not (found := _YES_OR_NO.match(label)) or re.match(r"\W*no\. ?\d", label, re.IGNORECASE):
        return None
    word, has_reasons = found[1].lower(), bool(label[found.end() :].strip())
    if has_reasons and (len(word) == 1 or asks_two_things(question)):
        return None
    if not asks_yes_or_no(question) and (has_reasons or len(word) == 1 or asks_for_a_name(question)):
        return None
    return word in _MEANS_YES


def _commits_to(reply: str, wanted: bool, label: str, question: str) -> bool:
    for answer in _answers_in(reply):
        if found := _YES_OR_NO.match(answer):
            reasons = fold(answer[found.end() :])
            verdicts = {found[1].lower(), *("".join(words) for words in _SECOND_VERDICT.findall(reasons))}
            if any((word in _MEANS_YES) != wanted for word in verdicts) or _HEDGE.search(reasons):
                return False
            if any(
                _restated_verdict(clause, question) is (not wanted) for clause in _CLAUSE_END.split(reasons)
            ):
                return False
            return not _figures_clash(answer[found.end() :], label, question)
    return False


def _restated_verdict(clause: str, question: str) -> bool | None:
    """What a clause says, if it only repeats the question: "it isn't", "the lease is renewable"."""
    asked_text = folded_question(question)
    if not _AUXILIARY.search(clause) or _NOT.search(asked_text):
        return None
    said, asked = _content(clause), _content(asked_text)
    remaining = iter(asked)
    if not all(word in remaining for word in said) or said[-1:] not in ([], asked[-1:]):
        return None
    return not _NOT.search(clause)


def _content(folded: str) -> list[str]:
    words = re.findall(r"\w+", _NOT.sub("", _AUXILIARY.sub("", folded)))
    return [word[:5] for word in words if word not in _FILLERS]


def _answers_in(reply: str) -> list[str]:
    """Bold type marks the answer, or else it only stresses the reasons: "Yes, by **5%**"."""
    answers = dict.fromkeys(map(final_answer, (reply, reply.replace("**", ""))))
    return [answer for answer in reversed(answers) if len(answer) <= MAX_ANSWER_CHARS]


def _offered_directions(question: str) -> set[Direction]:
    """The two of "Did costs rise or fall?"."""
    text = folded_question(question)
    for before, after in _ONE_OR_OTHER.findall(text) if " or " in text else ():
        if len(offered := directions_in(f"{before} {after}")) == 2 and not asks_two_things(question):
            return offered
    return set()


def _figures_clash(answer: str, label: str, question: str) -> bool:
    """ "Yes, up to 10 days" is wrong for "Yes, up to 5 days". Figures in other roles can't be compared."""
    if len(label.split()) > MAX_QUALIFIED_WORDS:
        return False
    mine, theirs = (_figures_by_role(text, question) for text in (answer, label))
    return any(
        not any(a.is_close_to(b) for a in mine[role] for b in theirs[role])
        for role in mine.keys() & theirs.keys()
    )


def _figures_by_role(text: str, question: str) -> dict[tuple[str, str], list[Quantity]]:
    """By the preposition before a figure, if any, and its unit."""
    figures: dict[tuple[str, str], list[Quantity]] = {}
    parts = [part for part in parts_of(text) if part not in ("about", "approximately", "~")]
    for at, part in enumerate(parts):
        if not isinstance(part, Quantity) or part.value in words_of(question):
            continue
        before = parts[at - 1] if at else ""
        if before == "-" or parts[at + 1 : at + 2] == ["-"]:  # "from 5 to 7" is read as a range
            before = "to" if before == "-" else "from"
        if before in ("", "yes", "no"):
            before = "first"
        if before in (*_BEFORE_A_FIGURE, "first"):
            figures.setdefault((str(before), part.unit), []).append(part)
    return figures
