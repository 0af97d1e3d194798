"""Dates, amounts and counts, each with the spellings that a fair marker would accept."""

from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

from searcharena.worlds.domain import load

AMOUNTS = ("thousands", "millions", "count")


@dataclass(frozen=True, slots=True)
class Value:
    name: str
    spellings: tuple[str, ...] = ()
    size: int = 0


def month(day: date) -> str:
    """Not strftime, which follows the locale."""
    return load("web").lists["month"][day.month - 1]


def written(day: date) -> str:
    return f"{day.day} {month(day)} {day.year}"


def month_and_year(day: date) -> str:
    return f"{month(day)} {day.year}"


def weekday_in(first: int, last: int, rng: Random) -> date:
    day = date(first, 1, 3) + timedelta(rng.randrange(365 * (last - first) + 350))
    return day - timedelta(max(0, day.weekday() - 4))


def draw(quantity: str, rng: Random, shift: int = 0) -> Value:
    """A value of a quantity such as `year 1950 1990` or `count 200 900 desks`. `shift` moves the years."""
    unit, first, last, *_ = quantity.split()
    low, high = (int(end) + (0 if unit in AMOUNTS else shift) for end in (first, last))
    if unit == "date":
        day = weekday_in(low, high, rng)
        d, m, y = day.day, month(day), day.year
        nth = f"{d}{'th' if 10 < d < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(d % 10, 'th')}"
        others = (f"{m} {d}, {y}", f"{nth} {m} {y}", f"{m} {nth}, {y}", f"{d} {m[:3]} {y}", day.isoformat())
        return Value(written(day), others, day.toordinal())
    if unit == "thousands":
        return amount(quantity, rng.randrange(low * 10, high * 10) * 100)
    if unit == "millions":
        return amount(quantity, rng.randrange(low, high) * 10 + rng.randint(1, 9))
    n = rng.randint(low, high)
    return Value(str(n), (), n) if unit == "year" else amount(quantity, n)


def amount(quantity: str, n: int) -> Value:
    """`n` is in dollars for `thousands`, and in tenths of a million for `millions`."""
    unit, _, _, *nouns = quantity.split()
    if unit == "thousands":
        return Value(f"${n:,}", (f"{n:,} dollars", f"USD {n:,}"), n)
    if unit == "millions":
        short = f"{n // 10}.{n % 10}"
        return Value(f"${short} million", (f"${short}m", f"{short} million dollars", f"${n * 10**5:,}"), n)
    return Value(f"{n:,}", tuple(f"{n:,} {noun}" for noun in nouns), n)
