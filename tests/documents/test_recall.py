"""The words of each public office file, as plain readers that share no code with ours find them."""

import html
import json
import re
import zipfile
from collections import Counter
from html.parser import HTMLParser

import olefile
import pytest

from searcharena import Corpus

PARTS = r"word/(document|comments|footnotes|header\d|footer\d)|ppt/(slides|notesSlides|charts)/\w+|content"


class Page(HTMLParser):
    """All text outside scripts, styles and `nav`. Of a Wikipedia page, that of the article."""

    def __init__(self, source):
        super().__init__()
        self.text, self.depth = "", 0
        self.feed(re.sub(r'(?s)\A.*?(?=<div id="mw-content-text")|<div class="printfooter".*', "", source))

    def handle_starttag(self, tag, attributes):
        self.depth += tag in ("script", "style", "nav", "head")
        self.text += " " * (tag not in ("a", "b", "i", "span", "abbr"))

    def handle_endtag(self, tag):
        self.depth -= tag in ("script", "style", "nav", "head")
        self.text += " " * (tag not in ("a", "b", "i", "span", "abbr"))

    def handle_data(self, data):
        self.text += "" if self.depth else data


def xml_text(xml):
    xml = re.sub(
        r"</(w:p|a:p|text:p|text:h)>|<(w:tab|w:br|a:br|text:s|text:tab)\b[^>]*>", "<w:t> </w:t>", xml
    )
    if "<office:body>" in xml:
        for struck in re.findall(r'style:name="(\w+)"[^>]*><[^>]*line-through-style="solid"', xml):
            xml = re.sub(f'style-name="{struck}">[^<]*', ">", xml)
        return html.unescape(re.sub("<[^>]*>", "", xml.partition("<office:body>")[2]))
    runs = re.findall(r"<(w:t|a:t|c:v)(?: [^>]*)?>([^<]*)", xml)
    return html.unescape("".join(text + " " * (tag == "c:v") for tag, text in runs))


def cells(archive):
    strings = re.findall(r"(?s)<si>(.*?)</si>", archive.read("xl/sharedStrings.xml").decode())
    for name in archive.namelist():
        sheet = archive.read(name).decode() if name.startswith("xl/worksheets/sheet") else ""
        for attributes, value in re.findall(r"<c ([^>]*)><v>([^<]*)", sheet):
            yield re.sub("<[^>]*>", "", strings[int(value)]) if 't="s"' in attributes else value


def content(path):
    if path.suffix == ".html":
        return Page(path.read_text(encoding="utf-8")).text
    if path.suffix == ".ipynb":
        found = json.loads(path.read_bytes())["cells"]
        printed = [output["text"] for cell in found for output in cell.get("outputs", ())]
        return " ".join("".join(lines) for lines in [*(cell["source"] for cell in found), *printed])
    if path.suffix == ".msg":  # its subject, sender, recipients and body
        with olefile.OleFileIO(path) as file:
            streams = (f"__substg1.0_{field}001F" for field in ("0037", "0C1F", "0E04", "1000"))
            return " ".join(file.openstream(name).read().decode("utf-16-le") for name in streams)
    with zipfile.ZipFile(path.with_suffix(".xlsx") if path.suffix == ".xls" else path) as archive:  # its twin
        if path.suffix.startswith(".xls"):
            return " ".join(cells(archive))
        if path.suffix == ".epub":
            return " ".join(Page(archive.read(n).decode()).text for n in archive.namelist() if "html" in n)
        parts = (name for name in archive.namelist() if re.fullmatch(rf"({PARTS})\.xml", name))
        return " ".join(xml_text(archive.read(name).decode()) for name in parts)


def words(text):
    return Counter(re.findall(r"\w+", text.lower()))


@pytest.mark.slow
def test_98_of_100_words_of_each_file_are_kept(data):
    corpus, shares = Corpus.open(data / "office"), {}
    for path in sorted((data / "office").iterdir()):
        document = corpus.document(path.name) or corpus.document(corpus.grep("^From: ")[0].doc_id)
        wanted = words(content(path))
        shares[path.name] = round((wanted & words(document.text)).total() / wanted.total(), 4)
    print(shares)
    assert len(shares) == 14 and min(shares.values()) >= 0.98, shares
