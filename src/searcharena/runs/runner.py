"""Plays every task's rollouts, some at once, and writes each episode as it ends."""

import queue
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from searcharena import agents
from searcharena.episode import Env, Episode
from searcharena.errors import Fault, UsageError
from searcharena.runs.folder import Run, describe, differences, writing
from searcharena.runs.records import Record, record_of, tasks_of
from searcharena.runs.summary import Tally
from searcharena.task import Task

DEFAULT_OUTPUTS = Path("outputs")

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Player:
    """Who plays: a built-in agent, or a model."""

    agent: str | None = None
    model: str | None = None
    base_url: str | None = None
    key_var: str | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    timeout: float = 300
    retries: int = 3
    seed: int | None = None

    def __post_init__(self) -> None:
        if self.agent and self.model:
            raise UsageError("Pass either --agent or -m, not both.")
        if not self.model and (self.base_url or self.key_var):
            raise UsageError("-b and -k need a model: pass -m MODEL too.")

    def describe(self) -> dict[str, Any]:
        """What decides the results. The address is left out, so that a run can resume on a new server."""
        if not self.model:
            return {"name": self.agent or "heuristic"}
        return {"model": self.model, "max_tokens": self.max_tokens, "temperature": self.temperature}

    @cached_property
    def chat(self) -> Any:
        from searcharena.agents.chat import ChatModel

        options = {name: getattr(self, name) for name in ("max_tokens", "temperature", "timeout", "retries")}
        return ChatModel(self.model or "", self.base_url, self.key_var, **options)

    def check(self, env_name: str) -> None:
        """Refuse a missing key or an unknown agent before any data is loaded."""
        _ = self.chat if self.model else agents.choose(env_name, self.agent)

    def play(self, episode: Episode, rollout: int = 0) -> None:
        if not self.model:
            return agents.choose(episode.env.name, self.agent)(episode)
        seed = zlib.crc32(ascii((self.seed, episode.task.id, rollout)).encode()) >> 1
        self.chat.play(episode, None if self.seed is None else seed)


def attempt(env: Env, player: Player, task: Task, rollout: int) -> Record:
    episode = env.start(task)
    try:
        player.play(episode, rollout)
    except Fault as fault:
        return record_of(episode, rollout, fault)
    return record_of(episode, rollout)


def evaluate(
    env: Env,
    player: Player,
    out: Path | None = None,
    *,
    rollouts: int = 1,
    concurrency: int = 1,
    resume: bool = False,
    watch: Callable[[Path, Tally], None] = lambda folder, tally: None,
    elsewhere: Callable[[Task, int], Record] | None = None,
) -> Run:
    """`elsewhere` takes the place of `attempt`, for episodes that are played outside this process."""
    play = elsewhere or partial(attempt, env, player)
    header = describe(env, player.describe(), rollouts, player.seed)
    folder = out or (_latest(header) if resume else _new_folder(env.name))
    with writing(folder, header, tasks_of(env), resume) as writer:
        watch(folder, writer.tally)
        jobs = ((t, r) for t in env.tasks for r in range(rollouts) if r not in writer.done.get(t.id, ()))
        for record in concurrently(lambda job: play(*job), jobs, concurrency):
            writer.add(record)
            watch(folder, writer.tally)
    return Run(folder)


def concurrently(work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> Iterator[Result]:
    """Results as they come. The threads are daemons, so Ctrl-C or an error needn't wait for a slow server."""
    if threads == 1:
        yield from map(work, jobs)
        return
    inbox: queue.SimpleQueue[tuple[Job] | None] = queue.SimpleQueue()
    outbox: queue.SimpleQueue[tuple[Result] | BaseException] = queue.SimpleQueue()

    def serve() -> None:
        while job := inbox.get():
            try:
                outbox.put((work(job[0]),))
            except BaseException as error:
                outbox.put(error)

    def collect() -> Result:
        if isinstance(result := outbox.get(), BaseException):
            raise result
        return result[0]

    started = 0
    try:
        for job in jobs:
            if started < threads:
                threading.Thread(target=serve, daemon=True).start()
                started += 1
                inbox.put((job,))
            else:
                result = collect()
                inbox.put((job,))
                yield result
        for _ in range(started):
            yield collect()
    finally:
        for _ in range(started):
            inbox.put(None)


def _new_folder(env_name: str) -> Path:
    stem, number = f"{env_name}-{time.strftime('%Y%m%d-%H%M%S')}", 1
    while (folder := DEFAULT_OUTPUTS / (stem if number == 1 else f"{stem}-{number}")).exists():
        number += 1
    return folder


def _latest(header: dict[str, Any]) -> Path:
    """The newest run in the default folder that has these settings."""
    for summary in sorted(DEFAULT_OUTPUTS.glob("*/summary.json"), reverse=True):
        if not differences(Run(summary.parent).summary, header):
            return summary.parent
    raise UsageError(f"No run in {DEFAULT_OUTPUTS}/ has these settings. Name the one to resume with --out.")
