"""Lists, pages and tolerances, as programs and people write them in one cell."""

import ast
import json
import re
import unicodedata
from decimal import Decimal
from typing import Any

from searcharena.documents.tables import as_id

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", re.DOTALL)
_NUMPY_REPR = re.compile(r"array\((\[.*\])(?:,\s*dtype=[^()]*)?\)", re.DOTALL)
_PAGES = re.compile(r"(?i)(?:pages?|pp?|pg|slides?)?\.?\s*(\d{1,6})(?:\.0)?(?:\s*(?:[-–—]|to)\s*(\d{1,6}))?")
_OR = re.compile(r"(?i)(?:^|\s)or\s")
_TOLERANCE = re.compile(r"(?:±|\+/?-)? ?[$£€]?(\d{0,15}\.?\d{1,15}(?:e-\d\d?)?|\d{1,15},\d\d?) ?(%)?")
_PLACEHOLDER = re.compile(
    r"nan|NaN|NAN|NaT|NA|<NA>|[-–—?.…]{1,3}|#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)"
    r"|(?i:[\[(<]?(?:n/a|n\.a\.?|null|undefined|tbd|tbc|to ?do|to be (?:confirmed|determined))[\])>]?)"
)


def names_in(value: Any) -> list[str]:
    """Ids or titles: a list, or text with | or ; or line ends between them."""
    value = written_list(value)
    if isinstance(value, str) and _is_bracketed(value):
        inside = value.strip().strip("[]")
        value = inside.split() if re.fullmatch(r"[\d\s]*", inside) else inside.split(",")
    return texts_in(re.split(r"[|;\n]", value) if isinstance(value, str) else value)


def answers_in(value: Any, *, bars: bool = False) -> list[str]:
    """With `bars`, | stands between answers, unless it opens or ends the text, as in |x|."""
    value = written_list(value)
    if isinstance(value, dict) and "aliases" in value:  # TriviaQA
        value = [value.get("value"), *value["aliases"]]
    if isinstance(value, dict | list):
        value = [text for item in (value if isinstance(value, list) else [value]) for text in _texts_of(item)]
    if bars and isinstance(value, str) and all(part.strip() for part in value.split("|")):
        value = value.split("|")
    return texts_in(value)


def _texts_of(item: Any) -> list[Any]:
    """A span or an answer may be an object, with its text beside its offsets."""
    if isinstance(item, dict):
        item = next((item[key] for key in ("text", "content", "quote", "answer") if key in item), item)
    return item if isinstance(item, list) else [item]


def texts_in(value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    if any(isinstance(item, dict | list) for item in items):
        raise TypeError(f"expected text or a list of texts, found {str(value)[:60]}")
    present = (item for item in items if item is not None and item == item)  # NaN is an empty cell
    return list(filter(None, (item.strip() if isinstance(item, str) else as_id(item) for item in present)))


def written_list(value: Any) -> Any:
    """The list that text spells as JSON, Python or NumPy does. Any other value stays as it is."""
    if not isinstance(value, str):
        return value
    text = found[1] if (found := _NUMPY_REPR.fullmatch(value.strip())) else value.strip()
    if not _is_bracketed(text):
        return value
    try:
        # NumPy puts no commas between items, and Python would join them into one.
        if not _QUOTED.sub("", text[1:-1]).strip():
            return [ast.literal_eval(item) for item in _QUOTED.findall(text)]
        try:
            return json.loads(text)
        except ValueError:
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value


def pages_in(value: Any) -> list[list[range | str]]:
    """Each needed page of "p. 3, 7-8" or "3 or 9", with its alternatives. Other text stays as it is."""
    needed: list[list[range | str]] = []
    for text in names_in(value):
        parts = [part.strip() for part in re.split(r",|&|\band\b", text) if part.strip()]
        runs = [[_run_of_pages(choice) for choice in _OR.split(part) if choice] for part in parts]
        if not all(run for choices in runs for run in choices):
            needed.append([_run_of_pages(name) or name for name in _OR.split(text) if name])
        elif len(runs) > 1 and _OR.search(parts[-1]) and not re.search(r"&|\band\b", text):  # "3, 5 or 9"
            needed.append([run for choices in runs for run in choices])
        else:
            needed += [list(choices) for choices in runs]
    return needed


def _run_of_pages(text: str) -> range:
    found = _PAGES.fullmatch(text.strip())
    return range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)


def tolerance_in(value: Any) -> dict[str, float | bool] | None:
    """The fields of a Tolerance, from 0.5, "±1%" or "rounding". None if the value is no tolerance."""
    text = unicodedata.normalize("NFKC", str(value)).strip().lower()
    if text in ("rounding", "rounded", "exact"):
        return {} if text == "exact" else {"rounding": True}
    if not (found := _TOLERANCE.fullmatch(text)):
        return None
    amount = Decimal(found[1].replace(",", "."))
    if not amount:
        return {}
    return {"relative": float(amount / 100)} if found[2] else {"absolute": float(amount)}


def is_placeholder(text: str) -> bool:
    """Whether a cell stands for a missing value. Na is sodium, and Nan a river."""
    return bool(_PLACEHOLDER.fullmatch(text.strip()))


def _is_bracketed(text: str) -> bool:
    return text.lstrip().startswith("[") and text.rstrip().endswith("]")
