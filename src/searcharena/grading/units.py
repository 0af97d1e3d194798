"""The units and currencies that answers are compared in. Only exact conversions are listed."""

import re
from collections import defaultdict
from decimal import Decimal

# For each dimension, the size of each unit and its names. A name may have an "s" added, and two meanings.
_TABLE = {
    "USD": {"1": "$, us$, us $, usd, dollar, us dollar, us. dollar, 美元", "0.01": "¢, c, cent"},
    "EUR": {"1": "€, eur, euro, 欧元"},
    "GBP": {"1": "£, gbp, pound, pound sterling, pounds sterling, british pound", "0.01": "p, pence"},
    "JPY": {"1": "¥, jpy, yen, japanese yen, 円"},
    "CNY": {"1": "¥, cny, rmb, yuan, renminbi, 元"},
    "INR": {"1": "₹, inr, rs, rs., rupee, indian rupee"},
    "KRW": {"1": "₩, krw, korean won, 원"},
    "RUB": {"1": "₽, rub, ruble, rouble"},
    "CHF": {"1": "chf, swiss franc"},
    "CAD": {"1": "c$, ca$, cad, canadian dollar"},
    "AUD": {"1": "a$, au$, aud, australian dollar"},
    "HKD": {"1": "hk$, hkd, hong kong dollar"},
    "BRL": {"1": "r$, brl, reais"},
    "SEK": {"1": "sek, swedish kronor"},
    "NOK": {"1": "nok, norwegian kroner"},
    "share": {"1": "%, percent, per cent, pct", "0.1": "‰, per mille"},
    "points": {"1": "pp, percentage point", "0.01": "bp, basis point"},
    "length": {
        "1e-9": "nm, nanometre, nanometer",
        "1e-6": "μm, micrometre, micrometer, micron",
        "0.001": "mm, millimetre, millimeter",
        "0.01": "cm, centimetre, centimeter",
        "1": "m, metre, meter, 米",
        "1000": "km, kilometre, kilometer, 公里, км",
        "0.0254": "in, inch, inches",
        "0.3048": "ft, foot, feet",
        "0.9144": "yd, yard",
        "1609.344": "mi, mile",
    },
    "area": {
        "1": "m^2, m2, sq m, square metre, square meter",
        "1e4": "ha, hectare",
        "1e6": "km^2, km2, sq km, square km, square kilometre, square kilometer",
        "0.09290304": "ft^2, ft2, sq ft, sq. ft, square foot, square feet",
        "4046.8564224": "acre",
        "2589988.110336": "mi^2, sq mi, square mile",
    },
    "volume": {
        "0.001": "ml, millilitre, milliliter",
        "1": "l, litre, liter",
        "1000": "m^3, m3, cubic metre, cubic meter",
    },
    "mass": {
        "1e-6": "μg, mcg, microgram",
        "0.001": "mg, milligram",
        "1": "g, gram",
        "1000": "kg, kilo, kilogram, 公斤, кг",
        "1e6": "t, tonne, metric ton",
        "28.349523125": "oz, ounce",
        "453.59237": "lb, pound",
    },
    "time": {
        "0.001": "ms, millisecond",
        "1": "s, sec, second",
        "60": "min, minute",
        "3600": "h, hr, hour, 小时",
    },
    # A day of leave is not 24 hours of it, and a month has no fixed number of days.
    "days": {"1": "day, 天", "7": "wk, week"},
    "months": {"1": "month", "12": "yr, year, year old, years old, year-old, years of age, 年, 岁"},
    "speed": {
        "1": "km/h, kph, kmh, km per hour, kilometres per hour, kilometers per hour",
        "3.6": "m/s, metres per second, meters per second",
        "1.609344": "mph, miles per hour",
    },
    "angle": {"1": "°, degree"},
    "celsius": {"1": "°c, ° c, celsius, degree, degrees c, degree celsius, degrees celsius"},
    "fahrenheit": {"1": "°f, ° f, fahrenheit, degree, degrees f, degree fahrenheit, degrees fahrenheit"},
    "power": {
        "0.001": "milliwatt",
        "1": "w, watt",
        "1e3": "kw, kilowatt",
        "1e6": "mw, megawatt",
        "1e9": "gw, gigawatt",
    },
    "energy": {"1": "kwh, kilowatt hour, kilowatt-hour", "1e3": "mwh, megawatt hour", "1e6": "gwh"},
    "voltage": {"1": "v, volt", "1e3": "kv, kilovolt"},
    "frequency": {
        "1": "hz, hertz",
        "1e3": "khz, kilohertz",
        "1e6": "mhz, megahertz",
        "1e9": "ghz, gigahertz",
    },
    # A kilobyte is 1,000 bytes to some and 1,024 to others.
    "kilobytes": {"1": "kb, kilobyte"},
    "megabytes": {"1": "mb, megabyte"},
    "gigabytes": {"1": "gb, gigabyte"},
    "terabytes": {"1": "tb, terabyte"},
}

MEANINGS: dict[str, dict[str, Decimal]] = defaultdict(dict)
"""For each name, its size in each dimension that it may stand for."""
for _dimension, _sizes in _TABLE.items():
    for _size, _names in _sizes.items():
        for _name in _names.split(", "):
            MEANINGS[_name][_dimension] = Decimal(_size)
MEANINGS = dict(MEANINGS)
MEANINGS |= {name + "s": sizes for name, sizes in MEANINGS.items() if re.search(r"[a-z]{2}$", name)}

CURRENCIES = {name for name, sizes in MEANINGS.items() if any(map(str.isupper, sizes))}

PERIODS = "hour|day|night|week|month|quarter|year|annum|person|head|mile|share|unit"
"""What a rate is per."""

_IRREGULAR_PLURALS = frozenset(
    "people children men women staff personnel aircraft sheep fish 人 个 名".split()
)
_PLURAL = re.compile(r"[a-z]{2,}[^\Wsui]s")
# Words that look like things counted, and change the number or cast doubt on it.
_NOT_COUNTED = re.compile(
    r"(?:ten|dozen|score|hundred|thousand|.*illion|lakh|crore|mil|mln|grand|halve|third|quarter|.*th"
    r"|.*ward|perhap|maybe|guesse|thereabout|sometime|alway|beside|wherea|other|one|two|three|four|five"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)tie|top"
    r"|odd|negative|unknown|doe|say|exceed|varie|differ|fail|seem)s"
)


def counts_things(word: str) -> bool:
    """Whether a word after a number only says what was counted, as in "292 desks"."""
    return word in _IRREGULAR_PLURALS or bool(_PLURAL.fullmatch(word) and not _NOT_COUNTED.fullmatch(word))


def changes_a_number(word: str) -> bool:
    """Whether a word beside a number may scale it or cast doubt on it, as "dozen" and "tops" do."""
    return word in ("max", "min", "ish", "so") or any(map(_NOT_COUNTED.fullmatch, (word, f"{word}s")))


def with_case_spelt_out(text: str) -> str:
    """Rewrites the symbols whose meaning depends on their case, which folding is about to lose."""
    text = re.sub(r"(?<=\d) ?mW\b", " milliwatt", text)
    text = re.sub(r"(?<=\d) ?([KMGT])b\b", r" \1bit", text)
    return re.sub(r"(?<=\d) M\b", "M", text)
