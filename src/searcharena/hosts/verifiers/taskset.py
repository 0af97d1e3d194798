"""verifiers 0.4: a Taskset for each environment, with its arguments as `--env.taskset.*` flags."""

import hashlib
import json
import os
import threading
import types
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import verifiers.v1 as vf
from pydantic import Field, create_model, field_validator, model_validator

from searcharena import envs
from searcharena.core.env import Env
from searcharena.core.episode import Episode
from searcharena.core.errors import Fault, UsageError, unknown
from searcharena.files.decoding import decode
from searcharena.hosts.common import EVALUATION, find, for_training, off_loop, over_file, source_of
from searcharena.hosts.refusals import end_late
from searcharena.tasks.evaluation import check_held_out
from searcharena.tasks.mixes import checked_sources

_envs: dict[str, Env] = {}
"""By digest of their arguments. An env server rebuilds a task from its data, with no word of its taskset."""
_loading = threading.Lock()


class Data(vf.TaskData):
    """Saved in every trace, so it holds no labels and no arguments."""

    env: str
    position: int
    source: str = ""
    difficulty: str = ""
    training_step: int | None = None
    epoch: int = 0


class State(vf.State):
    episode: Any = Field(None, exclude=True)
    ask_briefly: Any = Field(None, exclude=True)


class Task(vf.Task[Data, State]):
    async def setup(self, trace: vf.Trace, runtime: vf.Runtime) -> None:
        trace.state.episode = await off_loop(self._start)

    def _start(self) -> Episode:
        if self.data.env not in _envs:
            raise UsageError("This task comes from a taskset with other arguments than this env server's.")
        env = _loaded(self.data.env).in_epoch(self.data.epoch)
        return env.start(find(env, self.data.position, self.data.id), training_step=self.data.training_step)

    async def finalize(self, trace: vf.Trace, runtime: vf.Runtime) -> None:
        episode = trace.state.episode
        if trace.state.ask_briefly is None:
            raise Fault("The rollout ended before its first request.")
        if trace.is_timeout and not episode.done:
            await end_late(episode, trace.state.ask_briefly, trace.agent.config.timeout.rollout)
        trace.info.update(stop=episode.stop, answer=episode.ending and episode.ending.answer)

    # Asking for the runtime makes vf-replay skip these two: a saved trace has no episode.
    @vf.reward
    async def reward(self, trace: vf.Trace, runtime: vf.Runtime) -> float:
        return float(trace.state.episode.score().reward)

    @vf.metric
    async def metrics(self, trace: vf.Trace, runtime: vf.Runtime) -> dict[str, float]:
        return dict(trace.state.episode.score().metrics)


class Config(vf.TasksetConfig):
    env_name: ClassVar[str]

    system_prompt: str | None = None
    """The system prompt, or a file that holds it."""

    arguments_file: str | None = None
    """A TOML or JSON file of the environment's arguments. Those that are given here take their place."""

    eval_source: str | None = None
    """Play this one of the file's `eval_sources`, in place of its training tasks."""

    @field_validator("system_prompt", "arguments_file", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @model_validator(mode="before")
    @classmethod
    def _as_the_environment_reads_them(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        names = cls._argument_names()
        # TOML has no null, so verifiers writes "None".
        values = {key: None if value == "None" else value for key, value in values.items()}
        own = {key: value for key, value in values.items() if key not in names}
        # The file is read once, here, so that a saved config and an env server need only their own fields.
        file, eval_source = own.pop("arguments_file", None), own.pop("eval_source", None)
        given = over_file(file, {key: values[key] for key in names & values.keys()})
        *_, eval_sources = [given.pop(key, None) for key in EVALUATION]
        # A saved config states every None, and must still give the digest of the one that it was saved from.
        unset = {key for key in names if cls.model_fields[key].default is None and given.get(key) is None}
        env = envs.make(cls.env_name, {key: value for key, value in given.items() if key not in unset})
        if eval_source:
            training, env = env, env.for_evaluation(None, None, [_named(eval_source, eval_sources or [])])
            check_held_out(training, env)
        return {**env.config.model_dump(exclude_unset=True), **own}

    @classmethod
    def _argument_names(cls) -> set[str]:
        return envs.env_type(cls.env_name).config_type.model_fields.keys() - set(Config.model_fields)

    def arguments(self) -> dict[str, Any]:
        """Only those that differ from their defaults, since a saved config states them all."""
        return dict(self.model_dump(mode="json", include=self._argument_names(), exclude_defaults=True))


class _Taskset:
    def __init__(self, config: Any) -> None:
        self.config, self.system_prompt = config, _system_prompt(config.system_prompt)
        self.tasks_per_step = getattr(config, "tasks_per_step", None)
        if self.tasks_per_step is not None:
            kind: type = type(self)
            self.__class__ = _endless(kind)
        named = json.dumps([config.env_name, config.arguments()], sort_keys=True)
        self.digest = hashlib.sha256(named.encode()).hexdigest()[:16]
        _envs.setdefault(self.digest, envs.make(config.env_name, config.arguments()))

    def load(self) -> Iterator[Task]:
        env = _loaded(self.digest)
        for position, task, step, epoch in for_training(env, self.tasks_per_step, may_be_evaluating=True):
            data = Data(
                id=task.id,
                name=task.id,
                prompt=task.question,
                system_prompt=env.system_prompt,
                env=self.digest,
                position=position,
                source=source_of(env, task),
                difficulty=task.difficulty,
                training_step=step,
                epoch=epoch,
            )
            yield Task(data, self.config.task)


@cache
def taskset_type(name: str) -> type:
    kind = envs.env_type(name)
    fields: dict[str, Any] = {
        key: (
            field.annotation,
            Field(field.get_default(call_default_factory=True), description=field.description),
        )
        for key, field in kind.config_type.model_fields.items()
        if key not in Config.model_fields
    }
    about = "How many tasks the trainer takes a step. Makes the taskset endless, and drives the curriculum."
    fields["tasks_per_step"] = (int | None, Field(None, ge=1, description=about))
    config: Any = create_model(f"{kind.__name__}Config", __base__=Config, **fields)
    config.env_name = name
    return types.new_class(f"{kind.__name__}Taskset", (_Taskset, vf.Taskset[Task, config]))


@cache
def _endless(kind: type) -> type:
    """Some versions of prime-rl read `INFINITE` from the class, and would list an endless taskset."""
    return type(kind.__name__, (kind,), {"INFINITE": True})


def _named(name: str, eval_sources: list[Any]) -> dict[str, Any]:
    if not eval_sources:
        raise UsageError("eval_source needs an arguments_file that has eval_sources.")
    by_name = {entry["name"]: entry for entry in checked_sources(eval_sources)}
    if name not in by_name:
        raise UsageError(unknown("eval_source", name, by_name))
    return by_name[name]


def _loaded(digest: str) -> Env:
    with _loading:
        _envs[digest].prepare()
    return _envs[digest]


def _system_prompt(given: str | None) -> str | None:
    """verifiers means a file by this argument, and our other hosts mean the text."""
    if given is None or not (os.path.isfile(given) or len(given.split()) == 1):  # noqa: PTH113
        return given
    try:
        return decode(Path(given).read_bytes())
    except OSError as error:
        raise UsageError(f"Can't read the system prompt's file: {error}") from None
