"""OpenDocument text and slides. Their markup is renamed to HTML's, and read as a web page is."""

from searcharena.documents.file_text import FileText, paged
from searcharena.documents.open_lists import ListNumbers
from searcharena.documents.slides import HIDDEN_SLIDE
from searcharena.documents.webpages import visible_text
from searcharena.files.opendocument import Styles, has_ground
from searcharena.files.packed import Element, attribute, beside, local_name, open_zip, parse_xml
from searcharena.files.runs import Look, Run, count_void, void_notes

_AS_HTML = {
    **{"h": "p", "p": "p", "list-item": "li", "line-break": "br", "s": "tab", "frame": "div"},
    **{"table-row": "tr", "table-cell": "td", "table-header-rows": "thead", "title": "p", "desc": "p"},
    **{"creator": "p", "date": "p", "number": "p"},
}
_SPANS = {"number-rows-spanned": "rowspan", "number-columns-spanned": "colspan"}


def read_open_document(data: bytes) -> FileText:
    with open_zip(data) as archive:
        content = parse_xml(archive.read("content.xml"))
        shared = parse_xml(archive.read("styles.xml")) if "styles.xml" in archive.namelist() else content
        for link in list(content.iter("{*}object")):  # formulas and charts are documents of their own
            if (member := beside("", f"{attribute(link, 'href')}/content.xml")) in archive.NameToInfo:
                link.append(parse_xml(archive.read(member)))
                del archive.NameToInfo[member]  # once, however many links name it
        styles = Styles(archive)
    for style in content.iterfind("*/{*}style"):
        styles.add(style)
    body = content.find("{*}body")
    ListNumbers([shared, content]).write_into(body)
    has_backdrop = any(map(has_ground, shared.iter("{*}page-layout"))) or any(
        attribute(properties, "run-through") == "background"
        for root in (shared, content)
        for properties in root.iter("{*}graphic-properties")
    )
    reader = _Reader(styles, is_plain_paper=not has_backdrop)
    if slides := body.findall("{*}presentation/{*}page"):
        found = paged("slide", enumerate(map(reader.slide_text, slides), 1))
    else:
        margins = list(shared.iterfind(".//{*}master-page/*"))
        headers = [part for part in margins if local_name(part).startswith("header")]
        footers = [part for part in margins if local_name(part).startswith("footer")]
        texts = map(reader.text, [*headers, body, *footers])
        found = FileText("\n".join(dict.fromkeys(filter(None, texts))))
    return found.with_notes(*void_notes(reader.void_count))


class _Reader:
    def __init__(self, styles: Styles, is_plain_paper: bool) -> None:
        self._styles, self._is_plain_paper, self.void_count = styles, is_plain_paper, 0

    def slide_text(self, slide: Element) -> str:
        is_hidden, text = attribute(slide, "style-name") in self._styles.hidden, self.text(slide)
        return f"{HIDDEN_SLIDE}\n{text}" if is_hidden and text else text

    def text(self, root: Element) -> str:
        from lxml import etree

        unseen = ("{*}tracked-changes", "{*}binary-data", "{*}covered-table-cell")
        etree.strip_elements(root, *unseen, with_tail=False)
        runs: list[Run] = []
        self._apply_styles(root, Look(), runs)
        self.void_count += count_void(runs)
        _move_notes_to_the_end(root)
        for element in root.iter("{*}*"):
            element.tag = _AS_HTML.get(local_name(element), element.tag)
            if element.tag == "td":
                element.attrib.update({html: attribute(element, name) for name, html in _SPANS.items()})
        return visible_text(root)

    def _apply_styles(self, element: Element, around: Look, runs: list[Run], is_white: bool = False) -> None:
        """Takes out struck, hidden and white text, and makes raised text <sup>. `runs` collects it all."""
        style = attribute(element, "style-name")
        look, is_white = self._styles.look(style, around), self._styles.is_white(style, is_white)
        if _is_hidden(element):
            runs.append(Run("".join(element.itertext()), Look(is_void=True)))
            element.text, element[:] = None, []
            return
        is_blank = is_white and "".join(element.itertext()).strip() and self._is_on_paper(element)
        own = Look(is_void=True) if is_blank else look
        runs.append(Run(element.text or "", own))
        for child in element:
            self._apply_styles(child, look, runs, is_white)
            runs.append(Run(child.tail or "", own))
            if own.is_void:
                child.tail = None
        if own.is_void:
            element.text = None
        elif look.is_raised and not around.is_raised and local_name(element) == "span":
            element.tag = "sup"

    def _is_on_paper(self, element: Element) -> bool:
        """A slide or a shape may lie on anything."""
        return self._is_plain_paper and not any(
            ":drawing:" in around.tag or self._styles.has_ground(attribute(around, "style-name"))
            for around in (element, *element.iterancestors())
        )


def _is_hidden(element: Element) -> bool:
    """A section, a shape or a field that is hidden, or a paragraph that a field hides."""
    if attribute(element, "display") == "none" or attribute(element, "is-hidden") == "true":
        return True
    fields = element.iterfind("{*}hidden-paragraph") if local_name(element) == "p" else ()
    return any(attribute(field, "is-hidden") == "true" for field in fields)


def _move_notes_to_the_end(root: Element) -> None:
    """The text of a footnote or a comment would cut its sentence in two."""
    for note in list(root.iter("{*}note")):
        mark, text = note.findtext("{*}note-citation", ""), note.find("{*}note-body")
        note.clear(keep_tail=True)
        note.text = f"[{mark}]"
        if text is not None and len(text):
            text[0].text = f"[{mark}] {text[0].text or ''}"
            root.append(text)
    root.extend(_without_tail(comment) for comment in list(root.iter("{*}annotation")))


def _without_tail(element: Element) -> Element:
    """Leaves the text that follows `element` where it is, so that the element can be moved."""
    rest = element.makeelement("span")
    rest.text, element.tail = element.tail, None
    element.addnext(rest)
    return element
