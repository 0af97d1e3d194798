"""The kinds of file that `export` writes, and how it knows one of its own."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from searcharena.core.text import encodable
from searcharena.runs import spreadsheet, trec

Sample = dict[str, Any]

_SAMPLE_FIELDS = {
    *("task_id", "rollout", "sample", "reward", "advantage", "stop"),
    *("messages", "tools", "prompt", "completion"),
}
_ROW_GROUP_CHARS = 2**25


def _encoded(value: Any) -> str:
    return encodable(json.dumps(value, ensure_ascii=False))


def _lines(path: Path, lines: Iterator[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def _jsonl(path: Path, rows: Iterator[Sample]) -> None:
    # Escaped, so that a reader that also ends lines at U+2028 or U+0085 finds one sample a line.
    breaks = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    _lines(path, (_encoded(row).translate(breaks) for row in rows))


def _parquet(path: Path, rows: Iterator[Sample]) -> None:
    """Messages and tools are of Parquet's JSON type. A struct would give each the others' keys, as nulls."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    text, whole, real = pa.string(), pa.int64(), pa.float64()
    plain = {
        "task_id": text,
        "rollout": whole,
        "sample": whole,
        "reward": real,
        "advantage": real,
        "stop": text,
    }
    nested = ("messages", "tools", "prompt", "completion")
    stored = pa.schema({**plain, **dict.fromkeys(nested, pa.list_(text))})
    schema = pa.schema({**plain, **dict.fromkeys(nested, pa.list_(pa.json_()))})
    batch, size = list[Sample](), 0
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for row in rows:
            if size > _ROW_GROUP_CHARS:
                writer.write_table(pa.Table.from_pylist(batch, stored).cast(schema))
                batch, size = [], 0
            encoded = {name: list(map(_encoded, row[name])) for name in nested}
            size += sum(len(item) for items in encoded.values() for item in items)
            batch.append({**row, **encoded})
        writer.write_table(pa.Table.from_pylist(batch, stored).cast(schema))


def _has_only_samples(path: Path) -> bool:
    with path.open("rb") as file:
        return all(set(json.loads(line)) == _SAMPLE_FIELDS for line in file)


def _has_sample_columns(path: Path) -> bool:
    import pyarrow.parquet as pq

    return set(pq.read_schema(path).names) == _SAMPLE_FIELDS


WRITERS: dict[str, Callable[[Path, Iterator[Any]], None]] = {
    ".jsonl": _jsonl,
    ".parquet": _parquet,
    ".csv": spreadsheet.write,
    ".trec": _lines,
    ".qrels": _lines,
}
MAY_REPLACE: dict[str, Callable[[Path, Path], bool]] = {
    ".jsonl": lambda old, _: _has_only_samples(old),
    ".parquet": lambda old, _: _has_sample_columns(old),
    ".csv": spreadsheet.loses_no_column,
    ".trec": lambda old, _: trec.is_export(old),
    ".qrels": lambda old, new: old.read_bytes() == new.read_bytes(),  # it has no room for a mark of ours
}
"""Whether a file holds only what an export wrote, given the file that would take its place."""
