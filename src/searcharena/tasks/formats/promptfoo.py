"""promptfoo's CSV tests: each `__expected` column holds an assertion, and all of them must hold."""

import re
from dataclasses import replace

from searcharena.files.rows import Row
from searcharena.tasks.draft import Draft, Skip
from searcharena.tasks.formats import plain
from searcharena.tasks.row_reader import RowReader

NAME = "promptfoo"
EXPECTED = "__expected"

_ASSERTION = re.compile(
    r"(?!https?:)([a-z][a-z0-9-]*)(?:\([\d.]+\))?:(.*)|((?:not-)?(?:is|contains)-[a-z-]+)", re.DOTALL
)


def fits(row: Row) -> bool:
    return any(str(column).startswith(EXPECTED) for column in row.data)


def read(row: Row, reader: RowReader) -> list[Draft]:
    cells = [row.get(column) for column in row.data if column.startswith(EXPECTED)]
    members = [member for cell in cells if cell is not None for member in _members(str(cell).strip())]
    data = {column: value for column, value in row.data.items() if not column.startswith(EXPECTED)}
    row = row._replace(data={**data, EXPECTED: members})
    reader = replace(reader, config=reader.config.model_copy(update={"answer_column": EXPECTED}))
    return [plain.draft(row, reader)]


def _members(assertion: str) -> list[list[str]]:
    """What the answer must have, each with its alternatives. A value with no type must be equalled."""
    if not (found := _ASSERTION.fullmatch(assertion)):
        return [[assertion]]
    kind, value = found[1] or found[3], (found[2] or "").strip()
    items = [item.strip() for item in value.split(",")]
    match kind:
        case "equals" | "contains" | "icontains":
            return [[value]]
        case "contains-any" | "icontains-any":
            return [items]
        case "contains-all" | "icontains-all":
            return [[item] for item in items]
    raise Skip("its assertion gives no answer to match", f"asserts {kind}")
