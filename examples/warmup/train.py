"""Supervised training of a small model on exported samples, with TRL's SFTTrainer on the CPU."""

from pathlib import Path

import torch
from datasets import load_dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer

TEMPLATE = Path(__file__).with_name("template.jinja")
FROZEN_LAYERS = 18


class CpuTrainer(SFTTrainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        """The same loss, with logits only where there is a label. On the CPU, TRL makes them everywhere."""
        hidden = model.model(inputs["input_ids"], use_cache=False).last_hidden_state[:, :-1]
        labels = inputs["labels"][:, 1:]
        logits, wanted = model.lm_head(hidden[labels >= 0]), labels[labels >= 0]
        total = torch.nn.functional.cross_entropy(logits, wanted, reduction="sum")
        return total / (num_items_in_batch or len(wanted))


def make_trainer(name: str, samples: Path, out: Path, steps: int) -> SFTTrainer:
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.chat_template = TEMPLATE.read_text()  # SmolLM2's own drops tools and tool calls
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    # No gradient passes through the lower layers, which saves two fifths of the arithmetic.
    model.model.embed_tokens.requires_grad_(False)
    model.model.layers[:FROZEN_LAYERS].requires_grad_(False)
    config = SFTConfig(
        output_dir=str(out),
        assistant_only_loss=True,  # with the prompt and completion columns: each turn once
        max_length=None,
        max_steps=steps,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=2,
        learning_rate=3e-4,
        warmup_steps=5,
        lr_scheduler_type="warmup_stable_decay",
        lr_scheduler_kwargs={"num_decay_steps": min(32, steps // 2), "decay_type": "linear"},
        adam_beta2=0.95,
        use_cpu=True,
        bf16=False,
        activation_checkpointing=False,
        logging_steps=8,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    dataset = load_dataset("parquet", data_files=str(samples), split="train", cache_dir=str(out / "cache"))
    return CpuTrainer(model, config, train_dataset=dataset, processing_class=tokenizer)
