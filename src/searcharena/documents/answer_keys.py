"""Notices a question sheet among the documents. A search that finds its answers makes every score a lie."""

import re
from collections.abc import Sequence

from searcharena.files.sheets import column_key

LEFT_OUT = (
    "it looks like a sheet of tasks, whose answers a search must not find. "
    "An FAQ is read if it is named like faq.csv, with the columns Question and Answer"
)
KEPT_AS_FAQ = "it has questions with answers, and is read as an FAQ. If they are your tasks, move it out"

_FAQ_NAME = re.compile(r"(?i)faq|frequently.?asked")
_TASKS_NAME = re.compile(r"(?i)test|eval|task|gold|bench")
_LONGEST_NAME = 40
# The names of columns, as `column_key` spells them.
_QUESTION = re.compile(r"\w*questions?(text)?|q|user(input|query)")
_MAYBE_QUESTION = re.compile(r"(test)?(query|queries|prompt|problem|input)(text)?")
_ANSWER = re.compile(r"\w*answers?\w*|a")
_LABEL = re.compile(r"(gold|groundtruth|expected|evidence|correct|ideal|accepted|true|relevantdoc)\w*|truth")
_MAYBE_LABEL = re.compile(r"(reference|source|target|quote|response)\w*")


def check_sheet(name: str, top: Sequence[Sequence[str]]) -> str | None:
    """LEFT_OUT or KEPT_AS_FAQ, if a sheet's first lines have questions beside their answers or evidence.

    A list of tickets may have the columns "Problem" and "Reference", so such names count only over cells
    that ask something.
    """
    for number, cells in enumerate(top):
        keys = [column_key(cell) if len(cell) <= _LONGEST_NAME else "" for cell in cells]
        for column, key in enumerate(keys):
            if not (_QUESTION.fullmatch(key) or _MAYBE_QUESTION.fullmatch(key)):
                continue
            below = [row[column] for row in top[number + 1 :] if column < len(row) and row[column]]
            asks = _QUESTION.fullmatch(key) or 2 * sum("?" in cell for cell in below) > len(below)
            others = keys[:column] + keys[column + 1 :]
            if any(map(_LABEL.fullmatch, others)):
                return LEFT_OUT
            if any(map(_ANSWER.fullmatch, others)):
                return KEPT_AS_FAQ if _FAQ_NAME.search(name) and not _TASKS_NAME.search(name) else LEFT_OUT
            if asks and any(map(_MAYBE_LABEL.fullmatch, others)):
                return LEFT_OUT
    return None
