"""A row's answers, and what kind they are: aliases, a set, an ordered list, a figure with a tolerance."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from searcharena.files.rows import Row
from searcharena.files.sheets import column_key
from searcharena.grading.abstentions import abstains
from searcharena.grading.answers import answer_f1
from searcharena.grading.choices import yes_or_no
from searcharena.grading.lists import items_of
from searcharena.grading.questions import asks_for_an_order, asks_for_several
from searcharena.tasks import columns
from searcharena.tasks.cells import answers_in, is_placeholder, names_in, texts_in, tolerance_in, written_list
from searcharena.tasks.columns import numbered_values, peek, value_of
from searcharena.tasks.config import ColumnConfig
from searcharena.tasks.draft import Skip

READ_AS_SET = (
    'an answer\'s items were read as a set, so all are needed (for any one, set answer_kind to "aliases")'
)
READ_AS_ALIASES = (
    'an answer\'s items were read as aliases, so any one is right (to need all, set answer_kind to "set")'
)

_KINDS = {
    "aliases": "aliases alias any anyof oneof alternatives",
    "set": "set setanswer list unordered unorderedlist allof multispan",
    "ordered": "ordered orderedlist sequence ranking",
    "yes_no": "yesno yesorno yn boolean bool truefalse",
    "text": "text str string singleanswer",
    "rounded": "float",
    "unanswerable": "unanswerable notanswerable",
}
_KIND_BY_NAME = {name: kind for kind, names in _KINDS.items() for name in names.split()}

_MAX_ITEMS_COMPARED = 12
_BETWEEN_MEMBERS = re.compile(r"\s*[;\n]\s*(?:and |[-•*] |\d{1,2}[.)] )?")
_PLUS_OR_MINUS = re.compile(
    r"([$£€]?-?\d[\d,.]*(%)?) ?(?:±|\+/-) ?[$£€]?(\d+(?:\.\d+)?)(?(2)%?)((?: [a-zA-Z]+)?)"
)
_YEAR = re.compile(r"(?:1\d|20)\d\d")
_IN_MILLIONS = re.compile(
    r"\W{0,3}(?:[1-9]\d\d|[1-9]\d\.\d|[1-9]\.\d\d|[1-9],\d\d)[\d,.]* ?(?:[mb]illion|trillion|bn|mn|m|tn|k)\b",
    re.IGNORECASE,
)
"""Whoever writes $391bn has rounded it. Two digits are too few, since a wrong figure may share them."""
_ALSO_REAL_ANSWERS = ("none", "nobody", "no one", "nothing")


@dataclass
class AnswerKey:
    answers: list[str]
    labels: dict[str, Any] = field(default_factory=dict)
    """The task's labels that give the kind."""
    placeholder: str = ""
    """What stood in the place of an answer, such as "N/A"."""
    doubt: str = ""
    """Which reading was taken, where the row allows two."""


def read_answer_key(
    row: Row, question: str, config: ColumnConfig, given: Sequence[str] | None, guess_kind: bool
) -> AnswerKey:
    """`given` are the answers of a layout that has its own place for them."""
    if config.answer_column:
        cells = [value_of(row, config.answer_column)]
    else:
        cells = _answer_cells(row) if given is None else [list(given)]
    cells = [written_list(cell) for cell in cells if cell is not None]
    kind = _stated_kind(row) or config.answer_kind
    if len(cells) == 1 and (members := _nested_members(cells[0])):
        key = _all_of(members, question, kind)
    else:
        key = _flat_key(row, cells, question, kind, guess_kind)
    if not key.labels and not config.answer_column and given is None:
        key.answers += [alias for alias in names_in(row.get(*columns.ALIASES)) if not is_placeholder(alias)]
    if kind == "unanswerable" or (guess_kind and key.answers and all(map(_says_no_answer, key.answers))):
        return AnswerKey(key.answers or ["unknown"], {"unanswerable": True})
    _add_tolerance(key, row, config, kind == "rounded", guess_kind)
    return key


def _answer_cells(row: Row) -> list[Any]:
    """Those of every answer column. Beside "Expected answer", though, "Answer" is what some system said."""
    others = columns.EXPECTED if row.has(*columns.EXPECTED) else ()
    names = [*columns.ALSO_RIGHT, *others] if others else ["answer", *columns.ALSO_RIGHT]
    cells = [row.get(name) for name in names if row.has(name)] or [row.get(*columns.LAST_RESORT)]
    return [*cells, *numbered_values(row, names)]


def _stated_kind(row: Row) -> str | None:
    for name in columns.KIND:
        if isinstance(value := peek(row, name), str) and (kind := _KIND_BY_NAME.get(column_key(value))):
            row.get(name)
            return kind
    return None


