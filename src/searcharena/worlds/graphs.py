"""GraphWalks problems: making them, and solving one from the text of its prompt."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from random import Random

from pydantic import Field

from searcharena.core.config import Config

VERSION = 1
"""Goes up whenever the same options would give other graphs."""

PROBLEM_TYPES = ("parents", "bfs")
MAX_DEPTH = 9
MAX_FRONTIER = 64
"""A generated search stops short of a larger level, so that its answer fits in a reply."""
EMPTY_SHARE = 0.05
"""How often an empty answer is sought. Left to chance, `[]` would be right for a fifth of the tasks."""

_EDGES, _OPERATION = "The graph has the following edges:", "Operation:"
_PARENTS = "Find the parents of node {node}."
_BFS = (
    "Perform a BFS from node {node} and return only the nodes at exactly depth {depth} "
    "(not nodes at intermediate depths)."
)
_PROMPT = f"""\
Below is a directed graph, one edge a line, and then an operation to carry out on it.
A node's parents are the other nodes that have an edge to it. A BFS to some depth gives the nodes whose \
shortest distance from the start is exactly that depth, so it never gives the start.

{_EDGES}
{{edges}}

{_OPERATION}
{{operation}}

Work it out, then end your reply with a line in this form, with empty brackets if no node fits:
Final Answer: [node1, node2]
"""
_EDGE_CHARS = len("0123456789 -> 0123456789\n")
_ASKED = re.compile(r"parents of node (\w+)|BFS from node (\w+)\D+(\d+)")

Graph = Mapping[str, Sequence[str]]


def parents(graph: Graph, node: str) -> set[str]:
    return {source for source, targets in graph.items() if node in targets} - {node}


def levels(graph: Graph, start: str) -> Iterator[set[str]]:
    """The nodes at distance 1, 2 and so on, for as long as there are any."""
    visited, level = {start}, {start}
    while level := {target for node in level for target in graph.get(node, ())} - visited:
        visited |= level
        yield level


def read_graph(prompt: str) -> Graph:
    """A prompt may show an example first, so its graph is the one after the last marker."""
    graph: dict[str, list[str]] = {}
    for line in prompt.rpartition(_OPERATION)[0].rpartition(_EDGES)[2].splitlines():
        source, arrow, target = line.partition("->")
        if arrow:
            graph.setdefault(source.strip(), []).append(target.strip())
    return graph


def problem_type(prompt: str) -> str:
    """As the prompt's operation shows it; empty if there is none."""
    asked = _ASKED.search(prompt.rpartition(_OPERATION)[2])
    return "" if not asked else "parents" if asked[1] else "bfs"


def solve(prompt: str) -> set[str] | None:
    """None if the prompt states no operation."""
    if not (asked := _ASKED.search(prompt.rpartition(_OPERATION)[2])):
        return None
    graph = read_graph(prompt)
    if asked[1]:
        return parents(graph, asked[1])
    found = (level for depth, level in enumerate(levels(graph, asked[2]), 1) if depth == int(asked[3]))
    return next(found, set())


class Options(Config):
    seed: int = Field(0, ge=0)
    tasks: int = Field(200, ge=1, le=1_000_000)
    chars: int = Field(50_000, ge=1_000, le=50_000_000)


@dataclass(frozen=True)
class Problem:
    """A generated problem. Its type and length are known without making it."""

    options: Options
    split: str
    number: int

    @property
    def type(self) -> str:
        return PROBLEM_TYPES[self.number % 2]

    @property
    def chars(self) -> int:
        return self._frame + self._nodes * self._degree * _EDGE_CHARS

    def make(self) -> tuple[str, set[str]]:
        """The prompt and its answer."""
        rng = Random(self._key)
        nodes = [f"{number:010x}" for number in rng.sample(range(16**10), self._nodes)]
        graph = {node: rng.choices(nodes, k=self._degree) for node in nodes}
        want_empty = rng.random() < EMPTY_SHARE
        for node in rng.sample(nodes, min(len(nodes), 20)):
            depth, answer = (0, parents(graph, node)) if self.type == "parents" else _walk(graph, node, rng)
            if want_empty and 0 < depth < MAX_DEPTH:
                reach = len(list(islice(levels(graph, node), MAX_DEPTH)))
                depth, answer = (reach + 1, set()) if reach < MAX_DEPTH else (depth, answer)
            if bool(answer) != want_empty:
                break
        edges = "".join(f"{source} -> {target}\n" for source, targets in graph.items() for target in targets)
        return self._prompt(edges, node, depth), answer

    def _prompt(self, edges: str, node: str, depth: int) -> str:
        operation = (_PARENTS if self.type == "parents" else _BFS).format(node=node, depth=depth)
        return _PROMPT.format(edges=edges, operation=operation)

    @property
    def _key(self) -> str:
        return f"graph/{VERSION}/{self.options.seed}/{self.split}/{self.options.chars}/{self.number}"

    @property
    def _degree(self) -> int:
        return zlib.crc32(self._key.encode()) % 5 + 1

    @property
    def _frame(self) -> int:
        return len(self._prompt("", "0123456789", MAX_DEPTH))

    @property
    def _nodes(self) -> int:
        return (self.options.chars - self._frame) // (self._degree * _EDGE_CHARS)


def _walk(graph: Graph, start: str, rng: Random) -> tuple[int, set[str]]:
    small = takewhile(lambda level: len(level) <= MAX_FRONTIER, islice(levels(graph, start), MAX_DEPTH))
    return rng.choice(list(enumerate(small, 1)) or [(1, set())])
