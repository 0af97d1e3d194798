"""Reading and scoring an answer that is a list of a graph's nodes."""

import re
from collections.abc import Collection

from searcharena.core.text import without_thinking

_MARKER = re.compile(r"final[ \t]+answer[*_ \t]*:", re.IGNORECASE)
_LIST = re.compile(r"(?:```\w+|[\s*_`$])*+\[([^\[\]]*)\]")


def split_nodes(text: str) -> list[str]:
    """The ids in the text of a list, quoted or not."""
    return [node for item in text.split(",") if (node := item.strip(" \t\r\n'\"`*‘’“”"))]


def final_nodes(reply: str) -> list[str] | None:
    """The list after the last marker outside think blocks. None if there is no such list."""
    parts = _MARKER.split(without_thinking(reply))
    found = _LIST.match(parts[-1]) if len(parts) > 1 else None
    return split_nodes(found[1]) if found else None


def official_nodes(reply: str) -> list[str] | None:
    """The list as the data set's card reads it."""
    line = reply.rpartition("\n")[2]
    start, end = line.find("["), line.rfind("]")
    if "Final Answer:" not in line or not 0 <= start < end:
        return None
    return [node for item in line[start + 1 : end].split(",") if (node := item.strip())]


def f1(nodes: Collection[str] | None, label: Collection[str]) -> float:
    if nodes is None:
        return 0.0
    mine, wanted = set(nodes), set(label)
    return 2 * len(mine & wanted) / (len(mine) + len(wanted)) if mine or wanted else 1.0


def as_list(nodes: Collection[str]) -> str:
    return f"[{', '.join(sorted(nodes))}]"
