"""Arguments in a TOML or JSON file. A path in one is taken from the file's own folder, if it is there."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from searcharena.core.errors import UsageError

_PATHS = ("tasks", "corpus", "qrels", "eval_tasks", "tokenizer")
_CODE = ("agent", "context", "retriever", "grader", "reader", "env")


def read_argument_file(name: str | Path) -> dict[str, Any]:
    path = Path(name).expanduser()
    try:
        text = path.read_text(encoding="utf-8-sig")
        values = json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        kind = "JSON" if path.suffix.lower() == ".json" else "TOML"
        raise UsageError(f"{path} is not valid {kind} in UTF-8: {error}") from None
    if not isinstance(values, dict):
        raise UsageError(f"{path} must hold names with their values.")
    return dict(_with_paths_from(path.resolve().parent, values))


def _with_paths_from(folder: Path, value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {
            key: item if key in ("where", "extra_body") else _with_paths_from(folder, item, key)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [
            _with_paths_from(folder, item, "tasks" if name.endswith("sources") else name) for item in value
        ]
    if isinstance(value, str) and value:
        file = (
            value.rpartition(":")[0] if name in _CODE and ".py:" in value else value if name in _PATHS else ""
        )
        if file and os.path.exists(folder / file):  # noqa: PTH110, which raises for a very long name
            return str(folder / value)
    return value
