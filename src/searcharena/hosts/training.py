"""What verl, TRL's asynchronous trainer and Tinker share: their settings, and the task for each row."""

import json
import logging
import os
import random
import threading
from functools import cache
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from searcharena.common.argument_files import read_argument_file
from searcharena.core.config import Config
from searcharena.core.env import Env
from searcharena.core.episode import Episode
from searcharena.core.errors import UsageError
from searcharena.core.steps import Message, text_of
from searcharena.core.task import Task
from searcharena.hosts.common import first_step, load_for_training, source_of
from searcharena.hosts.rendering import Rendering, make_renderer
from searcharena.hosts.rollout import TokenRollout

__all__ = ["Training"]

_loading = threading.Lock()

log = logging.getLogger(__name__)


class Training(Config):
    """Plain data, so that it can go to a trainer's workers. Each process loads the environment once."""

    env: str = Field("context-1", description="An environment's name, or `module:Class`.")
    arguments: dict[str, Any] = Field(
        default_factory=dict, description="Its arguments and `eval_sources`, or `@FILE` for a file of them."
    )
    renderer: str | dict[str, Any] | None = Field(
        None, description="The name or config of a renderer. With none, the tokenizer's name decides."
    )
    max_turn_tokens: int = Field(1024, ge=1, description="The most tokens sampled in a turn.")
    max_length: int = Field(16384, ge=2, description="The most tokens in a sequence, prompt included.")

    @field_validator("arguments", mode="before")
    @classmethod
    def _from_a_file(cls, arguments: Any) -> Any:
        is_a_file = isinstance(arguments, str) and arguments.startswith("@")
        return read_argument_file(arguments[1:]) if is_a_file else arguments

    @model_validator(mode="after")
    def _a_turn_fits(self) -> Self:
        if self.max_turn_tokens >= self.max_length:
            raise ValueError("max_length must leave room for a prompt beside max_turn_tokens.")
        return self

    @property
    def splits(self) -> dict[str, Env]:
        try:
            arguments = json.dumps(self.arguments, sort_keys=True, default=os.fspath)
        except TypeError:
            raise UsageError(
                "The arguments go to other processes, so name a function as module:name, and tasks by a path."
            ) from None
        with _loading:
            return _load(self.env, arguments)

    def order(self, split: str, epoch: int = 0) -> list[int]:
        """The positions of a split's tasks. Those for training are shuffled."""
        positions = list(range(len(self._env(split).tasks)))
        if split == "train":
            random.Random(f"epoch {epoch}").shuffle(positions)
        return positions

    def opening(self, split: str, position: int) -> list[Message]:
        """A row's prompt, for the trainer's logs. It has no question where the curriculum draws the task."""
        env = self._env(split)
        return Episode(env, Task("", "") if self._draws(split) else env.tasks[position]).messages()

    def source(self, split: str, position: int, step: int = 0, epoch: int = 0) -> str:
        """The name under which the results of `start` with the same arguments are logged."""
        episode = self.start(split, position, step, epoch)
        return source_of(episode.env, episode.task)

    def start(self, split: str, position: int, step: int, epoch: int = 0) -> Episode:
        """The episode for a row, once the trainer has taken `step` steps. A group's rollouts get one task.

        `epoch` counts the trainer's passes over its rows.
        """
        env = self._env(split).in_epoch(epoch if split == "train" else 0)
        step += first_step(env)
        if self._draws(split):
            task = env.sample((step + epoch) * len(self._env(split).tasks) + position, training_step=step)
        elif 0 <= position < len(env.tasks):
            task = env.tasks[position]
        else:
            raise UsageError(f"The {split} split has {len(env.tasks)} tasks, so no position {position}.")
        return env.start(task, training_step=step)

    def rollout(self, episode: Episode, tokenizer: Any) -> TokenRollout:
        rendering = Rendering(episode.env, tokenizer, _renderer(tokenizer, json.dumps(self.renderer)))
        return TokenRollout(
            episode, rendering, max_turn_tokens=self.max_turn_tokens, max_length=self.max_length
        )

    def check(self, tokenizer: Any) -> None:
        """Refuse now what would otherwise fail every rollout, and warn of limits that disagree."""
        episode = self.start("train", 0, 0)
        rollout = self.rollout(episode, tokenizer)
        rollout.rendering.check_tools()
        prompt = rollout.prompt
        if prompt is None:
            raise UsageError(f"The first prompt and a turn don't fit in {self.max_length} tokens.")
        room = self.max_length - self.max_turn_tokens - len(prompt)
        budget = _budget_tokens(episode, tokenizer)
        if budget > room:
            log.warning(
                "The environment's context holds about %d tokens, but max_length leaves room for %d. An "
                "episode can end as context_limit while the model is told that it has room. Raise "
                "max_length, or make the context smaller.",
                *(budget, room),
            )

    def _env(self, split: str) -> Env:
        if split not in self.splits:
            raise UsageError(
                f"There is no {split!r} split. There is train, and eval with eval_sources or eval_split."
            )
        return self.splits[split]

    def _draws(self, split: str) -> bool:
        return split == "train" and self.splits[split].curriculum.draws_tasks


def _budget_tokens(episode: Episode, tokenizer: Any) -> int:
    """The environment's bounded context in the model's tokens, at the rate that the opening text shows."""
    budget, count = episode.env.budget, episode.env.count
    if not budget:
        return 0
    text = "\n".join(map(text_of, episode.messages()))
    return int(budget * len(tokenizer.encode(text, add_special_tokens=False)) / max(count(text), 1))


@cache
def _load(name: str, arguments: str) -> dict[str, Env]:
    return load_for_training(name, json.loads(arguments))


@cache
def _renderer(tokenizer: Any, choice: str) -> Any:
    return make_renderer(tokenizer, json.loads(choice))
