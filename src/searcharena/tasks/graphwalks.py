"""Reads GraphWalks rows. Prompts run to megabytes, so they stay on disk until one is asked for."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from searcharena.core.errors import UsageError
from searcharena.core.text import encodable
from searcharena.files.rows import Row, is_hub, load_hub, read_rows, suffix_of
from searcharena.grading.nodes import split_nodes
from searcharena.tasks.reading import files_of_split

COLUMNS = ("prompt", "answer_nodes", "prompt_chars", "problem_type")


class Entry(NamedTuple):
    """What filters need of a row, and a way to get its prompt and answer."""

    id: str
    problem_type: str
    chars: int
    read: Callable[[], tuple[str, Iterable[str]]]
    want: Callable[[], None] = lambda: None
    """Says that `read` will be called, so that one pass over a file can serve many rows."""


def read_entries(source: str, split: str, type_of: Callable[[str], str]) -> list[Entry]:
    """`type_of` gives the problem type of a prompt whose row doesn't."""
    entries: dict[str, Entry] = {}
    for number, (row, prompt, want) in enumerate(_rows(source, split)):
        if not row.has("answer_nodes"):
            raise row.error(f"not a GraphWalks row: it has no answer_nodes, only {list(row.data)[:12]}.")
        stated, name = row.get("prompt_chars"), row.get("id")
        try:
            chars = len(prompt()) if str(stated).lower() in ("none", "nan") else int(float(stated))
        except (TypeError, ValueError, OverflowError):
            raise row.error(f"prompt_chars must be a number, not {str(stated)[:40]!r}.") from None
        kind = str(row.get("problem_type") or type_of(prompt())).strip().lower()
        name = f"row-{number}" if name is None else str(name)
        if name in entries:
            raise row.error(f"the id {name!r} is taken by an earlier row.")
        entries[name] = Entry(name, kind, chars, partial(_both, prompt, _nodes(row)), want)
    if not entries:
        raise UsageError(f"{source} has no rows.")
    return list(entries.values())


def _both(prompt: Callable[[], str], nodes: list[str]) -> tuple[str, list[str]]:
    return prompt(), nodes


def _nodes(row: Row) -> list[str]:
    nodes = row.get("answer_nodes")
    if isinstance(nodes, str):
        # NumPy writes a list with no commas, and pandas saves that to CSV.
        return split_nodes(",".join(nodes.strip().strip("[]").split()))
    if not isinstance(nodes, list) or not all(isinstance(node, str | int) for node in nodes):
        raise row.error("answer_nodes must be a list of node ids; [] if there are none.")
    return [str(node) for node in nodes]


def _checked(prompt: Any, where: str) -> str:
    if not isinstance(prompt, str) or not prompt.strip():
        raise UsageError(f"{where}: the prompt is missing, or is not text.")
    return prompt


_Lazy = tuple[Row, Callable[[], str], Callable[[], None]]
"""A row less its prompt, a way to read the prompt, and `Entry.want`."""


def _rows(source: str, split: str) -> Iterator[_Lazy]:
    path, spool = Path(source).expanduser(), _Spool()
    if not is_hub(source):
        files = files_of_split(path, split, "split") if path.is_dir() else [path]
    elif not (files := _parquet_files(path, split)):
        yield from _hub(source, split)
        return
    for file in files:
        if suffix_of(file) == ".parquet":
            yield from _parquet(file, spool)
            continue
        for row in read_rows(file, COLUMNS):
            prompt = spool.put(_checked(row.get("prompt"), row.where))
            yield row, prompt, lambda: None


def _parquet_files(folder: Path, split: str) -> list[Path]:
    """A local copy's files for a split, if they are Parquet. Reading them in place saves a conversion."""
    import datasets

    try:
        files = datasets.load_dataset_builder(str(folder)).config.data_files[split] if folder.is_dir() else []
    except Exception:  # load_hub will meet the same trouble, and report it
        return []
    return [Path(file) for file in files] if all(file.endswith(".parquet") for file in files) else []


def _hub(source: str, split: str) -> Iterator[_Lazy]:
    dataset = load_hub(source, split, split_argument="split")
    column = _prompt_column(dataset.column_names, source)

    def prompt(number: int) -> str:
        return _checked(dataset[number][column], f"{source}, row {number + 1}")

    for number, data in enumerate(dataset.remove_columns(column)):
        yield Row(data, f"{source}, row {number + 1}"), partial(prompt, number), lambda: None


def _prompt_column(names: list[str], source: object) -> str:
    if found := [name for name in names if name.strip().lower() == "prompt"]:
        return found[0]
    raise UsageError(f"{source} has no column 'prompt', only {names[:12]}.")


def _parquet(path: Path, spool: "_Spool") -> Iterator[_Lazy]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            column, first = _prompt_column(file.schema_arrow.names, path), 1
            others = [name for name in file.schema_arrow.names if name != column]
            for index in range(file.num_row_groups):
                rows = file.read_row_group(index, others).to_pylist()
                group = _RowGroup(path, column, index, first, spool)
                for at, data in enumerate(rows):
                    row, want = Row(data, f"{path}, row {first + at}"), partial(group.wanted.add, at)
                    if None in (row.get("prompt_chars"), row.get("problem_type")):
                        group.wanted.update(range(len(rows)))
                    yield row, partial(group.prompt, at), want
                first += len(rows)
    except (pa.ArrowException, OSError) as error:
        raise UsageError(f"{path} is not a readable Parquet file: {error}") from None


class _RowGroup:
    """Parquet can't seek to a row, so one pass copies every wanted prompt of a row group to the spool."""

    def __init__(self, path: Path, column: str, index: int, first: int, spool: "_Spool") -> None:
        self._path, self._column, self._index, self._first, self._spool = path, column, index, first, spool
        self._copied: dict[int, Callable[[], str]] = {}
        self.wanted: set[int] = set()

    def prompt(self, at: int) -> str:
        with self._spool.lock:
            if at not in self._copied:
                self._copy({at, *self.wanted} - self._copied.keys())
        return self._copied[at]()

    def _copy(self, rows: set[int]) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(self._path, buffer_size=1 << 20, pre_buffer=False) as file:
                batches = file.iter_batches(1, [self._index], [self._column], use_threads=False)
                for at, batch in zip(range(max(rows) + 1), batches, strict=False):
                    if at in rows:
                        where = f"{self._path}, row {self._first + at}"
                        self._copied[at] = self._spool.put(_checked(batch[0][0].as_py(), where))
        except (pa.ArrowException, OSError) as error:
            raise UsageError(f"Can't read the prompts of {self._path}: {error}") from None


class _Spool:
    """Texts in a temporary file, which threads may share."""

    def __init__(self) -> None:
        self._file, self.lock = tempfile.TemporaryFile(), threading.RLock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, text: str) -> Callable[[], str]:
        with self.lock:
            return partial(self._get, self._file.seek(0, 2), self._file.write(encodable(text).encode()))

    def _get(self, start: int, size: int) -> str:
        with self.lock:
            self._file.seek(start)
            return self._file.read(size).decode()
