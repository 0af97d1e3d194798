"""Rows of JSON, CSV, Excel and Parquet files and of hub data sets, each knowing where it came from."""

import csv
import itertools
import json
import logging
import math
import re
import tarfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from searcharena.core.errors import UsageError
from searcharena.files.decoding import Note, open_text
from searcharena.files.delimited import CsvFile
from searcharena.files.packed import unpacked
from searcharena.files.sheets import (
    CSV_SUFFIXES,
    EXCEL_SUFFIXES,
    Line,
    NoHeader,
    column_key,
    count_known,
    find_header,
)
from searcharena.files.workbooks import Sheet, read_workbook

OnBadRow = Callable[[str, str], object]
"""Takes where a row that can't be read is, and what is wrong with it."""

ROW_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")

_DECODE = json.JSONDecoder(strict=False).raw_decode
_GAP = re.compile(r"[\s,]*")

log = logging.getLogger(__name__)


class Row(NamedTuple):
    data: dict[str, Any]
    where: str
    is_typed: bool = True
    """False for a row of a sheet, where a list has to be written as text."""
    used: set[str] | None = None
    """If given, it collects the columns whose values `get` has returned."""

    def column(self, *names: str) -> str | None:
        """The first of `names` that has a value, as this row spells it."""
        for name in names:
            if self.data.get(name) not in (None, ""):
                return name
        spellings = _spellings(tuple(self.data))
        for name in names:
            for key in spellings.get(column_key(name), ()):
                if self.data[key] not in (None, ""):
                    return key
        return None

    def get(self, *names: str) -> Any:
        """The value under the first of `names` that has one, in any letter case."""
        if (key := self.column(*names)) is None:
            return None
        if self.used is not None:
            self.used.add(key)
        return self.data[key]

    def has(self, *names: str) -> bool:
        return not _spellings(tuple(self.data)).keys().isdisjoint(map(column_key, names))

    def error(self, problem: str) -> UsageError:
        return UsageError(f"{self.where}: {problem}")

    def under(self, key: str) -> list["Row"]:
        """The rows that this one wraps in a list under `key`, or else itself."""
        inner = self.get(key)
        if not isinstance(inner, list):
            return [self]
        items = (_objects(item, f"{self.where}, {key}[{n}]", _refuse) for n, item in enumerate(inner))
        return list(itertools.chain.from_iterable(items))


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_rows(
    path: Path,
    columns: Collection[str] = (),
    encoding: str | None = None,
    note: Note | None = None,
    on_bad_row: OnBadRow | None = None,
) -> Iterator[Row]:
    """The rows of a file. A sheet's header is the line near its top that has most of `columns`.

    What the user should know of the file, such as a guessed encoding, goes to `note` or else to the log.
    A row that can't be read goes to `on_bad_row`, or else raises UsageError.
    """
    note, on_bad_row, suffix = note or _warning_about(path), on_bad_row or _refuse, suffix_of(path)
    if suffix not in (kinds := (*ROW_SUFFIXES, *EXCEL_SUFFIXES)):
        raise UsageError(f"{path}: can't read rows from this kind of file. Use {', '.join(kinds)}.")
    if suffix in (".parquet", *EXCEL_SUFFIXES):
        try:
            yield from _parquet(path) if suffix == ".parquet" else _workbook(path, columns, note)
        except OSError as error:
            raise UsageError(f"Can't read {path}: {error}") from None
        return
    with open_text_file(path, encoding, note) as text:
        if suffix in CSV_SUFFIXES:
            yield from _csv(CsvFile(text, columns), path, columns, on_bad_row)
        elif (first := text.readline()).strip() in ("[", "{") or suffix == ".json":
            yield from _json(first + text.read(), path, 1, on_bad_row, _refuse)
        else:
            for number, line in enumerate(itertools.chain([first], text), 1):
                yield from _json(line.rstrip(), path, number, on_bad_row, on_bad_row)


def sheet_rows(sheet: Sheet, path: Path, columns: Collection[str]) -> Iterator[Row]:
    """The rows under the header of a workbook's sheet."""
    lines = itertools.islice(sheet.lines(), find_header(sheet.top(), columns), None)
    return _under_header(lines, f"{path}, sheet {sheet.name}, row", columns, _refuse)


def numbered_lines(
    path: Path, encoding: str | None = None, note: Note | None = None
) -> Iterator[tuple[str, str]]:
    """The lines of a file that has no header, less the empty ones, each with where it is."""
    with open_text_file(path, encoding, note or _warning_about(path)) as text:
        yield from ((line.strip(), f"{path}, line {n}") for n, line in enumerate(text, 1) if line.strip())


@contextmanager
def open_text_file(path: Path, encoding: str | None, note: Note | None) -> Iterator[IO[str]]:
    """The text of a file, which may be gzipped, or the one member of a tar archive."""
    try:
        with unpacked(path) as raw:
            yield open_text(raw, encoding, note)
    except UnicodeDecodeError as error:
        problem = f"it is not {error.encoding} text all through. Save it as UTF-8, or set encoding"
        raise UsageError(f"{path}: {problem}.") from None
    except (OSError, EOFError, tarfile.TarError) as error:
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
    # A folder named like the owner proves nothing, but a file's suffix does.
    is_file_name = bool(re.fullmatch(r"\.[a-z]{2,4}", suffix_of(path)))
    looks_local = suffix_of(path) in ROW_SUFFIXES or (path.parent.exists() and is_file_name)
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", source) and not looks_local:
        return True
    raise UsageError(f"There is no file or folder {source!r}. (A hub id looks like owner/name.)")


