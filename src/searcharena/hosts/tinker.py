"""tinker-cookbook: give `rl.train.Config` a `DatasetBuilder`.

The environment works on tokens, so the cookbook starts a new datum exactly where a prune rewrote the prompt.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import chz
import tinker
from tinker_cookbook.exceptions import AllTrajectoriesFailedError
from tinker_cookbook.rl import types as rl
from tinker_cookbook.tokenizer_utils import get_tokenizer

from searcharena.hosts.common import off_loop
from searcharena.hosts.rollout import Sampled, TokenRollout
from searcharena.hosts.training import Training

__all__ = ["DatasetBuilder"]


class Env(rl.Env):
    def __init__(self, rollout: TokenRollout) -> None:
        self.rollout = rollout

    async def initial_observation(self) -> Any:
        if self.rollout.prompt is None:
            return rl.InitialObservationOverflow(reward=0.0)
        return tinker.ModelInput.from_ints(self.rollout.prompt), self.rollout.rendering.stop

    async def step(self, action: list[int], *, extra: Any = None) -> Any:
        cut_off = extra["stop_reason"] == "length" if extra and "stop_reason" in extra else None
        await self.rollout.take(Sampled(action, cut_off=cut_off))
        prompt = self.rollout.prompt
        return rl.StepResult(
            reward=0.0,  # the group is paid at its end, when its faults are known
            episode_done=prompt is None,
            next_observation=tinker.ModelInput.from_ints(prompt or []),
            next_stop_condition=self.rollout.rendering.stop,
        )


@dataclass(frozen=True)
class Group(rl.EnvGroupBuilder):
    training: Training
    model_name: str
    split: str
    position: int
    step: int
    size: int
    epoch: int = 0

    async def make_envs(self) -> list[Env]:
        tokenizer, envs = get_tokenizer(self.model_name), []
        for _ in range(self.size):
            episode = await off_loop(self.training.start, self.split, self.position, self.step, self.epoch)
            envs.append(Env(self.training.rollout(episode, tokenizer)))
        return envs

    async def compute_group_rewards(
        self, trajectory_group: list[Any], env_group: Sequence[Env]
    ) -> list[tuple[float, dict[str, float]]]:
        """The cookbook needs a number for every rollout. A fault gets the others' mean, so no advantage.

        Evaluation keeps a group of faults, so that they are counted. The metric `reward` leaves them out.
        """
        rollouts = [env.rollout for env in env_group]
        earned = [rollout.score.reward for rollout in rollouts if rollout.score]
        if not earned and self.split == "train":
            raise AllTrajectoriesFailedError("Every rollout of a group ended in a fault.")
        return [(r.score.reward if r.score else fmean(earned or [0.0]), r.metrics) for r in rollouts]

    def logging_tags(self) -> list[str]:
        return [self.training.source(self.split, self.position, self.step, self.epoch)]


class Batches(rl.RLDataset):
    """Batch N is training step N. The tasks are shuffled again for each pass over them."""

    def __init__(self, builder: "DatasetBuilder", split: str) -> None:
        self._builder, self._split = builder, split
        self._training = Training.parse(builder.searcharena)
        self._tasks = len(self._training.order(split))

    def __len__(self) -> int:
        if self._split == "train":
            return self._builder.steps
        return math.ceil(self._tasks / self._builder.groups_per_batch)

    def get_batch(self, index: int) -> list[Group]:
        builder, groups = self._builder, []
        step, size = (index, builder.group_size) if self._split == "train" else (0, 1)
        for number in range(index * builder.groups_per_batch, (index + 1) * builder.groups_per_batch):
            epoch, row = divmod(number, self._tasks)
            if self._split == "train" or epoch == 0:
                position = self._training.order(self._split, epoch)[row]
                groups.append(
                    Group(self._training, builder.model_name, self._split, position, step, size, epoch)
                )
        return groups


@chz.chz
class DatasetBuilder(rl.RLDatasetBuilder):
    model_name: str
    searcharena: dict[str, Any]
    """The settings of `Training`. Give the trainer its `max_turn_tokens` as `max_tokens`."""
    steps: int = 300
    groups_per_batch: int = 16
    group_size: int = 8

    async def __call__(self) -> tuple[Batches, Batches | None]:
        training = Training.parse(self.searcharena)
        training.check(get_tokenizer(self.model_name))
        return Batches(self, "train"), Batches(self, "eval") if "eval" in training.splits else None
