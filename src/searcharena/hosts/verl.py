"""verl's v1 trainer: a data set, an agent loop, and a sampler that logs the metrics of training episodes.

The settings of `Training` stand under `data.searcharena`. verl's workers import this module for the data set,
which registers the loop.
"""

from collections import defaultdict
from statistics import fmean
from typing import Any
from uuid import uuid4

import torch
import transfer_queue
from omegaconf import OmegaConf
from verl.experimental.agent_loop.agent_loop import AgentLoopBase, AgentLoopMetrics, AgentLoopOutput, register
from verl.trainer.ppo.v1.replay_buffer import ReplayBuffer

from searcharena.errors import UsageError
from searcharena.hosts.common import off_loop
from searcharena.hosts.rollout import Sampled
from searcharena.hosts.training import Training

__all__ = ["AgentLoop", "MetricsSampler", "Tasks"]

AGENT_NAME = "searcharena"


def _training(data_config: Any) -> Training:
    if "searcharena" not in data_config:
        raise UsageError("Name the environment and its arguments under data.searcharena.")
    settings: Any = OmegaConf.to_container(data_config.searcharena, resolve=True)
    return Training.parse(settings)


class Tasks(torch.utils.data.Dataset):
    """`data.train_files` and `data.val_files` name a split: `train` or `eval`. Rows hold no labels."""

    def __init__(self, data_files: str, tokenizer: Any, config: Any, max_samples: int = -1, **_: Any) -> None:
        self._training, self._split = _training(config), str(data_files)
        self._training.check(tokenizer)
        positions = self._training.order(self._split)
        self._positions = positions[:max_samples] if max_samples > 0 else positions

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, row: int) -> dict[str, Any]:
        position = self._positions[row]
        return {
            "agent_name": AGENT_NAME,
            "data_source": self._training.splits[self._split].name,
            "raw_prompt": self._training.opening(self._split, position),
            "index": position,
            "extra_info": {"split": self._split, "index": position},
            "reward_model": {"style": "rule", "ground_truth": ""},
            "dummy_tensor": torch.zeros(1, dtype=torch.uint8),  # a verl batch needs one tensor
        }


@register(AGENT_NAME)
class AgentLoop(AgentLoopBase):
    async def run(self, sampling_params: dict[str, Any], **row: Any) -> list[AgentLoopOutput]:
        """An output for each sequence, and none for a fault, which verl then leaves out of its group."""
        if not self.config.trainer.use_v1:
            raise UsageError("An episode that prunes is several samples, which needs trainer.use_v1=true.")
        training, request_id = _training(self.data_config), uuid4().hex
        if training.max_length > (self.rollout_config.max_model_len or training.max_length):
            raise UsageError("data.searcharena.max_length is more than the rollout's max_model_len.")
        step = int(row["global_steps"])
        versions: list[int | None] = []

        async def sample(prompt: list[int]) -> Sampled:
            limited = {**sampling_params, "max_tokens": training.max_turn_tokens}
            output = await self.server_manager.generate(
                request_id, prompt_ids=prompt, sampling_params=limited
            )
            versions.extend(output.extra_fields.get(f"{end}_global_steps") for end in ("min", "max"))
            return Sampled(output.token_ids, output.log_probs)

        place = row["extra_info"]
        # verl counts its steps from 1.
        episode = await off_loop(training.start, place["split"], place["index"], max(step - 1, 0))
        rollout = await training.rollout(episode, self.tokenizer).run(sample)
        if rollout.score is None:
            return []

        known = [version for version in versions if version is not None] or [step]
        outputs = []
        for sequence in rollout.sequences:
            first = sequence.mask.index(1)
            extra_fields = {
                "reward_extra_info": rollout.metrics,
                "group_size": self.rollout_config.n,
                "min_global_steps": min(known),
                "max_global_steps": max(known),
            }
            output = AgentLoopOutput(
                prompt_ids=sequence.ids[:first],
                response_ids=sequence.ids[first:],
                response_mask=sequence.mask[first:],
                response_logprobs=sequence.logprobs[first:] if sampling_params.get("logprobs") else None,
                reward_score=rollout.score.reward,
                num_turns=len(rollout.turn_lengths),
                metrics=AgentLoopMetrics(),
                extra_fields=extra_fields,
            )
            outputs.append(output)
        return outputs


class MetricsSampler(ReplayBuffer):
    """verl logs an environment's metrics only at validation. This adds them to each training step."""

    def sample(self, global_steps: int, partition_id: str, batch_size: int) -> tuple[Any, dict[str, Any]]:
        batch, logged = super().sample(global_steps, partition_id, batch_size)
        firsts = [key for key in batch.keys if key.endswith("_0")]  # one sequence of each episode
        if partition_id != "train" or not firsts:
            return batch, logged
        stored = transfer_queue.kv_batch_get(firsts, partition_id, select_fields=["extra_fields"])
        episodes = [getattr(fields, "data", fields) for fields in stored["extra_fields"]]
        values = defaultdict(list)
        for fields in episodes:
            for name, value in fields["reward_extra_info"].items():
                values[name].append(value)
        means = {name: fmean(numbers) for name, numbers in values.items()}
        means["fault"] = 1 - len(episodes) / (batch_size * episodes[0]["group_size"])
        return batch, {**logged, **{f"env/{name}": mean for name, mean in means.items()}}
