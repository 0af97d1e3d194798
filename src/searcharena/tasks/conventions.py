"""Numbers and dates as some spreadsheets write them. A file's other rows settle what one row can't."""

import datetime
import re
from collections.abc import Sequence

from searcharena.grading.questions import asks_for_a_date, asks_yes_or_no
from searcharena.tasks.draft import Draft

READ_AS_DATE = "a number such as 45766 was read as a spreadsheet's date that has lost its format"
READ_WITH_DECIMAL_COMMA = "a number such as 1,250 or 1.250 was read with a decimal comma, as other rows have"

_AMOUNT = re.compile(r"([-$£€ ]{0,3})(\d(?:[\d.,]|\s(?=\d{3})){0,30})(-?)( ?(?:%|€|[A-Za-z]{1,12}))?")
_DECIMAL_COMMA = re.compile(
    r"\d{1,3}(?:\s\d{3})+,\d+|"
    r"\d+,\d\d?|0,\d+|\d{4,},\d+|\d{1,3}(?:\.\d{3})+,\d+|[1-9]\d{0,2}(?:\.\d{3}){2,}"
)
_DECIMAL_POINT = re.compile(r"\d+\.\d\d?|0\.\d+|\d{1,3}(?:,\d{3})+\.\d+|\d{1,3}(?:,\d{3}){2,}")
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DATE = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})")
_DAY_NUMBER, _DAY_ZERO = re.compile(r"[2-5]\d{4}"), datetime.date(1899, 12, 30)


def respell(drafts: Sequence[Draft]) -> None:
    """Gives the plain spelling to each answer that is one number or date."""
    single = [draft for draft in drafts if len(draft.answers) == 1]
    _respell_numbers(single)
    _respell_dates(single)
    for draft in single:
        label = draft.answers[0]
        if _DAY_NUMBER.fullmatch(label) and asks_for_a_date(draft.question):
            draft.answers, draft.doubt = [str(_DAY_ZERO + datetime.timedelta(int(label)))], READ_AS_DATE
        elif label in ("0", "1") and asks_yes_or_no(draft.question):
            draft.answers = ["Yes" if label == "1" else "No", label]


def _respell_numbers(drafts: Sequence[Draft]) -> None:
    amounts = [(draft, found) for draft in drafts if (found := _AMOUNT.fullmatch(draft.answers[0]))]
    digits = [found[2] for _, found in amounts]
    has_commas = any(map(_DECIMAL_COMMA.fullmatch, digits)) and not any(map(_DECIMAL_POINT.fullmatch, digits))
    for draft, found in amounts:
        before, number, minus, unit = found.groups("")
        is_settled = has_commas and _EITHER_MARK.fullmatch(number)
        if is_settled or _DECIMAL_COMMA.fullmatch(number):
            number = re.sub(r"[.\s]", "", number).replace(",", ".")
        plain = f"{minus}{before}{number}{unit}"
        if is_settled:
            draft.answers, draft.doubt = [plain], READ_WITH_DECIMAL_COMMA
        elif plain != found[0] and not (minus and unit[:1].isalpha()):  # "4-inch" has no minus
            draft.answers = [plain, found[0]]  # "2,3" may also be two numbers


def _respell_dates(drafts: Sequence[Draft]) -> None:
    dates = [(draft, found) for draft in drafts if (found := _DATE.fullmatch(draft.answers[0]))]
    is_day_first = any(int(found[1]) > 12 for _, found in dates)
    if is_day_first == any(int(found[3]) > 12 for _, found in dates):
        return
    for draft, found in dates:
        day, month = (int(found[1]), int(found[3])) if is_day_first else (int(found[3]), int(found[1]))
        if day <= 12:
            draft.answers = [found[0], f"{found[4]}-{month:02}-{day:02}"]
