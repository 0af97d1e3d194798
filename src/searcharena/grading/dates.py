"""Dates and times of day, each in one spelling. Nothing is guessed: 1/12/2020 equals only itself."""

import datetime
import re

_MONTHS = "january february march april may june july august september october november december".split()
_MONTH_NUMBERS = {name: n for n, month in enumerate(_MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()

_MONTH = rf"(?P<month>{'|'.join(_MONTH_NUMBERS)})(?![a-z])\.?"
_DAY = r"(?:the )?(?P<day>[0-3]?\d)(?!\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>[1-9]\d{2,3})(?![\da-z])"
_GAP = r"(?: ?, ?| of |[ /-])?"
_DATES = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)(?:[t ]00:00:00z?)?(?!\.?\d)",
        r"(?P<day>\d\d?)(?P<gap>[-/.])(?P<either>\d\d?)(?P=gap)(?P<year>\d{4})(?!\.?\d)",
        r"(?P<year>\d{4}) ?[年년] ?(?P<month>\d\d?) ?[月월](?: ?(?P<day>\d\d?) ?[日号일])?",
        r"(?P<year>\d\d(?:0[1-9]|[1-9]\d))-(?P<month>0[1-9])(?![\d/.-])",
        rf"{_DAY}(?:\. | day of )?{_GAP}{_MONTH}(?:{_GAP}{_YEAR})?",
        rf"{_MONTH}{_GAP}{_DAY}(?:{_GAP}{_YEAR})?",
        rf"{_MONTH}{_GAP}{_YEAR}",
        rf"{_YEAR}{_GAP}{_MONTH}(?:{_GAP}{_DAY})?",
    )
]
_SHORT_YEAR = re.compile(rf"(?i)(\d\d?([-/ ])(?:{'|'.join(_MONTH_NUMBERS)}|(?<! )\d\d?)\2)(\d\d)")
_WEEKDAY = re.compile(rf"({'|'.join(f'{day}|{day[:3]}' for day in _WEEKDAYS)})\.?,? ")
_TIME = re.compile(
    r"(?P<hour>\d\d?)(?:(?:[:.](?P<minute>\d\d))? ?(?P<half>[ap])m\b|:(?P<past>\d\d)(?![:.]?\d))"
)


def with_full_years(label: str) -> list[str]:
    """A date such as 9-Apr-25, as spreadsheets show it, in this century and the last."""
    found = _SHORT_YEAR.fullmatch(label)
    return [f"{found[1]}{century}{found[3]}" for century in (19, 20)] if found else []


def date_at(text: str, start: int) -> tuple[str, int] | None:
    """The date or time that starts there in folded text, and its end."""
    weekday = _WEEKDAY.match(text, start)
    for pattern in _DATES:
        if found := pattern.match(text, weekday.end() if weekday else start):
            date = _date(found.groupdict(), weekday[1] if weekday else "")
            return (date, found.end()) if date else None
    return _time_at(text, start)


def _date(fields: dict[str, str | None], weekday: str) -> str | None:
    """None if the weekday is not that date's. Zero stands for a part that is not given."""
    year, day = int(fields.get("year") or 0), int(fields.get("day") or 0)
    name = fields.get("month") or fields.get("either") or ""
    month = _MONTH_NUMBERS.get(name) or int(name)
    if fields.get("day") and not day:
        return None
    if fields.get("either"):
        if month > 12:
            day, month = month, day
        elif day <= 12 and day != month:
            return None if weekday else f"({day}/{month}/{year})"
    if weekday and not _weekday(year, month, day).startswith(weekday):
        return None
    return f"({year}-{month}-{day})"


def _weekday(year: int, month: int, day: int) -> str:
    try:
        return _WEEKDAYS[datetime.date(year, month, day).weekday()]
    except ValueError:
        return ""


def _time_at(text: str, start: int) -> tuple[str, int] | None:
    if not (found := _TIME.match(text, start)):
        return None
    hour = int(found["hour"])
    if found["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    return f"({hour}:{found['minute'] or found['past'] or '00'})", found.end()
