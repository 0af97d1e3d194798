"""verl's v1 trainer: a data set, an agent loop, and a sampler for metrics and faults.

The settings of `Training` stand under `data.searcharena`. verl's workers import this module for the data set,
which registers the loop.
"""

from collections import Counter, defaultdict
from statistics import fmean
from typing import Any
from uuid import uuid4

import torch
import transfer_queue
from omegaconf import OmegaConf
from verl.experimental.agent_loop.agent_loop import AgentLoopBase, AgentLoopMetrics, AgentLoopOutput, register
from verl.trainer.ppo.v1.replay_buffer import ReplayBuffer

from searcharena.core.errors import Fault, UsageError
from searcharena.hosts.common import off_loop, source_of
from searcharena.hosts.rollout import Sampled
from searcharena.hosts.training import Training

__all__ = ["AgentLoop", "MetricsSampler", "Tasks"]

AGENT_NAME = "searcharena"


def _training(data_config: Any) -> Training:
    if "searcharena" not in data_config:
        raise UsageError("Name the environment and its arguments under data.searcharena.")
    settings: Any = OmegaConf.to_container(data_config.searcharena, resolve=True)
    return Training.parse(settings)


def _check_trainer(training: Training, data_config: Any) -> None:
    """verl only logs an agent loop's errors, so the data set looks at the config around its own part."""
    if not OmegaConf.select(data_config, "..trainer.use_v1"):
        raise UsageError("An episode that prunes is several samples, which needs trainer.use_v1=true.")
    served = OmegaConf.select(data_config, "..actor_rollout_ref.rollout.max_model_len")
    if served and training.max_length > served:
        raise UsageError(
            f"data.searcharena.max_length, {training.max_length}, is more than the rollout's max_model_len, "
            f"{served}."
        )


class Tasks(torch.utils.data.Dataset):
    """`data.train_files` and `data.val_files` name a split: `train` or `eval`. Rows hold no labels."""

    def __init__(self, data_files: str, tokenizer: Any, config: Any, max_samples: int = -1, **_: Any) -> None:
        self._training, self._split = _training(config), str(data_files)
        _check_trainer(self._training, config)
        self._training.check(tokenizer)
        positions = self._training.order(self._split)
        self._positions = positions[:max_samples] if max_samples > 0 else positions

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, row: int) -> dict[str, Any]:
        position = self._positions[row]
        # A training row's task may be drawn only when it is played, so its source is logged then.
        is_training = self._split == "train"
        source = self._training.env if is_training else self._training.source(self._split, position)
        return {
            "agent_name": AGENT_NAME,
            "data_source": source,
            "raw_prompt": self._training.opening(self._split, position),
            "index": position,
            "extra_info": {"split": self._split, "index": position, "rows": len(self)},
            "reward_model": {"style": "rule", "ground_truth": ""},
            "dummy_tensor": torch.zeros(1, dtype=torch.uint8),  # a verl batch needs one tensor
        }


@register(AGENT_NAME)
class AgentLoop(AgentLoopBase):
    async def run(self, sampling_params: dict[str, Any], **row: Any) -> list[AgentLoopOutput]:
        """An output for each sequence, and none for a fault, which verl then leaves out of its group."""
        training, request_id = _training(self.data_config), uuid4().hex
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
        taken = max(step - 1, 0)
        epoch = taken // max(place["rows"] // self.data_config.train_batch_size, 1)
        episode = await off_loop(training.start, place["split"], place["index"], taken, epoch)
        rollout = await training.rollout(episode, self.tokenizer).run(sample)
        if rollout.score is None:
            return []

        known = [version for version in versions if version is not None] or [step]
        metrics = rollout.metrics
        reward = metrics.pop("reward")  # verl's validation has its own list of this name, and would add to it
        outputs = []
        for sequence in rollout.sequences:
            first = sequence.mask.index(1)
            extra_fields = {
                "reward_extra_info": metrics,
                "episode_reward": reward,
                "source": source_of(episode.env, episode.task),
                "group_size": self.rollout_config.n,
                "min_global_steps": min(known),
                "max_global_steps": max(known),
            }
            output = AgentLoopOutput(
                prompt_ids=sequence.ids[:first],
                response_ids=sequence.ids[first:],
                response_mask=sequence.mask[first:],
                response_logprobs=sequence.logprobs[first:] if sampling_params.get("logprobs") else None,
                reward_score=reward,
                num_turns=len(rollout.turn_lengths),
                metrics=AgentLoopMetrics(),
                extra_fields=extra_fields,
            )
            outputs.append(output)
        return outputs


class MetricsSampler(ReplayBuffer):
    """Logs the metrics of training episodes, and keeps the only survivor of a group out of the batch."""

    def __init__(self, trainer_mode: str, **settings: Any) -> None:
        if trainer_mode != "sync":
            raise UsageError(
                f"MetricsSampler would replace the replay buffer that trainer_mode={trainer_mode} needs. "
                "Use trainer_mode=sync, or remove trainer.v1.sampler.custom_sampler."
            )
        super().__init__(trainer_mode, **settings)

    def sample(self, global_steps: int, partition_id: str, batch_size: int) -> tuple[Any, dict[str, Any]]:
        batch, logged = super().sample(global_steps, partition_id, batch_size)
        firsts = [key for key in batch.keys if key.endswith("_0")]  # one sequence of each episode
        if partition_id != "train" or not firsts:
            return batch, logged
        stored = transfer_queue.kv_batch_get(firsts, partition_id, select_fields=["extra_fields"])
        episodes = [getattr(fields, "data", fields) for fields in stored["extra_fields"]]
        values = defaultdict(list)
        for fields in episodes:
            for name, value in {"reward": fields["episode_reward"], **fields["reward_extra_info"]}.items():
                values[name].append(value)
                values[f"{fields['source']}/{name}"].append(value)
        means = {name: fmean(numbers) for name, numbers in values.items()}
        group_size = episodes[0]["group_size"]
        means["fault"] = 1 - len(episodes) / (batch_size * group_size)
        if group_size > 1:
            batch = _without_lone_survivors(batch, Counter(map(_group, firsts)))
        return batch, {**logged, **{f"env/{name}": mean for name, mean in means.items()}}


def _without_lone_survivors(batch: Any, episodes_by_group: Counter[str]) -> Any:
    """verl gives a group of one no baseline, so the others' faults would make its reward an advantage."""
    tags = dict(zip(batch.keys, batch.tags, strict=True))
    lone = [key for key in tags if episodes_by_group[_group(key)] == 1]
    if not lone:
        return batch
    if len(lone) == len(tags):
        raise Fault("Faults left no group of this step with two rollouts, so there is nothing to train on.")
    transfer_queue.kv_clear(keys=lone, partition_id=batch.partition_id)
    for key in lone:
        del tags[key]
    return transfer_queue.KVBatchMeta(
        partition_id=batch.partition_id, keys=list(tags), tags=list(tags.values())
    )


def _group(key: str) -> str:
    """A key is GROUP_ROLLOUT_SEQUENCE."""
    return key.rsplit("_", 2)[0]
