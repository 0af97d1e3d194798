"""Dates, amounts and counts, each with the spellings that a fair marker would accept."""

from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

# Not strftime, which follows the locale.
MONTHS = "January February March April May June July August September October November December".split()


@dataclass(frozen=True, slots=True)
class Value:
    text: str
    size: int = 0
    spellings: tuple[str, ...] = ()


def written_day(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1]} {day.year}"


def written_month(month: int) -> str:
    """Months are counted from the January of the year 0."""
    return f"{MONTHS[month % 12]} {month // 12}"


def month_of(day: date) -> int:
    return 12 * day.year + day.month - 1


def weekday_in(month: int, rng: Random) -> date:
    day = date(month // 12, month % 12 + 1, rng.randint(8, 28))
    return day - timedelta(max(0, day.weekday() - 4))


def draw(quantity: str, rng: Random) -> Value:
    """A value of a quantity such as `year 1950 1990` or `count 200 900 desks`."""
    unit, first, last, *_ = quantity.split()
    low, high = int(first), int(last)
    if unit == "date":
        day = weekday_in(rng.randrange(12 * low, 12 * high + 12), rng)
        return Value(written_day(day), day.toordinal(), (day.isoformat(),))
    if unit == "thousands":
        return amount(quantity, rng.randint(low, high) * 1000)
    if unit == "millions":
        return amount(quantity, rng.randint(10 * low, 10 * high))
    return amount(quantity, rng.randint(low, high))


def amount(quantity: str, size: int) -> Value:
    """`size` is in dollars for `thousands`, and in tenths of a million for `millions`."""
    unit, _, _, *nouns = quantity.split()
    if unit == "thousands":
        return Value(f"${size:,}", size, (f"{size:,} dollars", f"${size // 1000}k"))
    if unit == "millions":
        short = f"{size / 10:g}"
        return Value(f"${short} million", size, (f"${short}m", f"{short} million dollars"))
    if unit == "count":
        return Value(f"{size:,}", size, tuple(f"{size:,} {noun}" for noun in nouns))
    return Value(str(size), size)
