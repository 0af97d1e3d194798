"""The two stages of training, with TRL's SFTTrainer and GRPOTrainer on a CPU."""

from pathlib import Path

import torch
from datasets import Dataset, interleave_datasets
from model import BF16, load_model, load_tokenizer
from sampler import Sampler
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from searcharena.hosts.trl import Arena

ROLLOUTS = 4
TASKS_A_STEP = 4
TEMPERATURE = 0.8

_ON_A_CPU = {
    "use_cpu": True,
    "bf16": BF16,
    "activation_checkpointing": False,
    "per_device_train_batch_size": 1,
    "adam_beta2": 0.95,
    "save_strategy": "no",
    "report_to": "none",
    "disable_tqdm": True,
}


class CpuSft(SFTTrainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        """The same loss, with logits only where there is a label. On the CPU, TRL makes them everywhere."""
        labels = inputs["labels"][:, 1:]
        with self.accelerator.autocast():
            hidden = model.model(inputs["input_ids"], use_cache=False).last_hidden_state[:, :-1]
            logits, wanted = model.lm_head(hidden[labels >= 0]), labels[labels >= 0]
        total = torch.nn.functional.cross_entropy(logits.float(), wanted, reduction="sum")
        return total / (num_items_in_batch or len(wanted))


class CpuGrpo(GRPOTrainer):
    """TRL's own tool loop, advantages and loss, with a sampler that suits a CPU."""

    def _generate(self, prompts):
        model = self.accelerator.unwrap_model(self.model)
        self._sampler = Sampler(model, self.processing_class.eos_token_id, self.temperature)
        return super()._generate(prompts)

    def _generate_single_turn(self, prompt_ids, *_, **__):
        return self._sampler.turns(prompt_ids), None, None

    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        """TRL pads each rollout to the longest of its step. The padding costs time and changes nothing."""
        length = int(inputs["completion_mask"].sum())
        cut = {name: inputs[name][:, :length] for name in ("completion_ids", "completion_mask", "tool_mask")}
        return super().compute_loss(model, inputs | cut, return_outputs, num_items_in_batch)


def sft_trainer(name: str, samples: Dataset, out: Path, steps: int, learning_rate: float) -> SFTTrainer:
    config = SFTConfig(
        output_dir=str(out),
        assistant_only_loss=True,  # with the prompt and completion columns: each turn once
        max_length=None,
        max_steps=steps,
        gradient_accumulation_steps=2,
        learning_rate=learning_rate,
        warmup_steps=5,
        lr_scheduler_type="warmup_stable_decay",
        lr_scheduler_kwargs={"num_decay_steps": steps // 2, "decay_type": "linear"},
        logging_steps=10,
        **_ON_A_CPU,
    )
    return CpuSft(load_model(name), config, train_dataset=samples, processing_class=load_tokenizer(name))


def grpo_trainer(
    name: str, arenas: dict[str, Arena], out: Path, steps: int, learning_rate: float
) -> GRPOTrainer:
    """Each of the `arenas` gives an equal share of the tasks."""
    sets = [
        arena.train_dataset.add_column("environment", [source] * len(arena.train_dataset))
        for source, arena in arenas.items()
    ]
    config = GRPOConfig(
        output_dir=str(out),
        max_steps=steps,
        num_generations=ROLLOUTS,
        gradient_accumulation_steps=ROLLOUTS * TASKS_A_STEP,
        temperature=TEMPERATURE,
        max_completion_length=2048,
        max_tool_calling_iterations=max(arena.env.max_turns for arena in arenas.values()),
        learning_rate=learning_rate,
        logging_steps=1,
        **_ON_A_CPU,
    )
    return CpuGrpo(
        load_model(name),
        reward_funcs=[arena.reward for arena in arenas.values()],
        args=config,
        train_dataset=interleave_datasets(sets),
        processing_class=load_tokenizer(name),
        environment_factory={source: arena.environment_factory for source, arena in arenas.items()},
    )
