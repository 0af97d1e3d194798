"""TRL's GRPOTrainer: data sets, an environment factory and a reward function.

TRL calls tools one by one, and doesn't say where a turn ends or that the model gave a plain reply. So a
rollout is played twice. The first time gives the model its results. The second, at scoring, takes the
transcript turn by turn, with the results of the first, and so earns what it would in any other host.

TRL has no loop for tags, so for those `rollout_func` plays each episode, once.
"""

import asyncio
import copy
import inspect
import json
import logging
import operator
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial, reduce
from pathlib import Path
from types import GenericAlias
from typing import Any

from searcharena.core.env import Env
from searcharena.core.episode import MAX_CALLS_PER_TURN, Episode, Score
from searcharena.core.errors import Fault, UsageError, require
from searcharena.core.steps import Message, Step, Stop
from searcharena.core.task import Task
from searcharena.core.tools import Arguments, Tool
from searcharena.hosts.common import (
    find,
    first_step,
    in_order,
    load_for_training,
    off_loop,
    over_file,
    source_of,
)
from searcharena.hosts.trl_tags import roll_out

__all__ = ["Arena", "load"]

SCORED_AT_ONCE = 16

_NEEDS_FACTORY = "Pass environment_factory=arena.environment_factory to GRPOTrainer too."
_ONLY_APPENDS = (
    "GRPOTrainer only appends to a prompt, so it can't drop turns or pin a note, as this environment does. "
    "Use context='prune' or 'keep', or train with verl, Tinker or TRL's AsyncGRPOTrainer."
)
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "object": dict}

log = logging.getLogger(__name__)


def load(name: str | type[Env] = "context-1", file: str | Path | None = None, /, **arguments: Any) -> "Arena":
    """Takes the environment's arguments and `eval_sources`, over those in a `file`, written `@FILE`."""
    require("trl", "trl")
    return Arena(load_for_training(name, over_file(file, arguments)))


class Arena:
    """Give GRPOTrainer its data sets, `environment_factory`, `rollout_func` and `reward`."""

    def __init__(self, splits: Mapping[str, Env]) -> None:
        self.env, self._splits = splits["train"], splits
        self._trainer_state: Any = None
        if self.env.rewrites_prompt:
            raise UsageError(_ONLY_APPENDS)
        if self.env.budget:
            log.warning(
                "GRPOTrainer only appends to a prompt. Pruning frees budget there but doesn't shorten the "
                "prompt, and the model's own text is bounded only by max_completion_length."
            )
        waits = self.env.waits_on_io  # TRL runs async tools together
        methods = {tool["function"]["name"]: _method(tool["function"], waits) for tool in self.env.tools}
        self._rollout_type = type(type(self.env).__name__, (_Rollout,), methods)

    @cached_property
    def train_dataset(self) -> Any:
        return self._dataset("train")

    @cached_property
    def eval_dataset(self) -> Any:
        """None unless tasks for evaluation were named."""
        return self._dataset("eval") if "eval" in self._splits else None

    def environment_factory(self) -> Any:
        return self._rollout_type(self)

    @property
    def rollout_func(self) -> Callable[[Any, Any], dict[str, Any]] | None:
        """None where the model acts by tool calls, which TRL's own loop runs."""
        return self._roll_out if self.env.dialect.stop_strings else None

    def _roll_out(self, prompts: Sequence[list[Message]], trainer: Any) -> dict[str, Any]:
        if not trainer.environments:
            raise UsageError(_NEEDS_FACTORY)
        self._trainer_state = trainer.state
        return roll_out([rollout._begin(self._step) for rollout in trainer.environments], prompts, trainer)

    def reward(
        self,
        completions: Sequence[Sequence[Message]],
        environments: Sequence["_Rollout"] | None = None,
        trainer_state: Any = None,
        log_metric: Callable[[str, float], None] = lambda name, value: None,
        **_: Any,
    ) -> list[float | None]:
        """None for a fault, which TRL leaves out of its group. Logs every metric, by source."""
        if environments is None:
            raise UsageError(_NEEDS_FACTORY)
        self._trainer_state = trainer_state

        def score_of(completion: Sequence[Message], rollout: _Rollout) -> Score | None:
            return rollout._score(completion, self._step) if isinstance(rollout, self._rollout_type) else None

        # A judge is asked here, so the rollouts are scored together.
        with ThreadPoolExecutor(SCORED_AT_ONCE if self.env.waits_on_io else 1) as threads:
            scores = list(threads.map(score_of, completions, environments))
        rewards: list[float | None] = []
        for score, rollout in zip(scores, environments, strict=True):
            if not isinstance(rollout, self._rollout_type):  # another environment's, in a mixed run
                rewards.append(None)
                continue
            rewards.append(score.reward if score else None)
            logged = {"fault": 0.0, "reward": score.reward, **score.metrics} if score else {"fault": 1.0}
            for name, value in logged.items():
                log_metric(f"{source_of(self.env, rollout._episode.task)}/{name}", value)
        return rewards

    @property
    def _step(self) -> int:
        """TRL shows its state only to reward functions, but goes on counting in that same object."""
        return first_step(self.env) + (self._trainer_state.global_step if self._trainer_state else 0)

    @property
    def _epoch(self) -> int:
        return int(getattr(self._trainer_state, "epoch", None) or 0)

    def _drawn_later(self, split: str) -> bool:
        return split == "train" and self.env.curriculum.draws_tasks

    def _dataset(self, split: str) -> Any:
        from datasets import Dataset

        env, rows = self._splits[split], []
        for position, task, *_ in in_order(env):
            shown = Task("", "") if self._drawn_later(split) else task
            prompt = Episode(env, shown).messages()
            rows.append({"prompt": prompt, "task_id": shown.id, "split": split, "position": position})
        return Dataset.from_list(rows)


