"""`graphwalks`: one turn, in which the model carries out an operation on a long list of edges."""

import random
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property

from searcharena.core.env import Agent, Env
from searcharena.core.episode import Episode, Score
from searcharena.core.errors import UsageError
from searcharena.core.legend import Legend
from searcharena.core.steps import Step, Stop, text_of
from searcharena.core.task import LazyTasks, Task
from searcharena.core.tools import Tool
from searcharena.envs.graphwalks.agents import AGENTS
from searcharena.envs.graphwalks.config import HUB_ID, GraphWalksConfig, lengths
from searcharena.grading.nodes import as_list, f1, final_nodes, official_nodes
from searcharena.tasks.graphwalks import Entry, read_entries
from searcharena.worlds import graphs
from searcharena.worlds.builtin import is_builtin, parse_builtin

BUILTIN = "builtin:graphwalks"

_LENGTHS = {10_000: "0-10k", 100_000: "10k-100k", 500_000: "100k-500k", sys.maxsize: "500k+"}
_MEANINGS = {
    "exact": "Whether the answer lists exactly the right nodes, in any order.",
    "f1": "How far the listed nodes overlap the right ones.",
    "parsed": "Whether the reply has a final answer that can be read as a list.",
    "official_f1": "F1 as the data set's card reads replies, for comparison with published figures.",
}


class GraphWalks(Env):
    name = "graphwalks"
    version = 2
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
        chosen = entries[: config.num_examples] if config.num_examples > 0 else entries
        for entry in chosen:
            entry.want()
        return LazyTasks(lambda number: _task(chosen[number]), len(chosen))

    def agents(self) -> Mapping[str, Agent]:
        return AGENTS

    @property
    def max_turns(self) -> int:
        return 1

    def make_tools(self) -> Sequence[Tool]:
        return []

    @property
    def legend(self) -> Legend:
        scoring = self.config.scoring
        meanings = {"reward": _MEANINGS[scoring], **_MEANINGS}
        leading = [name for name in ("exact", "f1", "parsed") if name != scoring]
        return Legend(
            meanings, leading, term_limits={scoring: 1.0}, asked_after="Operation:", list_label="answer_nodes"
        )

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


def _task(entry: Entry) -> Task:
    """Read or made each time that it is asked for, since one prompt can take megabytes."""
    prompt, answer = entry.read()
    nodes = sorted(set(answer))
    length = next(name for top, name in _LENGTHS.items() if entry.chars <= top)
    tags = {"problem_type": entry.problem_type or "unknown", "prompt_chars": length}
    return Task(entry.id, prompt, (as_list(nodes),), tags=tags, labels={"answer_nodes": nodes})
