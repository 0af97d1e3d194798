"""Numbers with their sign, scale and unit. The arithmetic is exact, at any length."""

import decimal
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal

from searcharena.grading.units import CURRENCIES, MEANINGS

_EXACT = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)

_SCALES = {"hundred": 2, "thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9, "trillion": 12}
_SCALES |= {name + "s": power for name, power in _SCALES.items()}
_SCALES |= {"mn": 6, "mln": 6, "bn": 9, "bln": 9, "tn": 12, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8}
_SCALES_OF_MONEY = {"k": 3, "m": 6, "mm": 6, "mil": 6, "b": 9, "t": 12}


def _one_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=lambda name: -len(name))))


_PREFIXES = {name for name in CURRENCIES if len(name) <= 3 or "$" in name} - {"yen"}
_AMOUNT = re.compile(
    rf"(?P<sign>(?<![\w%.)+-])[+-]|minus |negative )?(?:(?P<currency>{_one_of(_PREFIXES)}) ?(?P<late>[+-])?)?"
    r"(?:10\^(?P<power>[+-]?\d{1,4})(?![\d.]\d|\d)"
    r"|(?P<digits>[1-9]\d{0,2}(?P<comma>[, '])\d{3}(?!\d)(?:(?P=comma)\d{3}(?!\d))*(?:\.\d+)?"
    r"|[1-9]\d?(?:,\d\d){1,8},\d{3}(?!\d)(?:\.\d+)?"  # 12,34,567
    r"|\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"(?:(?:e| ?[x×*] ?10\^)(?P<exponent>[+-]?\d{1,4})(?!\d))?)"
)
_SCALE = re.compile(rf"[ -]?({_one_of(_SCALES)})(?![a-z])")
_LETTER_SCALE = re.compile(rf" ?({_one_of(_SCALES_OF_MONEY)})\b")
_UNIT = re.compile(rf"[ -]?({_one_of(MEANINGS)})(?![a-z])")
_ORDINAL = re.compile(r"(?:st|nd|rd|th)\b")


@dataclass(frozen=True)
class Quantity:
    number: Decimal
    scale: int = 0
    """The power of ten that a word such as "million" adds."""
    unit: str = ""
    doubtful: bool = False
    """Whether the unit may be something else: 5m may be five million, and 5c a seat."""

    @property
    def value(self) -> Decimal:
        return self.number.scaleb(self.scale, _EXACT)

    @property
    def last_digit(self) -> Decimal:
        """What a one in the last written place is worth."""
        return Decimal(1).scaleb(int(self.number.as_tuple().exponent) + self.scale, _EXACT)

    @property
    def is_year(self) -> bool:
        return not (self.unit or self.scale) and 1500 <= self.number < 2100 and self.last_digit == 1

    def rounds_to(self, other: "Quantity") -> bool:
        return 2 * _EXACT.subtract(self.value, other.value).copy_abs() <= other.last_digit

    def is_close_to(self, other: "Quantity") -> bool:
        """Whether two sizes differ only as rounding makes them. Rounded decimals may be one place apart."""
        gap = _EXACT.subtract(self.value.copy_abs(), other.value.copy_abs()).copy_abs()
        place = max(self.last_digit, other.last_digit)
        return 2 * gap <= place or gap <= place < 1

    def equals(self, other: "Quantity") -> bool:
        if not self.unit or not other.unit:
            return self.unit == other.unit and self.value == other.value
        mine, theirs = MEANINGS[self.unit], MEANINGS[other.unit]
        return any(
            _EXACT.multiply(self.value, mine[dimension]) == _EXACT.multiply(other.value, theirs[dimension])
            for dimension in mine.keys() & theirs.keys()
        )


def quantity_at(text: str, start: int) -> tuple[Quantity | str, int] | None:
    """The quantity that starts there in folded text, and its end. An ordinal or a code comes as a string."""
    amount = _AMOUNT.match(text, start)
    if not amount or (amount["sign"] and amount["late"]):
        return None
    end, currency = amount.end(), amount["currency"] or ""
    digits = re.sub("[, ']", "", amount["digits"] or "1")
    sign = "-" if (amount["sign"] or amount["late"]) in ("-", "minus ", "negative ") else ""
    if amount[0].isdigit() and digits.startswith("0") and len(digits) > 1:
        return f"({digits})", end  # 007 is not 7
    if not currency and (ordinal := _ORDINAL.match(text, end)):
        return f"({sign}{digits}th)", ordinal.end()
    number = Decimal(f"{sign}{digits}e{amount['power'] or amount['exponent'] or 0}")

    scale, end = _scale_at(text, end, bool(currency))
    unit = _UNIT.match(text, end)
    if not unit or _is_no_unit(unit, currency):
        return Quantity(number, scale, currency), end
    doubtful = unit[0] in ("m", "t", " t", "c", "p")
    return Quantity(number, scale, _narrower(currency, unit[1]), doubtful), unit.end()


def _scale_at(text: str, end: int, is_money: bool) -> tuple[int, int]:
    if letter := _LETTER_SCALE.match(text, end):
        unit = _UNIT.match(text, letter.end())
        if is_money or letter[0] == "k" or (unit and unit[1] in CURRENCIES):
            return _SCALES_OF_MONEY[letter[1]], letter.end()
    scale = 0
    while (word := _SCALE.match(text, end)) and _SCALES[word[1]] > scale:  # as in "5 hundred thousand"
        scale, end = scale + _SCALES[word[1]], word.end()
    return scale, end


def _is_no_unit(unit: re.Match[str], currency: str) -> bool:
    following = unit.string[unit.end() : unit.end() + 2]
    if currency and not (unit[1] in CURRENCIES and MEANINGS[currency].items() & MEANINGS[unit[1]].items()):
        return True
    is_decade, is_letter = unit[0] == "s", unit[1] in ("c", "p") and unit[0] != unit[1]
    is_preposition = unit[1] == "in" and following.strip(" .") != ""
    starts_next_amount = unit[1] in _PREFIXES and following[:1].isdigit()
    return is_decade or is_letter or is_preposition or starts_next_amount


def _narrower(currency: str, unit: str) -> str:
    """Of "£5 pounds" the sign says more, and of "¥5 yuan" the word."""
    return currency if currency and len(MEANINGS[currency]) == 1 else unit


def as_range(low: Quantity, high: Quantity) -> tuple[Quantity, Quantity]:
    """Both ends in full: "$5-10 million" shares its currency and scale, and "1914-18" its century."""
    if not low.scale and low.number < high.number:
        low = replace(low, scale=high.scale)
    if not (low.unit or high.unit or high.scale) and 1000 <= low.value < 2100 and 0 < high.value < 100:
        year = low.value // 100 * 100 + high.value
        high = Quantity(year) if year > low.value else high
    return replace(low, unit=low.unit or high.unit), replace(high, unit=high.unit or low.unit)
