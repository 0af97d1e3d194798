"""How well `score` locates passages that pypdf extracted and LangChain cut. The page is the ground truth.

python benchmarks/locating.py path/to/pdfs
It needs tests/suites/pipelines/requirements.txt.
"""

import argparse
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from langchain_text_splitters import RecursiveCharacterTextSplitter
from pypdf import PdfReader

from searcharena import Corpus
from searcharena.retrieval.aligning import Letters
from searcharena.retrieval.locating import Located, Locator


def passages_of(files: Sequence[Path], size: int) -> Iterator[tuple[str, int, str]]:
    splitter = RecursiveCharacterTextSplitter(chunk_size=size, chunk_overlap=size // 5)
    for file in files:
        for number, page in enumerate(PdfReader(file).pages):
            yield from ((file.name, number, text) for text in splitter.split_text(page.extract_text()))


def corpus_of(files: Sequence[Path]) -> Corpus:
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            shutil.copy(file, folder)
        return Corpus.open(folder)


def measure(files: Sequence[Path], size: int) -> Counter[str]:
    corpus, counts = corpus_of(files), Counter[str]()
    documents = {document.id: document for document in corpus.documents()}
    locator = Locator(corpus)
    others = {
        file.name: Locator(corpus_of([other for other in files if other != file]))
        for file in files
        if len(files) > 1
    }

    def is_on_page(located: Located | None, name: str, page: int) -> bool:
        edges = [*(each.start for each in documents[name].pages), len(documents[name].text)]
        middle = (located.start + located.end) / 2 if located else -1
        return bool(located) and located.doc_id == name and edges[page] <= middle <= edges[page + 1]

    for name, page, text in passages_of(files, size):
        began = time.process_time()
        located = locator.anywhere(text)
        counts["CPU microseconds"] += round(1e6 * (time.process_time() - began))
        counts["passages"] += 1
        counts["word for word in our text"] += text in documents[name].text
        counts["on its page, by its text alone"] += is_on_page(located, name, page)
        counts["on its page, with its file named"] += is_on_page(locator.in_document(text, name), name, page)
        counts["not found"] += not located
        if located:
            own, found = (
                Letters(text).letters,
                Letters(documents[located.doc_id].text[slice(*located[1:])]).letters,
            )
            counts["elsewhere, with the same letters"] += own == found and not is_on_page(located, name, page)
            counts["with a span over 10% too long"] += len(found) > 1.1 * len(own)
            counts["with a span over 10% too short"] += len(found) < 0.9 * len(own)
        if others:
            counts["found in a corpus that lacks its file"] += bool(others[name].anywhere(text))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--chunk-size", type=int, default=1000)
    options = parser.parse_args()
    for name, count in measure(sorted(options.folder.glob("*.pdf")), options.chunk_size).items():
        print(f"{count:>10,}  {name}")


if __name__ == "__main__":
    main()
