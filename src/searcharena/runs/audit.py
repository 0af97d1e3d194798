"""Plays every agent of an environment, to see what rewards pay for and which tasks are flawed."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from searcharena.core.env import Env
from searcharena.core.task import DIFFICULTIES, Task
from searcharena.grading.squad import normalise
from searcharena.runs.players import play_out
from searcharena.tasks.text import has_words


@dataclass
class Audit:
    rewards: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    """Mean by reward, then agent, then difficulty."""
    unsolvable: list[Task] = field(default_factory=list)
    one_search: list[Task] = field(default_factory=list)
    """Tasks that need several facts, all of which one search for the question finds."""
    given_away: list[Task] = field(default_factory=list)


def audit(env: Env, advance: Callable[[], None] = lambda: None, tasks: Sequence[Task] | None = None) -> Audit:
    found, agents = Audit(), env.agents()
    earned: dict[tuple[str, str, str], list[float]] = {}
    for task in env.tasks if tasks is None else tasks:
        scores = {}
        for name, agent in agents.items():
            episode = env.start(task)
            play_out(agent, episode)
            scores[name] = episode.score()
            for kind, value in env.rewards(scores[name]).items():
                earned.setdefault((kind, name, task.difficulty or "all"), []).append(value)
        if "oracle" in scores and not env.is_perfect(scores["oracle"]):
            found.unsolvable.append(task)
        if "paste" in scores:
            if len(task.facts) > 1 and scores["paste"].metrics.get("trajectory_recall") == 1:
                found.one_search.append(task)
            if gives_answer_away(task):
                found.given_away.append(task)
        advance()

    order = {name: rank for rank, name in enumerate(DIFFICULTIES)}
    for kind, name, level in sorted(earned, key=lambda key: order.get(key[2], len(order))):
        values = earned[kind, name, level]
        found.rewards.setdefault(kind, {}).setdefault(name, {})[level] = sum(values) / len(values)
    return found


def gives_answer_away(task: Task) -> bool:
    """Whether the question has an answer in it, other than as one of the choices in "A or B?"."""
    if task.labels.get("unanswerable") or re.search(r"\bor\b[^.?]*\?", task.question):
        return False
    answers = (answer for answer in task.answers if normalise(answer) not in ("yes", "no"))
    return any(has_words(task.question, answer) for answer in answers)
