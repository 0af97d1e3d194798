"""The numbers of an OpenDocument file's lists and headings, which the viewer counts."""

from collections.abc import Iterable

from searcharena.documents.numbering import numeral
from searcharena.files.packed import Element, attribute, local_name

Levels = dict[int, Element]
"""A list's style for each depth, from 1. Bullets have none."""
Counts = dict[int, int]


class ListNumbers:
    def __init__(self, roots: Iterable[Element]) -> None:
        self._styles: dict[str, Levels] = {}
        self._headings: Levels = {}
        for style in (style for root in roots for style in root.iter("{*}list-style", "{*}outline-style")):
            levels = {int(attribute(lv, "level") or 1): lv for lv in style if attribute(lv, "num-format")}
            self._styles[attribute(style, "name")] = levels
            if local_name(style) == "outline-style":
                self._headings = levels
        self._earlier: dict[str, Counts] = {}
        """By a list's id and by its style, for a later list that goes on from it."""

    def write_into(self, body: Element) -> None:
        heading_counts: Counts = {}
        for element in list(body.iter("{*}list", "{*}h")):
            if next(element.iterancestors("{*}list"), None) is not None:
                continue
            if local_name(element) == "list":
                self._number_list(element)
            elif attribute(element, "is-list-header") != "true":
                depth = int(attribute(element, "outline-level") or 1)
                _write_label(
                    element, self._headings, heading_counts, depth, attribute(element, "start-value")
                )

    def _number_list(self, items: Element) -> None:
        style = attribute(items, "style-name")
        goes_on = style if attribute(items, "continue-numbering") == "true" else None
        counts = self._earlier.get(attribute(items, "continue-list") or goes_on or "", {})
        self._earlier.update((key, counts) for key in (attribute(items, "id"), style) if key)
        for item in items.iter("{*}list-item"):
            if len(item) and local_name(item[0]) in ("p", "h"):
                depth = sum(1 for _ in item.iterancestors("{*}list"))
                _write_label(
                    item[0], self._styles.get(style, {}), counts, depth, attribute(item, "start-value")
                )


def _write_label(paragraph: Element, levels: Levels, counts: Counts, depth: int, start: str) -> None:
    for deeper in [at for at in counts if at > depth]:
        del counts[deeper]
    if depth not in levels:
        return
    level = levels[depth]
    counts[depth] = int(start) if start else counts[depth] + 1 if depth in counts else _first(level)
    shown = [
        at for at in sorted(levels) if depth - int(attribute(level, "display-levels") or 1) < at <= depth
    ]
    numbers = (
        numeral(counts.setdefault(at, _first(levels[at])), attribute(levels[at], "num-format"))
        for at in shown
    )
    label = attribute(level, "num-prefix") + ".".join(numbers) + attribute(level, "num-suffix")
    if paragraph.getparent().find("{*}number") is None and paragraph.find("{*}number") is None:
        paragraph.text = f"{label} {paragraph.text or ''}"


def _first(level: Element) -> int:
    return int(attribute(level, "start-value") or 1)
