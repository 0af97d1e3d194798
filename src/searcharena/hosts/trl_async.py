"""TRL's AsyncGRPOTrainer, which unlike GRPOTrainer can train on a prompt that a prune has shortened."""

import asyncio
from collections import deque
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any

from aiohttp import ClientResponseError
from datasets import Dataset
from trl import AsyncGRPOConfig, AsyncGRPOTrainer
from trl.trainer.async_grpo_trainer import AsyncRolloutLoop, Rollout, TurnRecord

from searcharena.core.errors import PromptTooLong, UsageError
from searcharena.core.steps import Message
from searcharena.hosts.common import off_loop, source_of
from searcharena.hosts.rollout import Sampled, TokenRollout
from searcharena.hosts.training import Training
from searcharena.models.overflow import is_overflow

__all__ = ["ArenaConfig", "ArenaLoop", "ArenaTrainer", "train_dataset"]


@dataclass
class ArenaConfig(AsyncGRPOConfig):
    searcharena: dict[str, Any] = field(
        default_factory=dict,
        metadata={"help": "The settings of `Training`. max_completion_length is its max_turn_tokens."},
    )
    eval_every: int = field(default=50, metadata={"help": "Steps between two plays of the evaluation tasks."})

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.eval_every < 1:
            raise UsageError("eval_every must be at least 1. For no evaluation, leave out eval_sources.")
        training = _training(self)
        if training.max_turn_tokens != self.max_completion_length:
            raise UsageError("Set max_completion_length, and leave max_turn_tokens out.")
        if self.token_budget is not None and self.token_budget < training.max_length:
            raise UsageError(
                f"token_budget must be at least max_length, {training.max_length}. TRL drops longer samples, "
                "so a policy could keep an episode out of the loss."
            )


def _training(config: ArenaConfig) -> Training:
    return Training.parse({"max_turn_tokens": config.max_completion_length, **config.searcharena})


def train_dataset(config: ArenaConfig) -> Dataset:
    """A row for each task, shuffled, since this trainer takes rows in order. Rows hold no labels."""
    training = _training(config)
    rows = [{"prompt": training.opening("train", n), "position": n} for n in training.order("train")]
    return Dataset.from_list(rows)


class ArenaLoop(AsyncRolloutLoop):
    async def setup(self) -> None:
        self._training = _training(self.config)
        self._waiting: deque[tuple[int, int, int]] = deque()
        """The position, step and epoch of each rollout that has yet to start. TRL starts them in order."""
        self._evaluation: asyncio.Task[None] | None = None
        self._next_evaluation = 0
        await off_loop(self._training.check, self.tokenizer)

    async def close(self) -> None:
        if self._evaluation:
            self._evaluation.cancel()
            await asyncio.gather(self._evaluation, return_exceptions=True)

    def filter_prompt(self, row_index: int, row: dict[str, Any], epoch: int) -> bool:
        """This is the one hook that sees a group's row. The step is fixed here for the whole group."""
        # Version 1 is the policy before any step.
        step = max(self.model_version - 1, 0) * self.config.weight_sync_steps
        self._waiting.extend([(row["position"], step, epoch)] * self.config.num_generations)
        self._evaluate_if_due(step)
        return True

    async def generate_one(self, prompt: list[Message], tools: list[Any], group_id: int = 0) -> Rollout:
        rollout, records = await self._play("train", *self._waiting.popleft())
        self._log(rollout)
        if rollout.score is None:
            return Rollout(completion=[], completion_ids=[], turns=[], reward=None)

        turns = [_cut(record, length) for record, length in zip(records, rollout.turn_lengths, strict=True)]
        calls = [step for step in rollout.episode.steps if step.tool is not None]
        return Rollout(
            completion=rollout.episode.messages()[len(prompt) :],
            completion_ids=[token for turn in turns for token in turn.output_ids],
            turns=turns,
            tool_call_count=len(calls),
            tool_failure_count=sum(call.error for call in calls),
            reward=rollout.score.reward,
        )

    async def _play(
        self, split: str, position: int, step: int, epoch: int = 0
    ) -> tuple[TokenRollout, list[TurnRecord]]:
        records: list[TurnRecord] = []

        async def sample(prompt_ids: list[int]) -> Sampled:
            try:
                records.append(await self.generate_one_turn(prompt_ids))
            except ClientResponseError as error:
                if is_overflow(error.status, error.message):
                    raise PromptTooLong(error.message) from error
                raise
            return Sampled(records[-1].output_ids, records[-1].output_log_probs)

        episode = await off_loop(self._training.start, split, position, step, epoch)
        return await self._training.rollout(episode, self.tokenizer).run(sample), records

    def _evaluate_if_due(self, step: int) -> None:
        """This trainer has no evaluation of its own, so it runs here, beside the training rollouts."""
        if self._evaluation and self._evaluation.done():
            self._evaluation.result()  # an error in it stops the training
            self._evaluation = None
        if "eval" in self._training.splits and step >= self._next_evaluation and not self._evaluation:
            self._next_evaluation = step - step % self.config.eval_every + self.config.eval_every
            self._evaluation = asyncio.create_task(self._evaluate(step))

    async def _evaluate(self, step: int) -> None:
        at_once = asyncio.Semaphore(max(self.config.max_concurrent_rollouts // 4, 1))

        async def play(position: int) -> TokenRollout:
            async with at_once:
                return (await self._play("eval", position, step))[0]

        for rollout in await asyncio.gather(*map(play, self._training.order("eval"))):
            self._log(rollout, "eval/")

    def _log(self, rollout: TokenRollout, prefix: str = "") -> None:
        source = source_of(rollout.episode.env, rollout.episode.task)
        for name, value in rollout.metrics.items():
            total_and_count = self._rates[f"{prefix}{source}/{name}"]
            total_and_count[0] += value
            total_and_count[1] += 1


def _cut(record: TurnRecord, length: int) -> TurnRecord:
    """TRL sends no stop strings, so in the tag dialect a turn may end before its sample does."""
    outputs = {name: value for name, value in vars(record).items() if name.startswith("output_")}
    return replace(record, **{name: value[:length] for name, value in outputs.items() if value is not None})


class ArenaTrainer(AsyncGRPOTrainer):
    loop_cls = ArenaLoop

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if not find_spec("kernels"):  # TRL imports it only at the first forward pass
            raise UsageError('AsyncGRPOTrainer needs the kernels package. Run: pip install "trl[kernels]".')
        super().__init__(*args, **kwargs)