def load_hub(
    source: str, split: str, config: str | None = None, split_argument: str = "", config_argument: str = ""
) -> Any:
    """One split of a data set, memory-mapped by the datasets library. An error names the argument to set."""
    import datasets

    try:
        return datasets.load_dataset(str(Path(source).expanduser()), config, split=split)
    except Exception as error:  # datasets raises many unrelated types
        problem = f"Can't load split {split!r} of the data set {source!r}: {error}"
        path = Path(source).expanduser()
        choices = re.search(r"\[.*?\]", str(error))
        if choices and split_argument and str(error).startswith("Unknown split"):
            problem = f"{source} has no split {split!r}. Set {split_argument} to one of {choices[0]}."
        elif choices and config_argument and re.match("Config name is missing|BuilderConfig", str(error)):
            problem = f"{source} holds several data sets. Set {config_argument} to one of {choices[0]}."
        elif path.parent.exists() and not path.exists():
            problem = f"There is no file or folder {source!r}, so it was taken for a hub id. {problem}"
        raise UsageError(problem) from None


def rows_in_memory(items: Any, name: str) -> list[Row]:
    """A program's own rows. `name` is the argument that they were given as."""
    if not (isinstance(items, list) and all(isinstance(item, Mapping) for item in items)):
        raise UsageError(
            f"{name} must be a path, or a list of dicts. Of a data frame, pass to_dict('records')."
        )
    return [Row(as_in_json(item), f"{name}, row {n}") for n, item in enumerate(items, 1)]


def as_in_json(value: Any) -> Any:
    """A data frame's row has NumPy's arrays for lists, and NaN for an empty cell."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: as_in_json(item) for key, item in value.items()}
    if isinstance(value, list) and value and not isinstance(value[0], float):  # a vector is left unread
        return [as_in_json(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value


def hub_rows(dataset: Any, source: str) -> Iterator[Row]:
    return (Row(data, f"{source}, row {n}") for n, data in enumerate(dataset, 1))


@lru_cache(256)
def _spellings(keys: tuple[str, ...]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for key in keys:
        found.setdefault(column_key(str(key)), []).append(key)
    return found


def _warning_about(path: Path) -> Note:
    return lambda sentence: log.warning("%s: %s.", path, sentence)


def _refuse(where: str, problem: str) -> None:
    raise UsageError(f"{where}: {problem}") from None


def _objects(value: Any, where: str, on_bad_row: OnBadRow) -> Iterator[Row]:
    if isinstance(value, dict):
        yield Row(value, where)
    else:
        on_bad_row(where, f"expected a JSON object, found {json.dumps(value)[:40]}")


def _json(text: str, path: Path, line: int, on_bad_row: OnBadRow, on_bad_json: OnBadRow) -> Iterator[Row]:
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
            on_bad_json(where, f"not valid JSON ({error.msg}, column {error.colno})")
            return
        yield from _objects(value, f"{path}, line {line}", on_bad_row)


def _csv(file: CsvFile, path: Path, columns: Collection[str], on_bad_row: OnBadRow) -> Iterator[Row]:
    if file.header is None:
        raise NoHeader(path, columns, file.top)
    try:
        yield from _under_header(file.rows(), f"{path}, line", columns, on_bad_row)
    except csv.Error as error:
        raise UsageError(f"{path}, {error}") from None


def _workbook(path: Path, columns: Collection[str], note: Note) -> Iterator[Row]:
    try:
        book = read_workbook(path.read_bytes())
    except ValueError as error:
        raise UsageError(f"{path} is not a readable spreadsheet: {error}.") from None
    for sentence in book.notes():
        note(sentence)
    tops = [sheet.top() for sheet in book.sheets]
    known = [max((count_known(cells, columns) for cells in top), default=0) for top in tops]
    if not any(known):
        raise NoHeader(path, columns, [cells for top in tops for cells in top])
    for sheet, count in zip(book.sheets, known, strict=True):
        if count >= min(max(known), 2):  # a sheet of notes may have one cell that says "Question"
            yield from sheet_rows(sheet, path, columns)
        elif sheet.cells:
            log.info("%s: the sheet %r has no header that is known, so it is not read.", path, sheet.name)


def _under_header(
    lines: Iterable[Line], place: str, columns: Collection[str], on_bad_row: OnBadRow
) -> Iterator[Row]:
    """The rows under the first line, less the empty ones and any repeat of that line."""
    rest = iter(lines)
    number, header = next(rest)
    wanted, uses = set(map(column_key, columns)), Counter(column_key(name) for name in header if name)
    if twice := next((key for key, count in uses.items() if count > 1 and key in wanted), None):
        raise UsageError(f"{place} {number}: the column {twice!r} appears twice")
    blank = dict.fromkeys(header, "")
    for number, cells in rest:
        if any(cells[len(header) :]):
            on_bad_row(
                f"{place} {number}", "more cells than columns; put quotes round text that has the separator"
            )
        elif any(cells) and cells != header:
            data = blank.copy()
            for name, cell in zip(header, cells, strict=False):
                if cell:  # other columns may share a name, or have none
                    data[name] = f"{data[name]} | {cell}" if data[name] else cell
            yield Row(data, f"{place} {number}", is_typed=False)


def _parquet(path: Path) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # Buffering would come to hold the whole file, and each thread would keep memory of its own.
        batches = pq.ParquetFile(path, pre_buffer=False).iter_batches(batch_size=1024, use_threads=False)
        rows = itertools.chain.from_iterable(batch.to_pylist() for batch in batches)
        yield from (Row(data, f"{path}, row {n}") for n, data in enumerate(rows, 1))
    except pa.ArrowInvalid as error:
        raise UsageError(f"{path} is not a readable Parquet file: {error}") from None
