"""Excel stores a typed 15% as 0.15 and the format "0%". This writes a value as its format shows it.

A file doesn't store its reader's locale, so separators and the names of months are the English ones. For the
same reason, a date in figures alone is written as 2031-03-09.
"""

import datetime
import operator
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

Value = str | bool | int | float | datetime.date | datetime.time | datetime.timedelta

GENERAL = "General"
BUILT_IN = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 48: "##0.0E+0"},
    **{5: "$#,##0;($#,##0)", 6: "$#,##0;($#,##0)", 7: "$#,##0.00;($#,##0.00)", 8: "$#,##0.00;($#,##0.00)"},
    **{12: "# ?/?", 13: "# ??/??", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 22: "m/d/yy hh:mm"},
    **{18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 32: "h:mm", 33: "h:mm:ss"},
    **{
        45: "mm:ss",
        46: "[h]:mm:ss",
        47: "mm:ss.0",
        42: '$#,##0;$(#,##0);$"-"',
        44: "$#,##0.00;$(#,##0.00);$-",
    },
    **dict.fromkeys((37, 38, 41), "#,##0;(#,##0)"),
    **dict.fromkeys((39, 40, 43), "#,##0.00;(#,##0.00)"),
    **dict.fromkeys((14, *range(27, 32), *range(34, 37), *range(50, 59)), "m/d/yy"),
}
"""The formats that a file names by number, and need not define."""

_LONGEST_FORMAT = 255
_EPOCH = datetime.datetime(1899, 12, 30)
_DAY = datetime.timedelta(days=1)
_MONTHS = "January February March April May June July August September October November December".split()
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_TOKEN = re.compile(
    r"""(?isx)
    "(?P<quoted>[^"]*)"? | \\(?P<escaped>.) | (?P<padding>[_*].)
    | \[(?P<elapsed>h+|m+|s+)\] | \[\$(?P<currency>[^\]-]*)[^\]]*\]
    | \[(?P<comparison><>|[<>]=?|=)\s*(?P<limit>-?\d+(?:\.\d+)?)\] | (?P<colour>\[[^\]]*\])
    | (?P<general>general) | (?P<time>am/pm|a/p|y+|m+|d+|h+|s+)
    | (?P<code>e[+-]|[0#?.,%/@;]) | (?P<plain>.)"""
)
_COMPARISONS = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"=": operator.eq, "<>": operator.ne},
}
_PADDING = {"0": "0", "#": "", "?": ""}
"""What each placeholder shows where the number has no digit for it."""


class _Token(NamedTuple):
    kind: str
    """"literal", "time", "elapsed", "general", or else a code such as "0" or "%", which is its own kind."""
    text: str


class _Section(NamedTuple):
    tokens: list[_Token]
    condition: tuple[str, float] | None


def as_shown(value: Value, number_format: str = GENERAL) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        return (value if number_format == GENERAL else _text(value, _sections(number_format))).strip()
    is_time = not isinstance(value, int | float)
    number = _days(value)
    if number_format == GENERAL and not is_time:
        return _general(number)
    tokens, needs_minus = _section_for(number, _sections(number_format))
    kinds = {token.kind for token in tokens}
    try:
        if not kinds.isdisjoint(("time", "elapsed")):
            text = _date_and_time(abs(number) if "elapsed" in kinds else number, tokens)
            return f"-{text}" if needs_minus and "elapsed" in kinds else text
        if is_time:
            return str(value)
        with localcontext(rounding=ROUND_HALF_UP):
            text = _number(Decimal(f"{abs(number):.15g}"), tokens)
    except (ArithmeticError, ValueError):  # no date is so late, or the value is no finite number
        return _general(number)
    return f"-{text}" if needs_minus and re.search("[1-9]", text) else text


def is_duration(number_format: str) -> bool:
    return any(token.kind == "elapsed" for token in _sections(number_format)[0].tokens)


def iso_if_ambiguous(shown: str, day: datetime.date) -> str:
    """`shown`, with a date such as 09/03/31 written as 2031-03-09."""
    return re.sub(r"(?<![\d:])\d{1,4}([-/.]) ?\d{1,2}\1 ?\d{1,4}(?![\d:])", day.isoformat(), shown, count=1)


