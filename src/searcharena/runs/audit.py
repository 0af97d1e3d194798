"""Plays every built-in agent on a set of tasks, to see what rewards pay for and which tasks are flawed."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from searcharena import agents
from searcharena.episode import Env
from searcharena.errors import Fault
from searcharena.runs.runner import Player, attempt
from searcharena.task import DIFFICULTIES, Task
from searcharena.tasks.text import has_words, normalise


@dataclass
class Audit:
    rewards: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    """Mean by reward, then agent, then difficulty."""
    unsolvable: list[Task] = field(default_factory=list)
    one_search: list[Task] = field(default_factory=list)
    """Tasks that need several facts, all of which one search for the question finds."""
    given_away: list[Task] = field(default_factory=list)


def audit(env: Env, advance: Callable[[], None] = lambda: None) -> Audit:
    found, players = Audit(), [Player(name) for name in agents.built_in(env.name)]
    earned: dict[tuple[str, str, str], list[float]] = {}
    for task in env.tasks:
        metrics = {}
        for player in players:
            record = attempt(env, player, task, 0)
            if record["fault"]:
                raise Fault(record["fault"])
            metrics[player.agent] = {"reward": record["reward"], **record["metrics"]}
            both = {kind: record["metrics"].get(f"{kind}_reward") for kind in ("default", "strict")}
            for kind, value in (both if None not in both.values() else {"default": record["reward"]}).items():
                earned.setdefault((kind, str(player.agent), task.difficulty or "all"), []).append(value)
        if metrics["oracle"].get("strict_reward", metrics["oracle"]["reward"]) < 1 - 1e-9:
            found.unsolvable.append(task)
        if "paste" in metrics:
            if len(task.facts) > 1 and metrics["paste"]["trajectory_recall"] == 1:
                found.one_search.append(task)
            if gives_answer_away(task):
                found.given_away.append(task)
        advance()

    order = {name: rank for rank, name in enumerate(DIFFICULTIES)}
    for kind, agent, level in sorted(earned, key=lambda key: order.get(key[2], len(order))):
        values = earned[kind, agent, level]
        found.rewards.setdefault(kind, {}).setdefault(agent, {})[level] = sum(values) / len(values)
    return found


def gives_answer_away(task: Task) -> bool:
    """Whether the question has an answer in it, other than as one of the choices in "A or B?"."""
    if re.search(r"\bor\b[^.?]*\?", task.question):
        return False
    answers = (answer for answer in task.answers if normalise(answer) not in ("yes", "no"))
    return any(has_words(task.question, answer) for answer in answers)