def _nested_members(cell: Any) -> list[list[str]]:
    """An object's pairs, or a list of lists of spellings. Other cells have none."""
    if isinstance(cell, Mapping) and "aliases" not in cell and "text" not in cell:
        values = {name: ", ".join(texts_in(value)) for name, value in cell.items()}
        return [[f"{name}: {value}"] for name, value in values.items() if value]
    if isinstance(cell, list) and any(isinstance(item, list) for item in cell):
        return list(filter(None, map(texts_in, cell)))
    return []


def _flat_key(row: Row, cells: list[Any], question: str, kind: str | None, guess_kind: bool) -> AnswerKey:
    has_member_aliases = kind in ("set", "ordered") and any(";" in str(cell) for cell in cells)
    bars = not (row.is_typed or has_member_aliases or kind == "text")
    written = list(dict.fromkeys(answer for cell in cells for answer in answers_in(cell, bars=bars)))
    answers = [answer for answer in written if not is_placeholder(answer)]
    if not answers:
        return AnswerKey([], placeholder="".join(written[:1]))
    if kind == "yes_no":
        return AnswerKey([_as_yes_or_no(answer) for answer in answers])
    if kind == "aliases":
        return AnswerKey([alias for answer in answers for alias in _between_semicolons(answer)])
    if kind in ("set", "ordered"):
        if len(cells) == 1 and isinstance(cells[0], list):
            return _all_of([[answer] for answer in texts_in(cells[0]) if answer in answers], question, kind)
        items = answers if len(answers) > 1 else _between_semicolons(answers[0])
        items = items if len(items) > 1 else items_of(items[0]) or items
        return _all_of([answers_in(item, bars=not row.is_typed) for item in items], question, kind)
    return _guessed(row, cells, answers, question) if guess_kind and kind != "text" else AnswerKey(answers)


def _guessed(row: Row, cells: list[Any], answers: list[str], question: str) -> AnswerKey:
    """Semicolons make a set. So does a list under "answer", if the question asks for several things."""
    if len(answers) == 1:
        items = _between_semicolons(answers[0])
        if len(items) < 2 or yes_or_no(answers[0], question) is not None:
            return AnswerKey(answers)
        key = _all_of([[item] for item in items], question, None)
        return AnswerKey(answers, key.labels, doubt=READ_AS_SET)
    pairs = combinations(answers[:_MAX_ITEMS_COMPARED], 2)
    are_alike = all(answer_f1(one, [other]) for one, other in pairs)
    plural_columns = [name for name in columns.ANSWER if name.endswith("s")]
    is_one_list = len(cells) == 1 and isinstance(cells[0], list) and not row.has(*plural_columns)
    if are_alike or not (is_one_list or asks_for_several(question)):
        return AnswerKey(answers)
    if not (is_one_list and asks_for_several(question)):
        return AnswerKey(answers, doubt=READ_AS_ALIASES)
    key = _all_of([[answer] for answer in answers], question, None)
    key.doubt = READ_AS_SET
    return key


def _between_semicolons(answer: str) -> list[str]:
    return [item for item in _BETWEEN_MEMBERS.split(f";{answer}") if item]


def _all_of(members: list[list[str]], question: str, kind: str | None) -> AnswerKey:
    """The task's one answer is then the whole list."""
    if len(members) == 1 or kind == "aliases":
        return AnswerKey([name for names in members for name in names])
    labels: dict[str, Any] = {"members": members}
    if kind == "ordered" or asks_for_an_order(question):
        labels["ordered"] = True
    return AnswerKey(["; ".join(names[0] for names in members)], labels)


def _as_yes_or_no(answer: str) -> str:
    is_yes = {"1": True, "0": False}.get(answer, yes_or_no(answer, "Is it?"))
    if is_yes is None:
        raise Skip("the answer is neither yes nor no", f"has {answer[:60]!r}")
    return answer if len(answer) > 1 else "Yes" if is_yes else "No"


def _says_no_answer(label: str) -> bool:
    return len(label) < 60 and label.lower().rstrip(".") not in _ALSO_REAL_ANSWERS and abstains(label)


def _add_tolerance(
    key: AnswerKey, row: Row, config: ColumnConfig, is_rounded: bool, guess_kind: bool
) -> None:
    label, tolerance = "".join(key.answers[:1]), None
    if (cell := row.get(*columns.TOLERANCE)) is not None and not is_placeholder(str(cell)):
        if (tolerance := tolerance_in(cell)) is None:
            raise Skip("the tolerance is no number", f"has the tolerance {str(cell)[:40]!r}")
    elif guess_kind and (found := _PLUS_OR_MINUS.fullmatch(label)):
        key.answers.insert(0, found[1] + found[4])
        tolerance = tolerance_in(found[3])
    elif config.tolerance is not None:
        tolerance = None if _YEAR.fullmatch(label) else tolerance_in(config.tolerance)
    elif is_rounded or (guess_kind and _IN_MILLIONS.match(label)):
        tolerance = tolerance_in("rounding")
    if tolerance:
        key.labels["tolerance"] = tolerance
