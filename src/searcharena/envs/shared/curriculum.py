"""Drawing easy tasks early in training, and hard ones later."""

import random
from collections.abc import Mapping, Sequence

from searcharena.core.task import DIFFICULTIES, Task, with_difficulty


def by_difficulty(tasks: Sequence[Task]) -> dict[str, list[Task]]:
    """Easiest first."""
    names = dict.fromkeys(task.difficulty for task in tasks)
    order = [*(name for name in DIFFICULTIES if name in names), *sorted(names.keys() - DIFFICULTIES)]
    return {name: with_difficulty(tasks, [name]) for name in order}


def draw_on_schedule(levels: Mapping[str, list[Task]], progress: float, draw: random.Random) -> Task:
    """`progress` runs from 0 to 1 over the schedule."""
    focus = min(progress, 1.0) * (len(levels) - 1)
    # Every level keeps a small share, so that nothing is forgotten.
    weights = [max(1 - abs(level - focus), 0.1) for level in range(len(levels))]
    return draw.choice(draw.choices(list(levels.values()), weights)[0])
