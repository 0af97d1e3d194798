"""The numbers of list items and of Word's clauses. Files don't store them: the viewer counts."""

import re
from collections import defaultdict
from typing import NamedTuple

from searcharena.files.packed import Element, attribute

_ROMAN = "m cm d cd c xc l xl x ix v iv i".split()
_ROMAN_VALUES = (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1)
_WORD_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}


def numeral(number: int, style: str) -> str:
    """`style` is how the first is written: "a", "A", "i", "I", or else as a figure."""
    if style.lower() not in ("a", "i") or not 0 < number < 4000:
        return str(number)
    if style.lower() == "a":
        rounds, letter = divmod(number - 1, 26)
        text = chr(ord("a") + letter) * (rounds + 1)
    else:
        text = ""
        for letters, value in zip(_ROMAN, _ROMAN_VALUES, strict=True):
            times, number = divmod(number, value)
            text += letters * times
    return text.upper() if style.isupper() else text


class _Level(NamedTuple):
    pattern: str
    """Such as "%1.%2", where %1 is the count of the first level."""
    style: str
    start: int
    paragraph_style: str
    figures_only: bool


def _value(element: Element | None, path: str) -> str:
    """The `w:val` of the element at `path`, in any of Word's namespaces."""
    found = None if element is None else element.find("/".join("{*}" + tag for tag in path.split("/")))
    return "" if found is None else attribute(found, "val")


def _by(root: Element | None, tag: str, key: str) -> dict[str, Element]:
    return {} if root is None else {attribute(child, key): child for child in root.iterfind("{*}" + tag)}


class ClauseCounter:
    """Give it a Word document's paragraphs in order."""

    def __init__(self, numbering: Element | None, styles: Element | None) -> None:
        self._lists = _by(numbering, "num", "numId")
        self._schemes = _by(numbering, "abstractNum", "abstractNumId")
        self._styles = _by(styles, "style", "styleId")
        self._levels: dict[str, dict[int, _Level]] = {}
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def label(self, paragraph: Element) -> str:
        """Such as "2.1" or "(b)". Empty for a bullet and for a plain paragraph."""
        list_id, depth = self._place(paragraph)
        levels = self._levels_of(list_id)
        if depth not in levels:
            return ""
        # Lists of one scheme count on from each other, unless one says where it starts.
        counts = self._counts[self._scheme_of(list_id)]
        override = _by(self._lists[list_id], "lvlOverride", "ilvl").get(str(depth))
        if (list_id, depth) not in self._begun and (start := _value(override, "startOverride")):
            counts[depth] = int(start)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else levels[depth].start
        self._begun.add((list_id, depth))
        for other, level in levels.items():
            if other > depth:
                counts.pop(other, None)
            else:
                counts.setdefault(other, level.start)

        def count(mark: re.Match[str]) -> str:
            at = int(mark[1]) - 1
            if at not in counts or at not in levels or levels[at].style in ("bullet", "none"):
                return ""
            if levels[at].style == "decimalZero":
                return f"{counts[at]:02}"
            style = "" if levels[depth].figures_only else _WORD_STYLES.get(levels[at].style, "")
            return numeral(counts[at], style)

        return "" if levels[depth].style == "bullet" else re.sub(r"%(\d)", count, levels[depth].pattern)

    def _place(self, paragraph: Element) -> tuple[str, int]:
        """Its list and its depth there, which it may take from its style, or from that style's base."""
        chain, names = [paragraph], list[str]()
        name = _value(paragraph, "pPr/pStyle")
        while name in self._styles and name not in names:
            chain.append(self._styles[name])
            names.append(name)
            name = _value(self._styles[name], "basedOn")
        list_id = next(filter(None, (_value(link, "pPr/numPr/numId") for link in chain)), "")
        depth = next(filter(None, (_value(link, "pPr/numPr/ilvl") for link in chain)), "")
        if depth:
            return list_id, int(depth)
        by_style = {level.paragraph_style: at for at, level in self._levels_of(list_id).items()}
        return list_id, next((by_style[name] for name in names if name in by_style), 0)

    def _scheme_of(self, list_id: str) -> str:
        scheme = _value(self._lists.get(list_id), "abstractNumId")
        if linked := _value(self._schemes.get(scheme), "numStyleLink"):
            return _value(
                self._lists.get(_value(self._styles.get(linked), "pPr/numPr/numId")), "abstractNumId"
            )
        return scheme

    def _levels_of(self, list_id: str) -> dict[int, _Level]:
        if list_id in self._lists and list_id not in self._levels:
            elements = _by(self._schemes.get(self._scheme_of(list_id)), "lvl", "ilvl")
            for override in self._lists[list_id].iterfind("{*}lvlOverride"):
                elements |= _by(override, "lvl", "ilvl")
            self._levels[list_id] = {
                int(depth or 0): _Level(
                    pattern=_value(level, "lvlText"),
                    style=_value(level, "numFmt"),
                    start=int(_value(level, "start") or 0),
                    paragraph_style=_value(level, "pStyle"),
                    figures_only=level.find("{*}isLgl") is not None,
                )
                for depth, level in elements.items()
            }
        return self._levels.get(list_id, {})
