"""What the hosts share: splits, the order of tasks in training, and keeping episodes off the event loop."""

import asyncio
import itertools
import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, TypeVar

from searcharena import envs
from searcharena.common.argument_files import read_argument_file
from searcharena.core.env import Env
from searcharena.core.errors import UsageError
from searcharena.core.task import Task
from searcharena.tasks.evaluation import check_held_out
from searcharena.tasks.mixes import SOURCE

MAX_THREADS = 256
EVALUATION = ("eval_split", "eval_tasks", "eval_sources")

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)


class Draw(NamedTuple):
    """A task as a host hands it out. Its position finds it again in another process."""

    position: int
    task: Task
    training_step: int | None = None
    epoch: int = 0


def over_file(file: str | Path | None, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """`arguments` over those in a TOML or JSON file, whose name may be written `@FILE`."""
    if not file:
        return dict(arguments)
    base = read_argument_file(str(file).removeprefix("@"))
    for alternatives in (("tasks", "sources"), EVALUATION):
        if any(arguments.get(name) for name in alternatives):
            base = {name: value for name, value in base.items() if name not in alternatives}
    return base | dict(arguments)


def load_splits(name: str | type[Env], arguments: Mapping[str, Any]) -> dict[str, Env]:
    """The environment under "train" and, if an argument for evaluation is given, another under "eval"."""
    rest = dict(arguments)
    split, tasks, sources = (rest.pop(key, None) for key in EVALUATION)
    if sources and (split or tasks):
        raise UsageError("Give either eval_sources, each with its own split, or eval_tasks and eval_split.")
    train = envs.load(name, **rest)
    if split and not train.split_argument:
        raise UsageError(
            f"eval_split needs an environment with splits, and {train.name} names no split_argument."
        )
    if not (split or tasks or sources):
        return {"train": train}
    held_out = train.for_evaluation(split, tasks, sources)
    held_out.prepare()
    check_held_out(train, held_out)
    return {"train": train, "eval": held_out}


def source_of(env: Env, task: Task) -> str:
    """The name under which a task's results are logged."""
    return task.tags.get(SOURCE, env.name)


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


def for_training(env: Env, tasks_per_step: int | None, may_be_evaluating: bool = False) -> Iterator[Draw]:
    """Tasks for a host that doesn't tell its step: without end if steps can be counted, else one pass.

    Where that pass `may_be_evaluating`, a mix gives each of its tasks once, and not by weight.
    """
    curriculum, first = env.curriculum, first_step(env)
    if curriculum.changes_with_step and not tasks_per_step and curriculum.first_step is None:
        log.warning("verifiers tells no training step, so the schedule stays at 0. Set tasks_per_step.")
    draws = curriculum.draws_tasks
    if draws and may_be_evaluating and not (tasks_per_step or curriculum.changes_with_step):
        log.warning("Each task is played once. To train with weights and new seeds, set tasks_per_step.")
        draws = False
    positions = lru_cache(1)(lambda now: {task.id: position for position, task in enumerate(now.tasks)})
    for number in itertools.count() if tasks_per_step else range(len(env.tasks)):
        step = first + number // tasks_per_step if tasks_per_step else None
        # The count goes on from the first step, so that a restart doesn't repeat the early draws.
        count = first * (tasks_per_step or 0) + number
        epoch, position = divmod(count, len(env.tasks))
        now = env.in_epoch(epoch)
        if draws:
            position = positions(now)[now.sample(count, training_step=step).id]
        yield Draw(position, now.tasks[position], step, epoch)


async def off_loop(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await asyncio.wrap_future(_threads().submit(work, *args, **kwargs))


@cache
def _threads() -> ThreadPoolExecutor:
    """The loop's own pool has a thread a core, which a few slow pages would take from the host."""
    return ThreadPoolExecutor(MAX_THREADS, "searcharena")
