"""Which documents a person means by a file's name: bare or partial, with backslashes, in any case."""

import difflib
import re
import unicodedata
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote

from searcharena.corpus.store import Store
from searcharena.documents import mail, outlook
from searcharena.files.packed import OLE_MARK

_SUFFIX = re.compile(r"\.[^\W\d]\w{0,4}\Z")
_FILE_THEN_MORE = re.compile(r"\.[a-z]\w{1,3}[,\s]")
"""In what seems a folder's name, this shows a list of paths, such as "x/a.pdf, y/b.pdf"."""

Parts = tuple[str, ...]


def is_like_a_file(name: str) -> bool:
    return "://" not in name and ("\\" in name or bool(_SUFFIX.search(name)))


class Names:
    def __init__(self, store: Store, folder: Path | None) -> None:
        """`folder` is where the corpus was read from. A mail's file name is known only there."""
        self._store = store
        self._by_file: defaultdict[str, list[tuple[Parts, str | Path]]] = defaultdict(list)
        self._by_title: defaultdict[str, list[str]] = defaultdict(list)
        self._by_word: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for hit in store.first_chunks():
            self._add_path(hit.doc_id, hit.doc_id)
            self._by_title[folded(hit.title)].append(hit.doc_id)
            words = _words_of_file(hit.doc_id)
            for word in set(words.split()):
                self._by_word[word].append((words, hit.doc_id))
        if folder:
            for path in folder.rglob("*"):
                if path.suffix.lower() in mail.MAIL_SUFFIXES:
                    self._add_path(path.relative_to(folder).as_posix(), path)

    def whole(self, name: str) -> list[str]:
        """The documents whose path ends as `name` does, or else that have it as their title."""
        parts = _parts(name)
        if not parts or any(map(_FILE_THEN_MORE.search, parts[:-1])):
            return []
        depths: dict[str | Path, int] = {}
        for folders, document in self._by_file.get(parts[-1], ()):
            depth = min(len(folders), len(parts) - 1)
            if folders[len(folders) - depth :] == parts[len(parts) - 1 - depth : -1]:
                depths[document] = depth
        deepest = max(depths.values(), default=0)
        found = [document for document, depth in depths.items() if depth == deepest]
        ids = [i for item in found for i in (self._threads(item) if isinstance(item, Path) else [item])]
        return list(dict.fromkeys(ids)) or self._by_title.get(folded(name), [])

    def partial(self, name: str) -> list[str]:
        """The documents whose file name has the words of `name` in a row. Their kind must agree."""
        parts = _parts(name)
        if len(parts) != 1:
            return []
        stem = _SUFFIX.sub("", parts[0])
        words, suffix = _words(stem), parts[0][len(stem) :]
        if not re.search(r"[^\W\d]", words):  # a number is part of too many names
            return []
        rarest = min((self._by_word.get(word, []) for word in words.split()), key=len)
        found = [(own, i) for own, i in rarest if words in own and i.casefold().endswith(suffix)]
        return [i for own, i in found if own == words] or [i for _, i in found]

    def nearest(self, name: str) -> str | None:
        """The document that a mistyped name or a description may mean, by its id or else its title."""
        words = _words_of_file(name)
        alike = dict(entry for word in words.split()[:8] for entry in self._by_word.get(word, [])[:50])
        if close := difflib.get_close_matches(words[:200], alike, n=1, cutoff=0.5):
            return self._shown(alike[close[0]])
        wanted = {word for word in words.split() if len(word) > 3}
        shared = {doc_id: len(wanted.intersection(own.split())) for own, doc_id in alike.items()}
        best = max(shared, key=shared.__getitem__, default=None)
        return self._shown(best) if best and shared[best] >= min(2, max(len(wanted), 1)) else None

    def _shown(self, doc_id: str) -> str:
        """A mail thread's id is ours, so its subject says more."""
        title = next(self._store.chunks(doc_id)).title
        return (
            title if not is_like_a_file(doc_id) and self._by_title.get(folded(title)) == [doc_id] else doc_id
        )

    def _add_path(self, name: str, document: str | Path) -> None:
        if parts := _parts(name):
            for file in {parts[-1], _SUFFIX.sub("", parts[-1])}:
                self._by_file[file].append((parts[:-1], document))

    def _threads(self, path: Path) -> list[str]:
        """The documents that a mail became part of."""
        try:
            data = path.read_bytes()
            message = (outlook if data.startswith(OLE_MARK) else mail).read_message(data)
        except Exception:  # the index's account has named the damaged file
            return []
        subject = folded(message.subject)
        # A thread's title lacks the "Re:" of its replies.
        titles = [subject, *(subject[found.end() :] for found in re.finditer(r"[:：]\s*", subject))]
        threads = (self._store.document(i) for title in titles for i in self._by_title.get(title, ()))
        return [thread.id for thread in threads if thread and message.header in thread.text]


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _parts(name: str) -> Parts:
    path = unquote(name.partition("?")[0]) if "://" in name else name.strip("\"'“”")
    return tuple(
        part.strip() for part in re.split(r"[\\/]", folded(path)) if part.strip() not in ("", ".", "..")
    )


def _words(name: str) -> str:
    return " ".join(["", *re.findall(r"[^\W\d_]+|\d+", name), ""])


def _words_of_file(path: str) -> str:
    """The words of a file's name, without its folders and its suffix."""
    return _words(_SUFFIX.sub("", (_parts(path) or ("",))[-1]))
