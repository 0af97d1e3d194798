"""EPUB books: web pages in a zip file, with a list that gives their order."""

from urllib.parse import unquote

from searcharena.documents.file_text import FileText
from searcharena.documents.markup import line_of, parse_html
from searcharena.documents.web_styles import Stylesheet, apply_styles
from searcharena.documents.webpages import visible_text
from searcharena.files.decoding import decode
from searcharena.files.packed import beside, open_zip, parse_xml
from searcharena.files.runs import void_notes


def read_book(data: bytes) -> FileText:
    with open_zip(data) as archive:
        listing = parse_xml(archive.read("META-INF/container.xml")).find(".//{*}rootfile").get("full-path")
        package = parse_xml(archive.read(listing))
        files = {
            item.get("id"): unquote(item.get("href")) for item in package.iterfind("{*}manifest/{*}item")
        }
        order = dict.fromkeys(item.get("idref") for item in package.iterfind("{*}spine/{*}itemref"))
        chapters = [beside(listing, files[item]) for item in order]
        if "META-INF/encryption.xml" in archive.NameToInfo:  # a book that is free to read may lock its fonts
            locked = parse_xml(archive.read("META-INF/encryption.xml")).iter("{*}CipherReference")
            if any(unquote(item.get("URI", "")) in chapters for item in locked):
                raise ValueError("it is encrypted, by its publisher's copy protection")
        facts = [
            line_of(item)
            for tag in ("creator", "publisher", "identifier", "description")
            for item in package.iter("{*}" + tag)
        ]
        roots = [parse_html(decode(archive.read(name))) for name in chapters]
        sheets = [decode(archive.read(name)) for name in archive.namelist() if name.endswith(".css")]
    stylesheet = Stylesheet("\n".join(sheets))
    void_count = sum(apply_styles(root, stylesheet) for root in roots)
    texts = map(visible_text, roots)
    title = package.findtext("{*}metadata//{*}title", "")
    return FileText("\n\n".join(filter(None, [*facts, *texts])), title, notes=void_notes(void_count))
