"""Records what the web answered in a SQLite file, and replays it."""

import json
import sqlite3
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from searcharena.core.errors import Fault, UsageError

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"SAwc")


class Cache:
    """Threads and processes may share a file. The first value for a key stays, so all of them see it."""

    def __init__(self, path: str, read_only: bool) -> None:
        self.path, self.read_only = Path(path).expanduser().resolve(), read_only
        self._lock = threading.Lock()  # SQLite makes waiting threads poll, and some of them starve
        if read_only and not self.path.is_file():
            raise UsageError(f"There is no cache {path} to replay. Record it with a run that isn't offline.")
        try:
            if not read_only:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._open() as db:
                if not read_only:
                    db.execute("BEGIN IMMEDIATE")
                    if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                        db.execute("CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB NOT NULL)")
                        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                        db.execute(f"PRAGMA user_version = {FORMAT}")
                [(owner,)], [(version,)] = (
                    db.execute("PRAGMA application_id"),
                    db.execute("PRAGMA user_version"),
                )
        except (Fault, OSError) as error:
            raise UsageError(str(error)) from None
        if owner != _APPLICATION_ID:
            raise UsageError(f"{path} is not a searcharena web cache. Name another file.")
        if version > FORMAT:
            raise UsageError(f"The cache {path} is of a newer format. Upgrade searcharena.")

    def get(self, key: Sequence[Any]) -> Any:
        """None if nothing is recorded."""
        with self._open() as db:
            row = db.execute("SELECT value FROM entries WHERE key = ?", [json.dumps(key)]).fetchone()
            return json.loads(zlib.decompress(row[0])) if row else None

    def put(self, key: Sequence[Any], value: Any) -> Any:
        """Returns what is recorded now, which is another episode's value if that came first."""
        packed = zlib.compress(json.dumps(value).encode())
        with self._open() as db:
            db.execute("INSERT OR IGNORE INTO entries VALUES (?, ?)", [json.dumps(key), packed])
        return self.get(key)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.as_uri()}?mode={'ro' if self.read_only else 'rwc'}"
        try:
            with self._lock, closing(sqlite3.connect(address, timeout=60, uri=True)) as db, db:
                yield db
        except (sqlite3.Error, zlib.error) as error:
            raise Fault(f"Can't use {self.path} as a web cache: {error}.") from None
