"""What the hosts share: splits, the order of tasks in training, and keeping episodes off the event loop."""

import asyncio
import itertools
import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple, ParamSpec, TypeVar

from searcharena import envs
from searcharena.core.env import Env
from searcharena.core.errors import UsageError
from searcharena.core.task import Task

MAX_THREADS = 256

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)


class Draw(NamedTuple):
    """A task as a host hands it out. Its position finds it again in another process."""

    position: int
    task: Task
    training_step: int | None = None


def load_splits(name: str | type[Env], arguments: Mapping[str, Any]) -> dict[str, Env]:
    """The environment under "train" and, if `eval_split` or `eval_tasks` is given, another under "eval"."""
    rest = dict(arguments)
    split, tasks = rest.pop("eval_split", None), rest.pop("eval_tasks", None)
    train = envs.load(name, **rest)
    if split and not train.split_argument:
        raise UsageError(
            f"eval_split needs an environment with splits, and {train.name} names no split_argument."
        )
    changes = {
        key: value for key, value in [(train.split_argument, split), ("tasks", tasks)] if key and value
    }
    if not changes:
        return {"train": train}
    held_out = envs.load(name, **{**train.config.given(), **changes})
    if held_out.fingerprints == train.fingerprints:
        raise UsageError(
            "The evaluation tasks are the training tasks. eval_split needs a source that has that split; "
            "otherwise name other tasks with eval_tasks."
        )
    return {"train": train, "eval": held_out}


def load_for_training(name: str | type[Env], arguments: Mapping[str, Any]) -> dict[str, Env]:
    """`load_splits`, with all of the tasks and the reward to train on, unless the arguments say otherwise."""
    limit = envs.env_type(name).limit_argument
    splits = load_splits(name, {limit: -1, **arguments} if limit else arguments)
    return {split: env.for_training() for split, env in splits.items()}


def find(env: Env, position: int, task_id: str) -> Task:
    if position < len(env.tasks) and (task := env.tasks[position]).id == task_id:
        return task
    raise UsageError(f"Task {task_id!r} is not where it was when the run began. Did the tasks change?")


def first_step(env: Env) -> int:
    return env.curriculum.first_step or 0


def in_order(env: Env) -> Iterator[Draw]:
    return itertools.starmap(Draw, enumerate(env.tasks))


def for_training(env: Env, tasks_per_step: int | None) -> Iterator[Draw]:
    """Tasks for a host that doesn't tell its step: without end if steps can be counted, else one pass."""
    curriculum, first = env.curriculum, first_step(env)
    if curriculum.changes_with_step and not tasks_per_step and curriculum.first_step is None:
        log.warning("verifiers tells no training step, so the schedule stays at 0. Set tasks_per_step.")
    positions = {task.id: n for n, task in enumerate(env.tasks)} if curriculum.draws_tasks else {}
    for number in itertools.count() if tasks_per_step else range(len(env.tasks)):
        step = first + number // tasks_per_step if tasks_per_step else None
        # The count goes on from the first step, so that a restart doesn't repeat the early draws.
        count = first * (tasks_per_step or 0) + number
        if curriculum.draws_tasks:
            position = positions[env.sample(count, training_step=step).id]
        else:
            position = count % len(env.tasks)
        yield Draw(position, env.tasks[position], step)


async def off_loop(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await asyncio.wrap_future(_threads().submit(work, *args, **kwargs))


@cache
def _threads() -> ThreadPoolExecutor:
    """The loop's own pool has a thread a core, which a few slow pages would take from the host."""
    return ThreadPoolExecutor(MAX_THREADS, "searcharena")
