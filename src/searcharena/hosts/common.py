"""What the hosts share: splits, the order of tasks in training, and keeping episodes off the event loop."""

import asyncio
import itertools
import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple, ParamSpec, TypeVar

from searcharena import envs
from searcharena.envs.retrieval import RetrievalEnv
from searcharena.episode import Env
from searcharena.errors import UsageError
from searcharena.task import Task

MAX_THREADS = 256

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)


class Draw(NamedTuple):
    """A task as a host hands it out. Its position finds it again in another process."""

    position: int
    task: Task
    training_step: int | None = None


def load_splits(name: str, arguments: Mapping[str, Any]) -> dict[str, Env]:
    """The environment under "train" and, if `eval_split` or `eval_tasks` is given, another under "eval"."""
    rest = dict(arguments)
    split, tasks = rest.pop("eval_split", None), rest.pop("eval_tasks", None)
    train = envs.load(name, **rest)
    changes = {key: value for key, value in [(train.split_argument, split), ("tasks", tasks)] if value}
    if not changes:
        return {"train": train}
    held_out = envs.load(name, **{**train.config.model_dump(exclude_unset=True), **changes})
    if held_out.fingerprints == train.fingerprints:
        raise UsageError(
            "The evaluation tasks are the training tasks. eval_split needs a source that has that split; "
            "otherwise name other tasks with eval_tasks."
        )
    return {"train": train, "eval": held_out}


def find(env: Env, position: int, task_id: str) -> Task:
    if position < len(env.tasks) and (task := env.tasks[position]).id == task_id:
        return task
    raise UsageError(f"Task {task_id!r} is not where it was when the run began. Did the tasks change?")


def first_step(env: Env) -> int:
    return (env.config.training_step or 0) if isinstance(env, RetrievalEnv) else 0


def draws_by_difficulty(env: Env) -> bool:
    return isinstance(env, RetrievalEnv) and env.config.use_difficulty_schedule


def in_order(env: Env) -> Iterator[Draw]:
    return itertools.starmap(Draw, enumerate(env.tasks))


def for_training(env: Env, tasks_per_step: int | None) -> Iterator[Draw]:
    """Tasks for a host that doesn't tell its step: without end if steps can be counted, else one pass."""
    if not isinstance(env, RetrievalEnv):
        yield from in_order(env)
        return
    config = env.config
    scheduled = config.use_beta_schedule or config.use_difficulty_schedule
    if scheduled and not tasks_per_step and config.training_step is None:
        log.warning("verifiers tells no training step, so the schedule stays at 0. Set tasks_per_step.")
    positions = {task.id: position for position, task in enumerate(env.tasks)}
    for number in itertools.count() if tasks_per_step else range(len(env.tasks)):
        step = first_step(env) + number // tasks_per_step if tasks_per_step else None
        if config.use_difficulty_schedule:
            # The seed goes on from the first step, so that a restart doesn't repeat the early draws.
            task = env.sample(first_step(env) * (tasks_per_step or 0) + number, training_step=step)
        else:
            task = env.tasks[(first_step(env) * (tasks_per_step or 0) + number) % len(env.tasks)]
        yield Draw(positions[task.id], task, step)


async def off_loop(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await asyncio.wrap_future(_threads().submit(work, *args, **kwargs))


@cache
def _threads() -> ThreadPoolExecutor:
    """The loop's own pool has a thread a core, which a few slow pages would take from the host."""
    return ThreadPoolExecutor(MAX_THREADS, "searcharena")
