"""OpenDocument text and slides, EPUB books and notebooks: all of them markup that other readers know."""

import json
import re
from typing import Any
from urllib.parse import unquote

from searcharena.documents.file_text import FileText, paged
from searcharena.documents.markup import Element, line_of, parse_html
from searcharena.documents.numbering import attribute
from searcharena.documents.packed import beside, open_zip, parse_xml
from searcharena.documents.webpages import visible_text
from searcharena.files.decoding import decode

_AS_HTML = {
    **{"h": "p", "p": "p", "list-item": "li", "line-break": "br", "s": "tab", "frame": "div"},
    **{"table-row": "tr", "table-cell": "td", "covered-table-cell": "td", "title": "p", "desc": "p"},
    **{"creator": "p", "date": "p", "number": "p"},
}
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def read_open_document(data: bytes) -> FileText:
    with open_zip(data) as archive:
        content = parse_xml(archive.read("content.xml"))
        styles = parse_xml(archive.read("styles.xml")) if "styles.xml" in archive.namelist() else content
        for link in list(content.iter("{*}object")):  # formulas and charts are documents of their own
            if (member := beside("", f"{attribute(link, 'href')}/content.xml")) in archive.NameToInfo:
                link.append(parse_xml(archive.read(member)))
                del archive.NameToInfo[member]  # once, however many links name it
    raised = {
        attribute(style.getparent(), "name")
        for root in (styles, content)
        for style in root.iter("{*}text-properties")
        if re.match("super|[1-9]", attribute(style, "text-position"))
    }
    body = content.find("{*}body")
    if slides := body.findall("{*}presentation/{*}page"):
        return paged((f"slide {n}", _open_document_text(slide, raised)) for n, slide in enumerate(slides, 1))
    headers, footers = (
        [
            part
            for part in styles.iterfind(".//{*}master-page/*")
            if part.tag.rpartition("}")[2].startswith(kind)
        ]
        for kind in ("header", "footer")
    )
    texts = (_open_document_text(part, raised) for part in [*headers, body, *footers])
    return FileText("\n".join(dict.fromkeys(filter(None, texts))))


def _open_document_text(root: Element, raised_styles: set[str]) -> str:
    from lxml import etree

    etree.strip_elements(root, "{*}tracked-changes", "{*}binary-data", with_tail=False)
    for note in list(root.iter("{*}note")):  # its text would cut its sentence in two
        mark, text = note.findtext("{*}note-citation", ""), note.find("{*}note-body")
        note.clear(keep_tail=True)
        note.text = f"[{mark}]"
        if text is not None and len(text):
            text[0].text = f"[{mark}] {text[0].text or ''}"
            root.append(text)
    root.extend(_without_tail(comment) for comment in list(root.iter("{*}annotation")))
    for element in root.iter("{*}*"):
        name = element.tag.rpartition("}")[2]
        is_raised = name == "span" and attribute(element, "style-name") in raised_styles
        element.tag = "sup" if is_raised else _AS_HTML.get(name, element.tag)
    return visible_text(root)


def _without_tail(element: Element) -> Element:
    """Leaves the text that follows `element` where it is, so that the element can be moved."""
    rest = element.makeelement("span")
    rest.text, element.tail = element.tail, None
    element.addnext(rest)
    return element


def read_epub(data: bytes) -> FileText:
    with open_zip(data) as archive:
        listing = parse_xml(archive.read("META-INF/container.xml")).find(".//{*}rootfile").get("full-path")
        package = parse_xml(archive.read(listing))
        files = {
            item.get("id"): unquote(item.get("href")) for item in package.iterfind("{*}manifest/{*}item")
        }
        order = dict.fromkeys(item.get("idref") for item in package.iterfind("{*}spine/{*}itemref"))
        chapters = [beside(listing, files[item]) for item in order]
        if (
            "META-INF/encryption.xml" in archive.namelist()
        ):  # books that are free to read may lock their fonts
            locked = parse_xml(archive.read("META-INF/encryption.xml")).iter("{*}CipherReference")
            if any(unquote(item.get("URI", "")) in chapters for item in locked):
                raise ValueError("it is encrypted, by its publisher's copy protection")
        facts = [
            line_of(item)
            for tag in ("creator", "publisher", "identifier", "description")
            for item in package.iter("{*}" + tag)
        ]
        texts = [visible_text(parse_html(decode(archive.read(name)))) for name in chapters]
    title = package.findtext("{*}metadata//{*}title", "")
    return FileText("\n\n".join(filter(None, [*facts, *texts])), title)


def notebook_text(source: str) -> str:
    """Each cell, and what it printed."""
    notebook = json.loads(source)
    if not isinstance(notebook, dict) or "cells" not in notebook:
        raise ValueError("it is not a notebook of format 4. Open it in Jupyter, and save it")
    texts = []
    for cell in notebook["cells"]:
        texts.append(re.sub(r"data:image/[\w+.-]+;base64,[\w+/=]+", "", "".join(cell.get("source", ""))))
        texts += map(_output_text, cell.get("outputs", ()))
    return "\n\n".join(filter(None, map(str.strip, texts)))


def _output_text(output: dict[str, Any]) -> str:
    if output.get("output_type") == "error":
        return f"{output.get('ename')}: {output.get('evalue')}"
    shown = output.get("data", {})
    if "text/html" in shown and (text := visible_text(parse_html("".join(shown["text/html"])))):
        return text
    return _COLOURS.sub(
        "", "".join(output.get("text") or shown.get("text/markdown") or shown.get("text/plain", ""))
    )
