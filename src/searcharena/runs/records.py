"""An episode as a line of a run folder, and back."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from searcharena.core.context import opening_of
from searcharena.core.env import Env
from searcharena.core.episode import Episode, Score
from searcharena.core.errors import Fault
from searcharena.core.steps import Step, Stop
from searcharena.core.task import Task
from searcharena.envs.shared.handed_in import that_apply
from searcharena.tasks.bundles import question_episodes

Record = dict[str, Any]


def record_of(episode: Episode, rollout: int, fault: Fault | None = None) -> Record:
    task, ending = episode.task, episode.ending
    try:
        score = None if fault else episode.score()
    except Fault as failure:
        score, fault = None, failure
    if score and not math.isfinite(score.reward):
        fault, score = Fault(f"{episode.env.name} gave the reward {score.reward}."), None
    solved = score is not None and bool(episode.env.solved(episode, score))
    return {
        "task_id": task.id,
        "rollout": rollout,
        "reward": float(score.reward) if score else None,
        "metrics": _floats(that_apply(episode, score.metrics)) if score else {},
        "terms": _floats(score.terms) if score else {},
        "solved": solved if score else None,
        "diagnosis": episode.env.diagnose(episode, episode.env.is_right(episode, score)) if score else [],
        "stop": Stop.FAULT if fault else episode.stop,
        "fault": str(fault) if fault else None,
        "answer": ending.answer if ending else None,
        "groups": {**({"difficulty": task.difficulty} if task.difficulty else {}), **task.tags},
        "usage": dict(sum((Counter(step.usage) for step in episode.steps if step.usage), Counter())),
        "training_step": episode.training_step,
        **({"questions": list(_questions(episode, score))} if score and score.parts else {}),
        "steps": [step.to_json() for step in episode.steps],
    }


def _questions(episode: Episode, score: Score) -> Iterator[dict[str, Any]]:
    for part, scored in zip(question_episodes(episode), score.parts, strict=True):
        yield {
            "task_id": part.task.id,
            "answer": part.ending.answer if part.ending else None,
            "reward": float(scored.reward),
            "right": bool(episode.env.is_right(part, scored)),
        }


def with_quotes(env: Env, tasks: Iterable[Task]) -> Iterator[Task]:
    """The tasks as a run folder keeps them: with their facts in words, as a report has no corpus."""
    return (replace(task, labels={**task.labels, "quotes": env.quotes(task)}) for task in tasks)


def without_quotes(tasks: Iterable[Task]) -> list[Task]:
    """A run folder's tasks as they were loaded."""
    return [replace(t, labels={k: v for k, v in t.labels.items() if k != "quotes"}) for t in tasks]


def episode_of(record: Record, env: Env, task: Task, instructions: str | None) -> Episode:
    """The episode again, to be scored or shown. `instructions` are the system prompt that it was sent."""
    steps = [Step.from_json(step) for step in record["steps"]]
    return Episode(env, task, record["training_step"], steps, opening_of(env.dialect, instructions, task))


def awaits_verdict(record: Record) -> bool:
    return any("verdict" in step and step["verdict"]["right"] is None for step in record["steps"])


def _floats(values: Mapping[str, float]) -> dict[str, float]:
    """A user's environment may give booleans or NumPy's numbers, or NaN for a metric that doesn't apply."""
    return {name: float(value) for name, value in values.items() if math.isfinite(value)}
