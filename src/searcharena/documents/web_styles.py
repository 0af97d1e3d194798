"""What a web page's styles do to its text: strike it out, hide it or raise it."""

import re
from collections import defaultdict

from searcharena.documents.markup import text_of
from searcharena.files.packed import Element

_STRUCK = re.compile(r"text-decoration(?:-line)?\s*:[^;]*line-through")
_HIDDEN = re.compile(r"display\s*:\s*none|(?<![\w-])visibility\s*:\s*hidden")
_SHOWN = re.compile(r"display\s*:\s*(?!\s|none)|visibility\s*:\s*visible")
_RAISED = re.compile(r"vertical-align\s*:\s*super|position\s*:\s*relative.*(?<![\w-])top\s*:\s*-\.?\d")
_WHITE = r"(?:white|#fff(?:fff)?|rgb\(255, ?255, ?255\))(?![\w-])"
_COLOUR = re.compile(r"(?<![\w-])color\s*:\s*([^;]*)")
# Text that is placed or shadowed may lie on anything.
_GROUND = re.compile(
    rf"background(?:-color|-image)?\s*:\s*(?!\s|(?:{_WHITE}|transparent|none)\s*(?:;|$))"
    r"|position\s*:\s*(?:absolute|fixed)|text-shadow"
)
_PLAIN_INLINE = ("b", "i", "u", "em", "strong", "span", "sup", "sub")
_CANDIDATES = "//*[@style or @class or @id or @hidden or @color] | //s | //strike | //del"
_SIMPLE_SELECTOR = re.compile(r"(\w*)([.#][\w-]+)")
_LONGEST_RAISED_CHARS = 12


class Stylesheet:
    """The rules that name one class or id. A browser would be needed for the others."""

    def __init__(self, css: str) -> None:
        self.rules: defaultdict[tuple[str, str], str] = defaultdict(str)
        self.shown: set[str] = set()
        """The classes and ids that some rule shows, as that of an open tab does."""
        self.grounded: set[str] = set()
        """The tags, classes and ids to which some rule may give a background."""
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
        if _GROUND.search(declarations):
            self.grounded.update(re.findall(r"[.#]?[\w-]+", re.sub(r"\*|:root", " html ", selectors)))
        for selector in () if is_conditional else selectors.split(","):
            if simple := _SIMPLE_SELECTOR.fullmatch(selector.strip()):
                self.rules[simple[1].lower(), simple[2]] += f"{declarations};"


def apply_styles(root: Element, linked: Stylesheet | None = None, drops_hidden: bool = True) -> int:
    """Takes out struck, hidden and white elements, and says how many had text. Raised ones become <sup>."""
    own = Stylesheet("\n".join(style.text or "" for style in root.iter("style")))
    sheets = [sheet for sheet in (linked, own) if sheet and sheet.rules]
    has_unread_sheet = not linked and root.xpath(
        "//link[@rel='stylesheet'] | //style[contains(., '@import')]"
    )
    grounded = own.grounded | (linked.grounded if linked else set())
    void = []
    for element in root.xpath(_CANDIDATES):
        names = _names(element) if sheets else []
        ruled = "".join(s.rules.get((tag, n), "") for s in sheets for n in names for tag in ("", element.tag))
        inline = element.get("style", "").lower()
        may_be_shown = any(name in sheet.shown for sheet in sheets for name in names) or _SHOWN.search(inline)
        is_hidden = drops_hidden and _is_hidden(element, inline if may_be_shown else ruled + inline)
        is_blank = (
            not has_unread_sheet and _is_white(element, ruled + inline) and _is_on_paper(element, grounded)
        )
        if is_hidden or is_blank or _is_struck(element, ruled + inline):
            void.append(element)
        elif _is_raised(element, ruled + inline):
            element.tag = "sup"
        if drops_hidden and _HIDDEN.search(inline) and element.find(".//math") is None:
            del element.attrib["style"]  # it is judged, and `text_of` would drop it uncounted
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


def _is_white(element: Element, style: str) -> bool:
    """With nothing in it that may have a colour of its own."""
    if not re.match(_WHITE, [element.get("color", "").lower(), *_COLOUR.findall(style)][-1]):
        return False
    inner = (child for child in element.iterdescendants("*") if child.text_content().strip())
    return bool(element.text_content().strip()) and all(
        c.tag in _PLAIN_INLINE and not c.attrib for c in inner
    )


def _is_on_paper(element: Element, grounded: set[str]) -> bool:
    for around in (element, *element.iterancestors()):
        ground = around.get("bgcolor") or around.get("background") or "none"
        style = f"{around.get('style', '')};background:{ground}"
        if _GROUND.search(style.lower()) or not grounded.isdisjoint([around.tag, *_names(around)]):
            return False
    return True


def _is_raised(element: Element, style: str) -> bool:
    is_lifted = element.tag in ("span", "font") and bool(_RAISED.search(style))
    return is_lifted and len(element.text_content()) <= _LONGEST_RAISED_CHARS
