"""What a web page's styles do to its text: strike it out, hide it or raise it."""

import re
from collections import defaultdict

from searcharena.documents.markup import text_of
from searcharena.files.packed import Element

_STRUCK = re.compile(r"text-decoration(?:-line)?\s*:[^;]*line-through")
_HIDDEN = re.compile(r"display\s*:\s*none|(?<![\w-])visibility\s*:\s*hidden")
_SHOWN = re.compile(r"display\s*:\s*(?!\s|none)|visibility\s*:\s*visible")
_RAISED = re.compile(r"vertical-align\s*:\s*super|position\s*:\s*relative.*(?<![\w-])top\s*:\s*-\.?\d")
_CANDIDATES = "//*[@style or @class or @id or @hidden] | //s | //strike | //del"
_SIMPLE_SELECTOR = re.compile(r"(\w*)([.#][\w-]+)")
_LONGEST_RAISED_CHARS = 12


class Stylesheet:
    """The rules that name one class or id. A browser would be needed for the others."""

    def __init__(self, css: str) -> None:
        self.rules: defaultdict[tuple[str, str], str] = defaultdict(str)
        self.shown: set[str] = set()
        """The classes and ids that some rule shows, as that of an open tab does."""
        depth, selectors = 0, ""
        for text, brace in re.findall(r"([^{}]*)([{}]|\Z)", re.sub(r"(?s)/\*.*?(?:\*/|\Z)", "", css)):
            if brace == "{":
                depth, selectors = depth + 1, text.rpartition(";")[2]
            elif brace == "}":
                self._add(selectors, text.lower(), is_conditional=depth > 1)
                depth, selectors = max(depth - 1, 0), ""

    def _add(self, selectors: str, declarations: str, is_conditional: bool) -> None:
        if _SHOWN.search(declarations):
            self.shown.update(re.findall(r"[.#][\w-]+", selectors))
        for selector in () if is_conditional else selectors.split(","):
            if simple := _SIMPLE_SELECTOR.fullmatch(selector.strip()):
                self.rules[simple[1].lower(), simple[2]] += f"{declarations};"


def apply_styles(root: Element, linked: Stylesheet | None = None, drops_hidden: bool = True) -> int:
    """Takes out struck and hidden elements, and says how many had text. Raised ones become <sup>."""
    own = Stylesheet("\n".join(style.text or "" for style in root.iter("style")))
    sheets = [sheet for sheet in (linked, own) if sheet and sheet.rules]
    void = []
    for element in root.xpath(_CANDIDATES):
        names = _names(element) if sheets else []
        ruled = "".join(s.rules.get((tag, n), "") for s in sheets for n in names for tag in ("", element.tag))
        inline = element.get("style", "").lower()
        may_be_shown = any(name in sheet.shown for sheet in sheets for name in names) or _SHOWN.search(inline)
        is_hidden = drops_hidden and _is_hidden(element, inline if may_be_shown else ruled + inline)
        if is_hidden or _is_struck(element, ruled + inline):
            void.append(element)
        elif _is_raised(element, ruled + inline):
            element.tag = "sup"
    count = 0
    for element in reversed(void):
        count += bool(text_of(element))
        element.text, element[:] = None, []  # it stays, empty, since a table's cell must keep its column
    return count


def _names(element: Element) -> list[str]:
    return [f"#{element.get('id', '')}", *(f".{name}" for name in element.get("class", "").split())]


def _is_struck(element: Element, style: str) -> bool:
    if element.tag == "s" and element.find(".//c") is not None:  # old filings mark columns with <S> and <C>
        return False
    return element.tag in ("s", "strike", "del") or ("line-through" in style and bool(_STRUCK.search(style)))


def _is_hidden(element: Element, style: str) -> bool:
    """Not a page that a script will show, a tab that a click will, or a formula that a picture does."""
    has_attribute = element.get("hidden", "until-found") != "until-found"
    if not (has_attribute or _HIDDEN.search(style)) or element.find(".//math") is not None:
        return False
    return element.tag not in ("html", "body", "main") and element.get("role") not in ("tabpanel", "region")


def _is_raised(element: Element, style: str) -> bool:
    is_lifted = element.tag in ("span", "font") and bool(_RAISED.search(style))
    return is_lifted and len(element.text_content()) <= _LONGEST_RAISED_CHARS
