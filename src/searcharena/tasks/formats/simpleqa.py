"""SimpleQA: no evidence in any corpus, and the topic and the kind of answer under `metadata`."""

import re

from searcharena.files.rows import Row
from searcharena.tasks.columns import QUESTION
from searcharena.tasks.draft import Draft
from searcharena.tasks.row_reader import RowReader

NAME = "SimpleQA"

_GROUP = re.compile(r"""['"](topic|answer_type)['"]: ['"]([^'"]*)""")


def fits(row: Row) -> bool:
    is_known = row.has("problem") or "answer_type" in str(row.data.get("metadata"))
    return is_known and row.has("metadata") and row.has(*QUESTION)


def read(row: Row, reader: RowReader) -> list[Draft]:
    groups = dict(_GROUP.findall(str(row.get("metadata"))))
    whole = row._replace(data={**groups, **row.data}, is_typed=True)
    return [reader.draft(whole, [], expects_evidence=False)]
