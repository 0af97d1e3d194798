"""Plays every task's rollouts, some at once, and writes each episode as it ends."""

import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from searcharena.env import Agent, Env
from searcharena.errors import Fault, UsageError
from searcharena.references import InMemory, name_of
from searcharena.runs.concurrency import concurrently as concurrently
from searcharena.runs.folder import Run, describe, resume_conflicts, save_skipped, writing
from searcharena.runs.players import Player
from searcharena.runs.records import Record, record_of, with_quotes
from searcharena.runs.rescore import carried_over
from searcharena.runs.summary import Tally
from searcharena.task import Task

DEFAULT_OUTPUTS = Path("outputs")


def attempt(env: Env, player: Player, task: Task, rollout: int) -> Record:
    episode = env.start(task)
    try:
        player.play(episode, rollout)
    except Fault as fault:
        return record_of(episode, rollout, fault)
    return record_of(episode, rollout)


def evaluate(
    env: Env,
    agent: Agent | str | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    rollouts: int = 1,
    concurrency: int = 1,
    resume: bool = False,
) -> Run:
    """Play every task of `env` with `agent`, and write an ordinary run folder. The result has its `summary`.

    `agent` is a function that plays an episode, or the name of one of the environment's own agents.
    """
    if not isinstance(env, Env):
        raise UsageError("evaluate takes an environment, such as searcharena.load(...) gives.")
    if min(rollouts, concurrency) < 1:
        raise UsageError("rollouts and concurrency must each be at least 1.")
    player = Player(agent if agent is None or isinstance(agent, str) else InMemory(name_of(agent), agent))
    player.check(env)
    folder = Path(out).expanduser() if out else None
    return play_run(env, player, folder, rollouts=rollouts, concurrency=concurrency, resume=resume)


def play_run(
    env: Env,
    player: Player,
    out: Path | None = None,
    *,
    tasks: Sequence[Task] | None = None,
    rollouts: int = 1,
    concurrency: int = 1,
    resume: bool = False,
    watch: Callable[[Path, Tally], None] = lambda folder, tally: None,
    elsewhere: Callable[[Task, int], Record] | None = None,
) -> Run:
    """`elsewhere` takes the place of `attempt`, for episodes that are played outside this process."""
    play, tasks = elsewhere or partial(attempt, env, player), env.tasks if tasks is None else tasks
    header = {**describe(env, player.describe(), rollouts, player.seed), "tasks": len(tasks)}
    folder = out or (_latest(header) if resume else _new_folder(env.name))
    kept = partial(carried_over, env=env) if resume else None
    with writing(folder, header, with_quotes(env, tasks), kept) as writer:
        save_skipped(folder, env.skipped)
        watch(folder, writer.tally)
        jobs = ((t, r) for t in tasks for r in range(rollouts) if r not in writer.done.get(t.id, ()))
        for record in concurrently(lambda job: play(*job), jobs, concurrency):
            writer.add(record)
            watch(folder, writer.tally)
    return Run(folder)


def _new_folder(env_name: str) -> Path:
    stem, number = f"{env_name}-{time.strftime('%Y%m%d-%H%M%S')}", 1
    while (folder := DEFAULT_OUTPUTS / (stem if number == 1 else f"{stem}-{number}")).exists():
        number += 1
    return folder


def _latest(header: dict[str, Any]) -> Path:
    """The newest run in the default folder that has these settings."""
    for summary in sorted(DEFAULT_OUTPUTS.glob("*/summary.json"), reverse=True):
        if not resume_conflicts(Run(summary.parent).summary, header):
            return summary.parent
    raise UsageError(f"No run in {DEFAULT_OUTPUTS}/ has these settings. Name the one to resume with --out.")
