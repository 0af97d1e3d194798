"""The episodes in play: whose each is, which task it gets, and when it is dropped.

Only the event loop touches these tables, so they need no locks. Searches run on threads.
"""

import asyncio
import os
import time
from collections import OrderedDict
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from searcharena.core.episode import Episode
from searcharena.core.errors import UsageError
from searcharena.core.task import Task, with_difficulty
from searcharena.envs.search_rl.env import SearchRL
from searcharena.server import observations
from searcharena.server.wire import Refusal, ResetRequest, failure

SEARCH_THREADS = 32
REMEMBERED_EXPIRIES = 100_000


@dataclass(eq=False)
class Caller:
    """One socket, or all of HTTP."""

    private: bool
    """Its one episode is filed under the caller itself, where no id can reach it."""
    resets: int = 0
    latest: Hashable | None = None
    """The key of the episode that a step goes to when it names none."""


@dataclass(eq=False, slots=True)
class Session:
    key: Hashable
    id: str
    episode: Episode
    used_at: float
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)
    fault: Refusal | None = None


class Sessions:
    def __init__(self, env: SearchRL | None, max_episodes: int, idle_seconds: float) -> None:
        self._env, self.max_episodes, self.idle_seconds = env, max_episodes, idle_seconds
        self.http = Caller(private=False)
        # Each is in order of last use. Ended episodes are kept only while there is room.
        self._open: OrderedDict[Hashable, Session] = OrderedDict()
        self._ended: OrderedDict[Hashable, Session] = OrderedDict()
        self._expired: OrderedDict[int, None] = OrderedDict()
        """Hashes of the keys of episodes that expired in play, which is a fault and not a wrong id."""
        self._threads = ThreadPoolExecutor(SEARCH_THREADS, "search")
        self._tasks = {task.id: task for task in env.tasks} if env else {}
        self._levels: dict[str, list[Task]] = {}
        for task in self._tasks.values():
            self._levels.setdefault(task.difficulty, []).append(task)

    @property
    def env(self) -> SearchRL:
        if self._env is None:
            message = "This server has a corpus and no tasks, so it serves only /retrieve. Add --tasks."
            raise Refusal(409, "EXECUTION_ERROR", message)
        return self._env

    def reset(self, caller: Caller, request: ResetRequest) -> dict[str, Any]:
        task = self._choose(request, caller.resets)
        episode_id = request.episode_id or os.urandom(16).hex()
        key = caller if caller.private else episode_id
        self.drop(key)
        self._make_room()
        episode = self.env.start(task, training_step=request.training_step)
        self._open[key] = Session(key, episode_id, episode, time.monotonic())
        caller.resets += request.task_id is None and request.seed is None
        if caller.private or request.episode_id is None:
            caller.latest = key
        return observations.reply(self.env, episode, episode_id)

    def find(self, caller: Caller, episode_id: str | None = None) -> Session:
        key = caller.latest if episode_id is None else episode_id
        if key is None:
            _ = self.env
            raise Refusal(409, "EXECUTION_ERROR", "No episode has begun. Reset first, or send an episode_id.")
        self._expire()
        for table in (self._open, self._ended):
            if session := table.get(key):
                session.used_at = time.monotonic()
                table.move_to_end(key)
                return session
        gone = f"ended or expired (after {self.idle_seconds:g} idle seconds). Reset to begin another."
        if episode_id is None or hash(key) in self._expired:
            raise Refusal(404, "EXECUTION_ERROR", f"The episode has {gone}", fault=True)
        raise Refusal(404, "EXECUTION_ERROR", f"The episode {episode_id[:100]!r} is unknown, or has {gone}")

    def state(self, caller: Caller, episode_id: str | None = None) -> dict[str, Any]:
        if episode_id is None and caller.latest is None:
            return {"episode_id": None, "step_count": 0}
        session = self.find(caller, episode_id)
        return {"episode_id": session.id, "step_count": len(session.episode.steps)}

    async def step(self, session: Session, tool: str, arguments: str) -> dict[str, Any]:
        """Make one call, with its arguments as JSON."""
        async with session.busy:
            if session.fault:
                raise session.fault.with_traceback(None)
            if session.episode.done:
                raise Refusal(409, "EXECUTION_ERROR", "This episode has ended. Reset to begin another.")
            episode = session.episode
            try:
                # The other actions take less time than handing them to a thread would.
                if tool == "search" or (tool == "read" and self.env.config.tokenizer) or self.env.waits_on_io:
                    loop = asyncio.get_running_loop()
                    await loop.run_in_executor(self._threads, episode.call, tool, arguments)
                else:
                    episode.call(tool, arguments)
                reply = observations.reply(self.env, episode, session.id)
            except Exception as error:
                session.fault = failure(error)
                self._retire(session)
                raise session.fault from None
            if reply["done"]:
                self._retire(session)
            return reply

    def drop(self, key: Hashable) -> None:
        self._open.pop(key, None)
        self._ended.pop(key, None)
        self._expired.pop(hash(key), None)

    def _retire(self, session: Session) -> None:
        # A reset may have taken its key while it was searching.
        if self._open.get(session.key) is session:
            self._ended[session.key] = self._open.pop(session.key)

    def _expire(self) -> None:
        oldest = time.monotonic() - self.idle_seconds
        for table in (self._open, self._ended):
            while table and next(iter(table.values())).used_at < oldest:
                key, _ = table.popitem(last=False)
                if table is self._open:
                    self._expired[hash(key)] = None
        while len(self._expired) > REMEMBERED_EXPIRIES:
            self._expired.popitem(last=False)

    def _make_room(self) -> None:
        self._expire()
        if len(self._open) >= self.max_episodes:
            message = f"The server is at its capacity of {self.max_episodes:,} episodes. Try again later."
            raise Refusal(429, "CAPACITY_REACHED", message, fault=True)
        if len(self._open) + len(self._ended) >= self.max_episodes:
            self._ended.popitem(last=False)

    def _choose(self, request: ResetRequest, position: int) -> Task:
        env, level = self.env, request.difficulty
        if request.task_id is not None:
            if request.task_id not in self._tasks:
                message = f"Unknown task {request.task_id[:100]!r}. The first task is {env.tasks[0].id!r}."
                raise Refusal(404, "VALIDATION_ERROR", message)
            return self._tasks[request.task_id]
        try:
            if request.seed is not None or (env.config.use_difficulty_schedule and not level):
                seed = position if request.seed is None else request.seed
                return env.sample(seed, training_step=request.training_step, difficulty=level)
            tasks = (self._levels.get(level) or with_difficulty(env.tasks, level)) if level else env.tasks
        except UsageError as error:
            raise Refusal(422, "VALIDATION_ERROR", str(error)) from None
        return tasks[position % len(tasks)]
