"""Plays every task's rollouts, some at once, and writes each episode as it ends."""

import itertools
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from searcharena.core.env import Agent, Env
from searcharena.core.errors import Fault, UsageError
from searcharena.core.task import Task
from searcharena.models.model import Model
from searcharena.runs.concurrency import concurrently, reserve_file_handles
from searcharena.runs.folder import Run, describe
from searcharena.runs.players import Player
from searcharena.runs.records import Record, record_of, with_quotes
from searcharena.runs.rescore import carrying_over, grade_the_ungraded
from searcharena.runs.resuming import DEFAULT_OUTPUTS, env_to_resume, latest_run
from searcharena.runs.spending import Price
from searcharena.runs.summary import Tally
from searcharena.runs.writing import save_skipped, writing


def attempt(env: Env, player: Player, task: Task, rollout: int) -> Record:
    episode, began, fault = env.start(task), time.monotonic(), None
    try:
        player.play(episode, rollout)
    except Fault as failure:
        fault = failure
    seconds = round(time.monotonic() - began, 4)
    api = {"api": player.chat.api} if player.model else {}
    return {**record_of(episode, rollout, fault), "seconds": seconds, **api}


def evaluate(
    env: Env,
    agent: Model | Agent | str | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    rollouts: int = 1,
    concurrency: int = 1,
    resume: bool = False,
) -> Run:
    """Play every task of `env` with `agent`, and write an ordinary run folder. The result has its `summary`.

    `agent` is a Model, a function that plays an episode, or the name of one of the environment's own agents.
    """
    if not isinstance(env, Env):
        raise UsageError("evaluate takes an environment, such as searcharena.load(...) gives.")
    if min(rollouts, concurrency) < 1:
        raise UsageError("rollouts and concurrency must each be at least 1.")
    player = Player.of(agent)
    player.check(env)
    folder = Path(out).expanduser() if out else None
    if resume:
        env = env_to_resume(env, player, rollouts, folder)
    return play_run(env, player, folder, rollouts=rollouts, concurrency=concurrency, resume=resume)


def header_of(env: Env, player: Player, rollouts: int) -> dict[str, Any]:
    return describe(env, player.describe(), rollouts, player.seed)


def play_run(
    env: Env,
    player: Player,
    out: Path | None = None,
    *,
    tasks: Sequence[Task] | None = None,
    rollouts: int = 1,
    concurrency: int = 1,
    resume: bool = False,
    price: Price | None = None,
    watch: Callable[[Path, Tally], None] = lambda folder, tally: None,
    elsewhere: Callable[[Task, int], Record] | None = None,
) -> Run:
    """`elsewhere` takes the place of `attempt`, for episodes that are played outside this process."""
    play, tasks = elsewhere or partial(attempt, env, player), env.tasks if tasks is None else tasks
    header = {**header_of(env, player, rollouts), "tasks": len(tasks)}
    if price:
        header["price"] = price._asdict()
    if player.model and not elsewhere:
        # A tool or a judge that waits on the network keeps a connection beside the model's.
        reserve_file_handles(min(concurrency, len(tasks) * rollouts) * (1 + env.waits_on_io))
    folder = out or (latest_run(header) if resume else _new_folder(env.name))
    kept = carrying_over(env) if resume else None
    with writing(folder, header, with_quotes(env, tasks), kept) as writer:
        if env.skipped or not resume:  # stored tasks bring no list of the rows that gave none
            save_skipped(folder, env.skipped)
        watch(folder, writer.tally)
        grade_the_ungraded(folder, env, writer)
        jobs = ((t, r) for t in tasks for r in range(rollouts) if r not in writer.done.get(t.id, ()))
        for record in concurrently(lambda job: play(*job), jobs, concurrency):
            writer.add(record)
            watch(folder, writer.tally)
    return Run(folder)


def _new_folder(env_name: str) -> Path:
    """Made here, so that runs that start in the same second each get their own."""
    stem = f"{env_name}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    try:
        DEFAULT_OUTPUTS.mkdir(exist_ok=True)
        while True:
            with suppress(FileExistsError):
                (folder := DEFAULT_OUTPUTS / next(names)).mkdir(parents=True)
                return folder
    except OSError as error:
        raise UsageError(f"Can't make a run folder in {DEFAULT_OUTPUTS}/: {error}. Pass --out.") from None