class _Rollout:
    """TRL makes a tool of every public method but `reset`."""

    def __init__(self, arena: Arena) -> None:
        self._arena = arena

    def reset(self, *, task_id: str, split: str, position: int, **_: Any) -> str | None:
        """Returns the question if the row has none. TRL adds it to the prompt."""
        arena = self._arena
        self._env = env = arena._splits[split].in_epoch(arena._epoch if split == "train" else 0)
        self._results: defaultdict[Any, deque[Step | Exception]] = defaultdict(deque)
        self._in_order = asyncio.Lock()
        if arena._drawn_later(split):
            # Seeded by the row and the step, so the rollouts of a group get one task, on any rank.
            task = env.sample(arena._step * len(arena.env.tasks) + position, training_step=arena._step)
        else:
            task = find(env, position, task_id)
        live = _through(env, self._record)
        live.grade = lambda task, answer: None  # type: ignore[method-assign]  # the second play grades it
        self._episode = _Live(live, task)
        self._played: Episode | None = None
        return task.question if arena._drawn_later(split) else None

    def _begin(self, training_step: int) -> Episode:
        self._played = self._env.start(self._episode.task, training_step=training_step)
        return self._played

    def _call(self, tool: str, arguments: Mapping[str, Any]) -> str:
        if self._episode.done:
            return "Error: Not run: the episode has ended."
        try:
            return self._episode.call(tool, arguments).text
        except Fault as fault:
            log.warning("A rollout gets no reward: %s", fault)
            return "Error: the tool is down, and the episode has ended."

    def _record(self, tool: Tool, episode: Episode, arguments: Arguments) -> Step:
        results = self._results[_circumstances(tool, episode, arguments)]
        try:
            results.append(step := tool.run(episode, arguments))
        except Exception as error:  # TRL shows even a bug to the model and goes on; scoring raises it again
            results.append(error)
            raise
        return step

    def _score(self, completion: Sequence[Message], training_step: int) -> Score | None:
        if self._played:
            try:
                return self._played.score()
            except Fault:
                return None
        if self._arena.rollout_func:
            raise UsageError(f"{self._env.name} acts by tags. Pass rollout_func=arena.rollout_func too.")
        results = {key: deque(queue) for key, queue in self._results.items()}

        def recall(tool: Tool, episode: Episode, arguments: Arguments) -> Step:
            queue = results.get(_circumstances(tool, episode, arguments))
            result = queue.popleft() if queue else tool.run(episode, arguments)
            if isinstance(result, Exception):
                raise result
            return result

        episode = Episode(_through(self._env, recall), self._episode.task, training_step)
        try:
            for message in completion:
                if message["role"] == "assistant" and not episode.done:
                    episode.act(message)
            if not episode.done:
                # TRL stops at a reply in which it finds no call, or else it ran out of room.
                last = completion[-1] if completion else {}
                is_unfinished_reply = last.get("role") == "assistant" and not last.get("tool_calls")
                episode.end(Stop.TOKEN_LIMIT if is_unfinished_reply else Stop.CONTEXT_LIMIT)
            if any(step.first_turn or step.note is not None for step in episode.steps):
                raise UsageError(_ONLY_APPENDS)
            return None if self._episode.stop is Stop.FAULT else episode.score()
        except Fault:
            return None


