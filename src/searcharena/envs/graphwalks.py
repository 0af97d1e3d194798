"""`graphwalks`: one turn, in which the model carries out an operation on a long list of edges."""

import random
import re
import sys
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, Literal, overload

from pydantic import Field, field_validator

from searcharena.config import Config
from searcharena.envs.builtin import is_builtin, parse_builtin
from searcharena.envs.sources import fingerprint
from searcharena.episode import Env, Episode, Score, text_of, without_thinking
from searcharena.errors import UsageError
from searcharena.steps import Step, Stop
from searcharena.task import Task
from searcharena.tasks.graphwalks import Entry, read_entries, split_nodes
from searcharena.tools import Tool
from searcharena.worlds import graphs

HUB_ID = "openai/graphwalks"
BUILTIN = "builtin:graphwalks"

_LENGTHS = {10_000: "0-10k", 100_000: "10k-100k", 500_000: "100k-500k", sys.maxsize: "500k+"}
_FILTER = re.compile(r"(>=|<=|==|>|<) *([0-9]{1,15})|([0-9]{1,15}) *- *([0-9]{1,15})")
_MARKER = re.compile(r"final[ \t]+answer[*_ \t]*:", re.IGNORECASE)
_LIST = re.compile(r"(?:```\w+|[\s*_`$])*+\[([^\[\]]*)\]")


class GraphWalksConfig(Config):
    tasks: str = HUB_ID
    split: str = "train"
    scoring: Literal["exact", "f1"] = "exact"
    prompt_chars_filter: str | None = None
    problem_type: Literal["parents", "bfs"] | None = None
    shuffle: bool = False
    seed: int | None = None
    num_examples: int = Field(-1, ge=-1)

    @field_validator("scoring", "problem_type", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("prompt_chars_filter", mode="before")
    @classmethod
    def _readable(cls, value: Any) -> Any:
        if value is not None:
            lengths(str(value))
        return value


def lengths(text: str) -> range:
    """The lengths that a `prompt_chars_filter` lets through."""
    if not (found := _FILTER.fullmatch(text.strip())):
        raise ValueError(f"can't read {text[:60]!r}. Write >N, <N, >=N, <=N, ==N or A-B, in plain digits.")
    if found[3]:
        if int(found[3]) > int(found[4]):
            raise ValueError(f"the range {text!r} runs backwards.")
        return range(int(found[3]), int(found[4]) + 1)
    n, top = int(found[2]), sys.maxsize
    bounds = {">": (n + 1, top), ">=": (n, top), "<": (0, n), "<=": (0, n + 1), "==": (n, n + 1)}
    return range(*bounds[found[1]])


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


class GraphWalks(Env):
    name = "graphwalks"
    version = 1
    config: GraphWalksConfig
    config_type = GraphWalksConfig
    reward_arguments = frozenset({"scoring"})
    limit_argument = "num_examples"
    split_argument = "split"
    success_metric = "exact"

    @cached_property
    def tasks(self) -> Sequence[Task]:
        config = self.config
        if config.num_examples == 0:
            raise UsageError("num_examples is 0, which leaves no task. Use -1 for all.")
        entries = self._filtered(self._entries())
        if config.shuffle:
            # No seed still gives one order, so that a run can resume and every process has the same tasks.
            random.Random(config.seed or 0).shuffle(entries)
        return _Tasks(entries[: config.num_examples] if config.num_examples > 0 else entries)

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        return {"tasks": fingerprint(self.tasks)}

    @property
    def system_prompt(self) -> None:
        return None

    @property
    def max_turns(self) -> int:
        return 1

    def make_tools(self) -> Sequence[Tool]:
        return []

    def reply(self, episode: Episode, text: str) -> Step:
        nodes = final_nodes(text)
        return Step(stop=Stop.REPLIED, answer="" if nodes is None else as_list(set(nodes)))

    def score(self, episode: Episode) -> Score:
        ending, label = episode.ending, episode.task.labels["answer_nodes"]
        reply = text_of(ending.message or {}) if ending and ending.stop is Stop.REPLIED else ""
        nodes = final_nodes(reply)
        metrics = {
            "exact": float(nodes is not None and set(nodes) == set(label)),
            "f1": f1(nodes, label),
            "parsed": float(nodes is not None),
            "official_f1": f1(official_nodes(reply), label),
        }
        reward = metrics[self.config.scoring]
        return Score(reward, metrics, {self.config.scoring: reward})

    def _entries(self) -> list[Entry]:
        source, split = self.config.tasks, self.config.split
        if not is_builtin(source):
            try:
                return read_entries(source, split, graphs.problem_type)
            except UsageError as error:
                hint = f" With no network, use --tasks {BUILTIN}." if source == HUB_ID else ""
                raise UsageError(f"{error}{hint}") from None
        name, given = parse_builtin(source)
        if name != "graphwalks":
            raise UsageError(f"{source} has no graphs. Use {BUILTIN}.")
        options = graphs.Options.parse(given)
        problems = (graphs.Problem(options, split, number) for number in range(options.tasks))
        return [Entry(f"{split}-{options.seed}-{p.number}", p.type, p.chars, p.make) for p in problems]

    def _filtered(self, entries: list[Entry]) -> list[Entry]:
        kind, sizes = self.config.problem_type, self.config.prompt_chars_filter
        typed = [entry for entry in entries if kind in (None, entry.problem_type)]
        if not typed:
            raise UsageError(f"problem_type={kind!r} leaves none of the {len(entries):,} rows.")
        allowed = lengths(sizes or ">=0")
        if kept := [entry for entry in typed if entry.chars in allowed]:
            return kept
        chars = [entry.chars for entry in typed]
        raise UsageError(
            f"prompt_chars_filter={sizes!r} leaves no row{f' of problem_type={kind!r}' if kind else ''}. "
            f"Their prompts have {min(chars)} to {max(chars)} characters."
        )


class _Tasks(Sequence[Task]):
    """Each is read or made when it is asked for, and not kept."""

    def __init__(self, entries: list[Entry]) -> None:
        self._entries = entries
        for entry in entries:
            entry.want()

    def __len__(self) -> int:
        return len(self._entries)

    @overload
    def __getitem__(self, index: int) -> Task: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Task]: ...
    def __getitem__(self, index: int | slice) -> Task | Sequence[Task]:
        if isinstance(index, slice):
            return _Tasks(self._entries[index])
        entry = self._entries[index]
        prompt, answer = entry.read()
        nodes = sorted(set(answer))
        length = next(name for top, name in _LENGTHS.items() if entry.chars <= top)
        tags = {"problem_type": entry.problem_type or "unknown", "prompt_chars": length}
        return Task(entry.id, prompt, (as_list(nodes),), tags=tags, labels={"answer_nodes": nodes})
