"""Lists and page numbers, as programs and people write them in one cell."""

import ast
import re
from typing import Any

from searcharena.documents.tables import as_id

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", re.DOTALL)
_NUMPY_REPR = re.compile(r"array\((\[.*\])(?:,\s*dtype=[^()]*)?\)", re.DOTALL)
_PAGES = re.compile(r"(?i)(?:pages?|pp?|pg|slides?)?\.?\s*(\d{1,6})(?:\.0)?(?:\s*(?:[-–—]|to)\s*(\d{1,6}))?")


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
    if bars and isinstance(value, str) and all(part.strip() for part in value.split("|")):
        value = value.split("|")
    return texts_in(value)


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
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value


def pages_in(value: Any) -> list[range] | None:
    """Each page or run of pages in text such as "p. 3, 7-8". None if it says something else."""
    parts = [part.strip() for text in names_in(value) for part in re.split(r",|&|\band\b", text)]
    runs = []
    for part in filter(None, parts):
        if not (found := _PAGES.fullmatch(part)):
            return None
        runs.append(range(int(found[1]), int(found[2] or found[1]) + 1))
    return runs if all(runs) else None


def _is_bracketed(text: str) -> bool:
    return text.lstrip().startswith("[") and text.rstrip().endswith("]")
