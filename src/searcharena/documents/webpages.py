"""Saved web pages: all that a browser would show, less the menus."""

import re

from searcharena.documents import filings
from searcharena.documents.file_text import FileText
from searcharena.documents.formulas import linear
from searcharena.documents.markup import line_of, mark_raised, parse_html, text_of
from searcharena.documents.numbering import numeral
from searcharena.documents.web_styles import apply_styles
from searcharena.files.packed import Element
from searcharena.files.runs import void_notes

_MENUS = (
    "//nav | //*[@id='toc' or @id='p-lang-btn' or @class='mw-editsection'] | "
    "//*[@role='navigation' or @role='search'][not(ancestor::main or ancestor::*[@role='main'])]"
)
_MENU_LABEL_CHARS = 200


def read_page(html: str) -> FileText:
    root = parse_html(html)
    notes = void_notes(apply_styles(root))
    mark_raised(root)
    whole = text_of(root)
    if filings.is_filing(root, whole):
        return FileText(filings.without_page_breaks(whole), filings.title_of(whole, root), notes=notes)
    title = " ".join((root.findtext(".//title") or "").split()) or line_of(root.find(".//h1"))
    urls = root.xpath("//link[@rel='canonical']/@href | //meta[@property='og:url']/@content")
    for menu in root.xpath(_MENUS):
        if _is_only_links(menu):
            menu.drop_tree()
    return FileText(visible_text(root) or whole, title, str(urls[0]) if urls else "", notes=notes)


def html_text(html: str) -> str:
    """The text of a page or of a piece of one."""
    return read_page(html).text


def visible_text(root: Element) -> str:
    """`text_of`, with what a browser adds: list numbers, raised text, formulas, and what forms hold."""
    for formula in root.xpath("//*[contains(@class, 'mwe-math-element')][.//math/@alttext]"):
        tex = formula.find(".//math").get("alttext")
        formula.clear(keep_tail=True)
        formula.text = re.sub(r"(?s)\A\{\\\w+style\s*(.*)\}\Z", r"\1", tex)
    for formula in list(root.iter("{*}math")):
        text = linear(formula)
        formula.clear(keep_tail=True)
        formula.text = text
    for mark in root.xpath("//a[@role='doc-noteref' or @*[name()='epub:type']='noteref'][not(*)]"):
        mark.text = f"[{(mark.text or '').strip('[]')}]"
    for image in root.xpath("//img[normalize-space(@alt)]"):
        image.text = f" [{image.get('alt')}] "
    for field in root.xpath("//input[@value][not(@type='hidden' or @type='password')]"):
        field.text = f" {field.get('value')} "
    mark_raised(root)
    for items in root.iter("ol"):
        _number(items)
    return text_of(root).replace("\xad", "").replace("\u2011", "-")


def _is_only_links(menu: Element) -> bool:
    """A menu whose end tag is missing holds the rest of the page, and so it must stay."""
    prose = menu.xpath(".//text()[not(ancestor::a or ancestor::script or ancestor::style)]")
    has_blocks = menu.xpath("boolean(.//*[self::p or self::td or self::h1][normalize-space()][not(.//a)])")
    return not has_blocks and len("".join("".join(prose).split())) <= _MENU_LABEL_CHARS


def _number(items: Element) -> None:
    step = -1 if "reversed" in items.attrib else 1
    number = _integer(items.get("start"), 1 if step == 1 else len(items.findall("li")))
    for item in items.findall("li"):
        number = _integer(item.get("value"), number)
        first = item
        while not (first.text or "").strip() and len(first) and first[0].tag in ("p", "div"):
            first = first[0]
        first.text = f"{numeral(number, items.get('type', ''))}. {first.text or ''}"
        number += step


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"\s*-?[0-9]{1,9}\s*", text) else default
