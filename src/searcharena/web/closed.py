"""A corpus as a closed web: searches and fetches never leave it."""

import re
from urllib.parse import quote, unquote

from searcharena.documents.document import Hit
from searcharena.retrieval.corpus import Corpus
from searcharena.retrieval.lexical.snippets import best_sentence, query_stems
from searcharena.web.client import Failed, status_line
from searcharena.web.results import Download, Result

HOME = "https://corpus.example/"
"""Where the documents live that have no web address of their own."""
SNIPPET_CHARS = 300


class ClosedWeb:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    def search(self, query: str, count: int, region: str) -> list[Result]:
        """One result for each document, with a snippet of its best chunk."""
        best: dict[str, Hit] = {}
        for hit in self.corpus.search(query, count * 5):
            best.setdefault(hit.doc_id, hit)
        hits, stems = list(best.values())[:count], query_stems(query)
        owners = self.corpus.find("url", {hit.url for hit in hits if re.match("https?://", hit.url)})
        results = []
        for hit in hits:
            # Of several documents with one address, only the first could be fetched by it.
            href = hit.url if owners.get(hit.url, [])[:1] == [hit.doc_id] else address(hit.doc_id)
            results.append(Result(hit.title or hit.doc_id, href, _snippet(hit, stems)))
        return results

    def download(self, url: str) -> Download:
        bare = url.partition("#")[0]
        spellings = [url, bare, bare.rstrip("/"), f"{bare}/"]
        owners = self.corpus.find("url", spellings)
        ids = [owners[spelling][0] for spelling in spellings if spelling in owners]
        if bare.startswith(HOME):
            ids.append(unquote(bare.removeprefix(HOME)))
        if not ids or not (document := self.corpus.document(ids[0])):
            raise Failed(status_line(404))
        return Download(document.text)


def address(doc_id: str) -> str:
    """An address at which any document can be fetched."""
    return HOME + quote(doc_id)


def _snippet(hit: Hit, stems: list[str]) -> str:
    """From the sentence that has the most of the query's words, to a word's end."""
    text, (start, _) = hit.text, best_sentence(hit, stems)
    if len(text) <= (end := start + SNIPPET_CHARS):
        return text[start:]
    space = text.rfind(" ", start, end + 1)
    return text[start : space if space > start else end]
