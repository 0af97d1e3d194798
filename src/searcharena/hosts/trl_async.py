"""TRL's AsyncGRPOTrainer, which unlike GRPOTrainer can train on a prompt that a prune has shortened."""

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
from searcharena.hosts.rollout import Sampled
from searcharena.hosts.training import Training
from searcharena.models.overflow import is_overflow

__all__ = ["ArenaConfig", "ArenaLoop", "ArenaTrainer", "train_dataset"]


@dataclass
class ArenaConfig(AsyncGRPOConfig):
    searcharena: dict[str, Any] = field(
        default_factory=dict,
        metadata={"help": "The settings of `Training`. max_completion_length is its max_turn_tokens."},
    )

    def __post_init__(self) -> None:
        super().__post_init__()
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
        self._groups_begun = 0
        self._rows: dict[int, deque[tuple[int, int, int]]] = {}
        """For each group, the position, step and epoch of each rollout that has yet to start."""
        await off_loop(self._training.check, self.tokenizer)

    def filter_prompt(self, row_index: int, row: dict[str, Any], epoch: int) -> bool:
        """This is the one hook that sees a group's row. The step is fixed here for the whole group."""
        # Version 1 is the policy before any step.
        step = max(self.model_version - 1, 0) * self.config.weight_sync_steps
        self._rows[self._groups_begun] = deque([(row["position"], step, epoch)] * self.config.num_generations)
        self._groups_begun += 1
        return True

    async def generate_one(self, prompt: list[Message], tools: list[Any], group_id: int = 0) -> Rollout:
        position, step, epoch = self._rows[group_id].pop()
        if not self._rows[group_id]:
            del self._rows[group_id]
        records: list[TurnRecord] = []

        async def sample(prompt_ids: list[int]) -> Sampled:
            try:
                records.append(await self.generate_one_turn(prompt_ids))
            except ClientResponseError as error:
                if is_overflow(error.status, error.message):
                    raise PromptTooLong(error.message) from error
                raise
            return Sampled(records[-1].output_ids, records[-1].output_log_probs)

        episode = await off_loop(self._training.start, "train", position, step, epoch)
        rollout = await self._training.rollout(episode, self.tokenizer).run(sample)
        for name, value in rollout.metrics.items():
            total_and_count = self._rates[f"{source_of(episode.env, episode.task)}/{name}"]
            total_and_count[0] += value
            total_and_count[1] += 1
        if rollout.score is None:
            return Rollout(completion=[], completion_ids=[], turns=[], reward=None)

        turns = [_cut(record, length) for record, length in zip(records, rollout.turn_lengths, strict=True)]
        calls = [step for step in episode.steps if step.tool is not None]
        return Rollout(
            completion=episode.messages()[len(prompt) :],
            completion_ids=[token for turn in turns for token in turn.output_ids],
            turns=turns,
            tool_call_count=len(calls),
            tool_failure_count=sum(call.error for call in calls),
            reward=rollout.score.reward,
        )


def _cut(record: TurnRecord, length: int) -> TurnRecord:
    """TRL sends no stop strings, so in the tag dialect a turn may end before its sample does."""
    outputs = {name: value for name, value in vars(record).items() if name.startswith("output_") and value}
    return replace(record, **{name: value[:length] for name, value in outputs.items()})


class ArenaTrainer(AsyncGRPOTrainer):
    loop_cls = ArenaLoop

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if not find_spec("kernels"):  # TRL imports it only at the first forward pass
            raise UsageError('AsyncGRPOTrainer needs the kernels package. Run: pip install "trl[kernels]".')
        super().__init__(*args, **kwargs)