@lru_cache(1024)
def _sections(number_format: str) -> list[_Section]:
    """Semicolons part the formats of positive numbers, negative ones, zero and text."""
    sections = [_Section([], None)]
    for found in _TOKEN.finditer(number_format[:_LONGEST_FORMAT]):
        kind, tokens = found.lastgroup or "", sections[-1].tokens
        if found[0] == ";":
            sections.append(_Section([], None))
        elif kind == "limit":
            sections[-1] = _Section(tokens, (found["comparison"], float(found["limit"])))
        elif kind == "code":
            tokens.append(_Token(found[0].lower(), found[0]))
        elif kind in ("time", "elapsed", "general"):
            tokens.append(_Token(kind, found[kind].lower()))
        elif kind not in ("padding", "colour"):
            tokens.append(_Token("literal", found[kind]))
    return sections


def _section_for(number: float, sections: list[_Section]) -> tuple[list[_Token], bool]:
    """Its tokens, and whether a minus must go in front. A section for negative numbers has its own sign."""
    numeric = [section for section in sections[:3] if _Token("@", "@") not in section.tokens]
    if any(section.condition for section in numeric):
        for tokens, condition in numeric:
            if not condition or _COMPARISONS[condition[0]](number, condition[1]):
                is_for_negatives = condition is not None and condition[0][0] == "<" and condition[1] <= 0
                return tokens, number < 0 and not is_for_negatives
    elif numeric:
        position = 1 if number < 0 else 2 if number == 0 else 0
        return (
            (numeric[position].tokens, False) if position < len(numeric) else (numeric[0].tokens, number < 0)
        )
    return [_Token("general", "")], number < 0


def _text(text: str, sections: list[_Section]) -> str:
    tokens = sections[-1].tokens
    if len(sections) < 4 and _Token("@", "@") not in tokens:
        return text
    return "".join("@" if token.kind == "general" else token.text for token in tokens).replace("@", text, 1)


def _general(number: float) -> str:
    digits = f"{number:.15g}"  # as many as a spreadsheet keeps
    return f"{Decimal(digits):f}" if "e-0" in digits else digits


def _number(number: Decimal, tokens: list[_Token]) -> str:
    kinds = [token.kind for token in tokens]
    if "general" in kinds:
        return "".join(_general(float(number)) if t.kind == "general" else t.text for t in tokens).strip()
    if not any(kind in _PADDING for kind in kinds):
        return "".join(token.text for token in tokens).strip()
    number *= 100 ** kinds.count("%")
    if "/" in kinds[1:] and kinds[kinds.index("/") - 1] in _PADDING:
        return _fraction(number, tokens)
    exponent_at = next((at for at, kind in enumerate(kinds) if kind in ("e+", "e-")), None)
    if exponent_at is not None:
        return _scientific(number, tokens[:exponent_at], tokens[exponent_at:])
    return _decimal(number, tokens)


def _decimal(number: Decimal, tokens: list[_Token]) -> str:
    # A comma between placeholders groups the digits. Each one after the last divides by a thousand.
    shape = "".join("0" if t.kind in _PADDING else t.kind if t.kind in ".," else "x" for t in tokens)
    scaling = re.search(r"0(,+)(?![0,])", shape)
    number /= 1000 ** (len(scaling[1]) if scaling else 0)
    commas = {at for found in re.finditer(r"(?<=0),+", shape) for at in range(*found.span())}
    point = shape.index(".") if "." in shape else len(shape)
    before = [token for at, token in enumerate(tokens[:point]) if at not in commas]
    after = [token for at, token in enumerate(tokens[point:], point) if at not in commas]

    places = [token.kind for token in after if token.kind in _PADDING]
    whole, _, decimals = f"{number:.{len(places)}f}".partition(".")
    digits = iter(decimals.rstrip("0"))
    tail = "".join(next(digits, _PADDING[t.kind]) if t.kind in _PADDING else t.text for t in after)
    return (_whole(whole.lstrip("0"), before, bool(re.search("0,+0", shape[:point]))) + tail).strip()


