"""Rows of JSON, JSON Lines, CSV and Parquet files and of hub data sets, each knowing where it came from."""

import csv
import gzip
import io
import itertools
import json
import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from searcharena.errors import UsageError

ROW_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")

_DECODE = json.JSONDecoder(strict=False).raw_decode
_GAP = re.compile(r"[\s,]*")
_LINES_ABOVE_HEADER = 20


class Row(NamedTuple):
    data: dict[str, Any]
    where: str

    def get(self, *names: str) -> Any:
        """The value under the first of `names` that has one, in any letter case."""
        for name in names:
            if (value := self.data.get(name)) not in (None, ""):
                return value
        loose = {_loose(key): value for key, value in self.data.items() if value not in (None, "")}
        return next((loose[key] for key in map(_loose, names) if key in loose), None)

    def has(self, *names: str) -> bool:
        return not {_loose(key) for key in self.data}.isdisjoint(map(_loose, names))

    def error(self, problem: str) -> UsageError:
        return UsageError(f"{self.where}: {problem}")

    def under(self, key: str) -> list["Row"]:
        """The rows that this one wraps in a list under `key`, or else itself."""
        inner = self.get(key)
        if not isinstance(inner, list):
            return [self]
        return [_row(item, f"{self.where}, {key}[{n}]") for n, item in enumerate(inner)]


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_rows(path: Path, columns: Collection[str] = ()) -> Iterator[Row]:
    """The rows of a file. A CSV file's header is its first line that has one of `columns`."""
    suffix = suffix_of(path)
    if suffix not in ROW_SUFFIXES:
        raise UsageError(f"{path}: can't read rows from this kind of file. Use {', '.join(ROW_SUFFIXES)}.")
    try:
        if suffix == ".parquet":
            yield from _parquet(path)
            return
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as raw:
            text = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]), newline="")
            if suffix in (".csv", ".tsv"):
                yield from _csv(text, path, columns)
            elif (first := text.readline()).strip() in ("[", "{") or suffix == ".json":
                yield from _json(first + text.read(), path, 1)
            else:
                for number, line in enumerate(itertools.chain([first], text), 1):
                    yield from _json(line.rstrip(), path, number)
    except UnicodeError as error:
        raise UsageError(
            f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8). {error}"
        ) from None
    except (OSError, EOFError) as error:
        raise UsageError(f"Can't read {path}: {error}") from None


def is_hub(source: str) -> bool:
    """Whether `source` is for the datasets library: a hub id, or a local folder in the hub's layout."""
    path = Path(source).expanduser()
    if path.is_dir():
        card = path / "README.md"
        has_card = card.is_file() and re.search(rb"(?m)^(configs|dataset_info):", card.read_bytes())
        return bool(has_card) or any(path.glob("data/*-of-*.parquet"))
    if path.exists():
        return False
    looks_local = suffix_of(path) in ROW_SUFFIXES or path.parent.exists()
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", source) and not looks_local:
        return True
    raise UsageError(f"There is no file or folder {source!r}. (A hub id looks like owner/name.)")


def load_hub(source: str, split: str, config: str | None = None) -> Any:
    """One split of a data set, memory-mapped by the datasets library."""
    import datasets

    try:
        return datasets.load_dataset(str(Path(source).expanduser()), config, split=split)
    except Exception as error:  # datasets raises many unrelated types
        raise UsageError(f"Can't load split {split!r} of the data set {source!r}: {error}") from None


def rows_in_memory(items: Any, name: str) -> list[Row]:
    """A program's own rows. `name` is the argument that they were given as."""
    if not (isinstance(items, list) and all(isinstance(item, Mapping) for item in items)):
        raise UsageError(
            f"{name} must be a path, or a list of dicts. Of a data frame, pass to_dict('records')."
        )
    return [Row(dict(item), f"{name}, row {n}") for n, item in enumerate(items, 1)]


def hub_rows(dataset: Any, source: str) -> Iterator[Row]:
    return (Row(data, f"{source}, row {n}") for n, data in enumerate(dataset, 1))


@lru_cache(4096)
def _loose(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def _row(value: Any, where: str) -> Row:
    if not isinstance(value, dict):
        raise UsageError(f"{where}: expected a JSON object, found {json.dumps(value)[:40]}")
    return Row(value, where)


def _json(text: str, path: Path, line: int) -> Iterator[Row]:
    """One object, several in a row, or an array of them. Decoding one at a time keeps line numbers."""
    first_line, body = line, text.strip()
    at, stop = (text.index("[") + 1, text.rindex("]")) if body[:1] + body[-1:] == "[]" else (0, len(text))
    counted = 0
    while (at := _GAP.match(text, at).end()) < stop:  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, at = _DECODE(text, at)
        except json.JSONDecodeError as error:
            where = f"{path}, line {first_line + error.lineno - 1}"
            raise UsageError(f"{where}: not valid JSON ({error.msg}, column {error.colno})") from None
        yield _row(value, f"{path}, line {line}")


def _csv(text: IO[str], path: Path, columns: Collection[str]) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)
    top, wanted = list(itertools.islice(text, _LINES_ABOVE_HEADER)), set(map(_loose, columns))
    headers = [
        (known, -number, separator)
        for number, line in enumerate(top)
        for separator in "|\t;,"
        if (known := len(wanted.intersection(map(_loose, next(csv.reader([line], delimiter=separator))))))
    ]
    if not headers:
        raise UsageError(f"{path}: found no header line with one of the columns {', '.join(columns)}.")
    _, back, separator = max(headers, key=lambda header: header[:2])
    lines = itertools.chain(top[-back:], text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1 - back
    try:
        header = [name.strip() for name in next(reader)]
        named = [_loose(name) for name in header if name]
        if twice := next((name for name in named if name in wanted and named.count(name) > 1), None):
            raise csv.Error(f"the column {twice!r} appears twice")
        line = reader.line_num + 1 - back
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells[len(header) :]):
                raise csv.Error(f"more cells than columns; put quotes round text that has {separator!r}")
            if any(cells) and cells != header:
                yield Row(dict(itertools.zip_longest(header, cells, fillvalue="")), f"{path}, line {line}")
            line = reader.line_num + 1 - back
    except csv.Error as error:
        raise UsageError(f"{path}, line {line}: {error}") from None


def _parquet(path: Path) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        batches = pq.ParquetFile(path).iter_batches(batch_size=1024)
        rows = itertools.chain.from_iterable(batch.to_pylist() for batch in batches)
        yield from (Row(data, f"{path}, row {n}") for n, data in enumerate(rows, 1))
    except pa.ArrowInvalid as error:
        raise UsageError(f"{path} is not a readable Parquet file: {error}") from None