class _Live(Episode):
    """Every call is a turn here, so the turn limit allows as many calls as that many turns could hold."""

    @property
    def turns(self) -> int:
        return super().turns if self.env.counts_calls else len(self.steps) // MAX_CALLS_PER_TURN


def _through(env: Env, run: Callable[[Tool, Episode, Arguments], Step]) -> Env:
    """The environment, with every tool call passing through `run`."""
    twin = copy.copy(env)
    twin.after_turn = lambda episode: None  # type: ignore[method-assign]  # TRL would show no such edit
    twin.toolbox = {name: replace(tool, run=partial(run, tool)) for name, tool in env.toolbox.items()}
    return twin


def _circumstances(tool: Tool, episode: Episode, arguments: Arguments) -> Any:
    """All that a result depends on: the call, and the chunks shown and pruned before it."""
    context = tuple(
        (step.tool, step.passages, step.pruned) for step in episode.steps if step.passages or step.pruned
    )
    return tool.name, arguments.model_dump_json(), context


def _annotation(spec: Mapping[str, Any]) -> Any:
    if "anyOf" in spec:
        return reduce(operator.or_, map(_annotation, spec["anyOf"]))
    if spec.get("type") == "array":
        return GenericAlias(list, _annotation(spec.get("items", {})))
    return _TYPES.get(spec.get("type", ""), str)


def _method(schema: Mapping[str, Any], waits: bool) -> Any:
    """A method from whose signature and docstring transformers gets the tool's schema back."""
    name, properties = schema["name"], schema["parameters"]["properties"]

    def call(self: _Rollout, /, **arguments: Any) -> str:
        return self._call(name, arguments)

    async def call_and_wait(self: _Rollout, /, **arguments: Any) -> str:
        async with self._in_order:
            return await off_loop(self._call, name, arguments)

    parameters = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)]
    lines = []
    for key, spec in properties.items():
        default = inspect.Parameter.empty if key in schema["parameters"]["required"] else None
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(key, kind, default=default, annotation=_annotation(spec)))
        choices = f" (choices: {json.dumps(spec['enum'])})" if "enum" in spec else ""
        # A signature can't state the fields of an object, so the description does.
        nested = "properties" in spec.get("items", spec)
        shape = f" Its JSON schema is {json.dumps(spec)}" if nested else ""
        lines.append(f"    {key}: {spec.get('description', key.replace('_', ' '))}{shape}{choices}")

    method: Any = call_and_wait if waits else call
    method.__name__ = method.__qualname__ = name
    method.__signature__ = inspect.Signature(parameters)
    method.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters[1:]}
    method.__doc__ = "\n".join([schema["description"] or name, "", "Args:", *lines])
    return method