def _whole(digits: str, tokens: list[_Token], is_grouped: bool = False) -> str:
    """Digits fill the placeholders from the right, and the first placeholder takes all that are left."""
    places = [at for at, token in enumerate(tokens) if token.kind in _PADDING]
    texts = [token.text for token in tokens]
    if not places:
        return "".join(texts) + digits
    count = 0
    for at in reversed(places):
        taken, digits = (digits, "") if at == places[0] else (digits[-1:], digits[:-1])
        texts[at] = ""
        for digit in reversed(taken or _PADDING[tokens[at].kind]):
            comma = "," if is_grouped and count and count % 3 == 0 else ""
            texts[at], count = digit + comma + texts[at], count + 1
    return "".join(texts)


def _scientific(number: Decimal, mantissa: list[_Token], exponent: list[_Token]) -> str:
    whole, _, decimals = "".join(t.text for t in mantissa if t.kind in (*_PADDING, ".")).partition(".")
    step = max(len(whole), 1)  # engineers use ##0.0E+0 for multiples of three
    power = Decimal(f"{number:.{len(decimals)}e}").adjusted() // step * step if number else 0
    sign = "-" if power < 0 else "+" if exponent[0].kind == "e+" else ""
    return f"{_decimal(number.scaleb(-power), mantissa)}E{sign}{_whole(str(abs(power)), exponent[1:])}"


def _fraction(number: Decimal, tokens: list[_Token]) -> str:
    code = "".join(token.text for token in tokens)
    found = re.search(r"([#?0,]+ +)?[#?0]+/([#?0]+|\d+)", code)
    if not found:
        return _general(float(number))
    if found[2][0] in _PADDING:
        numerator, denominator = (
            Fraction(number).limit_denominator(10 ** len(found[2]) - 1).as_integer_ratio()
        )
    else:
        denominator = int(found[2])
        numerator = int((number * denominator).to_integral_value())
    whole, numerator = divmod(numerator, denominator) if found[1] else (0, numerator)
    parts = [str(whole) if whole else "", f"{numerator}/{denominator}" if numerator else ""]
    return (code[: found.start()] + (" ".join(parts).strip() or "0") + code[found.end() :]).strip()


def _days(value: float | datetime.date | datetime.time | datetime.timedelta) -> float:
    """The number that Excel stores for a date, a time or a duration."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(_EPOCH, value)
    elif isinstance(value, datetime.date) and not isinstance(value, datetime.datetime):
        value = datetime.datetime.combine(value, datetime.time())
    if isinstance(value, datetime.datetime):
        value = value - _EPOCH
    return value / _DAY if isinstance(value, datetime.timedelta) else value


def _date_and_time(days: float, tokens: list[_Token]) -> str:
    decimals = sum(token.kind == "0" for token in tokens)
    seconds = round(days * 86_400, decimals)
    moment = _EPOCH + datetime.timedelta(seconds=seconds)
    codes = [(at, token.text) for at, token in enumerate(tokens) if token.kind in ("time", "elapsed")]
    has_half_days = any("/" in code for _, code in codes)
    fraction = iter(f"{moment.microsecond:06}")
    texts = [next(fraction, "0") if token.kind == "0" else token.text for token in tokens]
    for order, (at, code) in enumerate(codes):
        earlier = codes[order - 1][1] if order else ""
        later = codes[order + 1][1] if order + 1 < len(codes) else ""
        if tokens[at].kind == "elapsed":
            texts[at] = str(int(seconds // {"h": 3600, "m": 60, "s": 1}[code[0]])).zfill(len(code))
        elif code in ("m", "mm") and (earlier.startswith("h") or later.startswith("s")):
            texts[at] = str(moment.minute).zfill(len(code))
        else:
            texts[at] = _part_of(moment, code, has_half_days)
    return iso_if_ambiguous("".join(texts).strip(), moment.date())


def _part_of(moment: datetime.datetime, code: str, has_half_days: bool) -> str:
    if "/" in code:
        return code.upper().split("/")[moment.hour >= 12]
    if code[0] == "y":
        return str(moment.year) if len(code) > 2 else f"{moment.year % 100:02}"
    if code[0] in "md" and len(code) > 2:
        name = _MONTHS[moment.month - 1] if code[0] == "m" else _WEEKDAYS[moment.weekday()]
        return name[:3] if len(code) == 3 else name[0] if code == "mmmmm" else name
    hour = (moment.hour % 12 or 12) if has_half_days else moment.hour
    number = {"m": moment.month, "d": moment.day, "h": hour, "s": moment.second}[code[0]]
    return str(number).zfill(min(len(code), 2))
