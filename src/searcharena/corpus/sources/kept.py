"""What each file of a folder gave, kept in the index so that an update reads only the files that changed."""

import hashlib
import json
import zipfile
import zlib
from contextlib import suppress
from datetime import datetime
from typing import Any

from searcharena.documents.document import Document, IndexBuild, Omission, Page
from searcharena.documents.mail import Message

Item = Document | Message | Omission

_FILE = "readings.zip"


class KeptFiles:
    def __init__(self, build: IndexBuild) -> None:
        self._old = self._new = None
        if build.earlier:
            with suppress(OSError, zipfile.BadZipFile):
                self._old = zipfile.ZipFile(build.earlier / _FILE)
        if build.folder:
            self._new = zipfile.ZipFile(build.folder / _FILE, "w")

    def earlier(self, key: str) -> list[Item] | None:
        """What the earlier index has under `key`. The new one then has it too."""
        if not self._old:
            return None
        try:
            packed = self._old.read(_member(key))
        except (KeyError, zipfile.BadZipFile):
            return None
        self._write(key, packed)
        return [_item(*stored) for stored in json.loads(zlib.decompress(packed))]

    def keep(self, key: str, items: list[Item]) -> None:
        # Members are packed here, so that they pass from one index to the next without being packed again.
        self._write(key, zlib.compress(json.dumps(list(map(_stored, items))).encode(), 1))

    def close(self) -> None:
        for archive in filter(None, (self._old, self._new)):
            archive.close()

    def _write(self, key: str, packed: bytes) -> None:
        if self._new:
            self._new.writestr(zipfile.ZipInfo(_member(key)), packed)


def _member(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:24]


def _stored(item: Item) -> tuple[str, dict[str, Any]]:
    fields = item._asdict()
    if isinstance(item, Message):
        fields |= {"sent": item.sent and item.sent.isoformat(), "people": sorted(item.people)}
    elif isinstance(item, Document):
        del fields["origin"]
    return type(item).__name__, fields


def _item(kind: str, fields: dict[str, Any]) -> Item:
    if kind == "Omission":
        return Omission(**fields)
    if kind == "Document":
        return Document(**fields)._replace(pages=tuple(Page(*page) for page in fields["pages"]))
    return Message(**fields)._replace(
        parents=tuple(fields["parents"]),
        sent=datetime.fromisoformat(fields["sent"]) if fields["sent"] else None,
        people=frozenset(fields["people"]),
        notes=tuple(fields["notes"]),
    )
