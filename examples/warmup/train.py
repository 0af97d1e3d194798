"""Fine-tune Granite 4.0 350M on exported episodes, on a CPU: python examples/warmup/train.py SAMPLES

Run it again to go on after a stop. docs/warm-up.md has the other stages.
"""

import argparse
import hashlib
import json
import shutil
import sys
from itertools import accumulate, pairwise
from pathlib import Path

import torch
from model import NAME, TRAINED, attend, load_model, load_tokenizer, logits_of, shared_length
from peft import LoraConfig, get_peft_model
from torch.nn.functional import cross_entropy
from transformers import (
    AttentionInterface,
    PreTrainedTokenizerBase,
    Trainer,
    TrainingArguments,
    set_seed,
)
from transformers.trainer_utils import get_last_checkpoint

SAMPLES_A_STEP = 4
NOT_TRAINED = -100
PROJECTIONS = ["q_proj", "k_proj", "v_proj", "o_proj", "input_linear", "output_linear"]


def tokenized(sample: dict, tokenizer: PreTrainedTokenizerBase) -> dict:
    """A sample's tokens, with the model's turns of its completion as the labels."""
    messages = sample["prompt"] + sample["completion"]

    def tokens(count: int, **options: bool) -> list[int]:
        return tokenizer.apply_chat_template(messages[:count], sample["tools"], **options).input_ids

    ids, labels = tokens(len(messages)), []
    for at in range(len(sample["prompt"]), len(messages)):
        if messages[at]["role"] == "assistant":
            start, end = (
                len(tokens(at, add_generation_prompt=True)),
                len(tokens(at + 1)) - 1,
            )  # less a line end
            labels += [NOT_TRAINED] * (start - len(labels)) + ids[start:end]
    return {"ids": ids[: len(labels)], "labels": labels}


def packed(samples: list[dict]) -> dict:
    """One row: the instructions and tools that the samples share, and then the rest of each."""
    first = samples[0]["ids"]
    unlabelled = min(
        next(at for at, label in enumerate(s["labels"]) if label != NOT_TRAINED) for s in samples
    )
    shared = min(unlabelled - 1, *(shared_length(first, sample["ids"]) for sample in samples))
    ids, positions, targets = first[:shared], list(range(shared)), [NOT_TRAINED] * shared
    for sample in samples:
        ids += sample["ids"][shared:-1]
        positions += range(shared, len(sample["ids"]) - 1)
        targets += sample["labels"][shared + 1 :]
    ends = list(accumulate((len(sample["ids"]) - 1 - shared for sample in samples), initial=shared))
    row = {"ids": ids, "positions": positions, "targets": targets}
    return {**{name: torch.tensor([values]) for name, values in row.items()}, "ends": ends}


def _attend(module, queries, keys, values, mask, *, scaling, ends, **_):
    """Each sample of a packed row attends to the shared beginning and to itself."""
    outputs = []
    for start, end in pairwise([0, *ends]):
        shared = min(start, ends[0])
        key, value = (torch.cat([x[0, :, :shared], x[0, :, start:end]], dim=1) for x in (keys, values))
        outputs.append(attend(queries[0, :, start:end], key, value, scaling))
    return torch.cat(outputs, dim=1).transpose(0, 1)[None], None


AttentionInterface.register("packed", _attend)


class PackedTrainer(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        """With logits only where there is a label, since the vocabulary is large."""
        granite, targets = model.get_base_model(), inputs["targets"]
        output = granite.model(
            inputs["ids"], position_ids=inputs["positions"], use_cache=False, ends=inputs["ends"]
        )
        trained = targets != NOT_TRAINED
        return cross_entropy(logits_of(granite, output.last_hidden_state[trained]), targets[trained])


def make_trainer(name: str, samples: list[dict], checkpoints: Path, steps: int, rate: float) -> Trainer:
    set_seed(0)
    model, tokenizer = load_model(name, "packed"), load_tokenizer(name)
    # No gradient passes through the lower half, which saves a third of the arithmetic.
    layers = model.config.num_hidden_layers
    adapter = LoraConfig(
        r=16, lora_alpha=32, target_modules=PROJECTIONS, layers_to_transform=list(range(layers // 2, layers))
    )
    model = get_peft_model(model, adapter)
    settings = TrainingArguments(
        output_dir=str(checkpoints),
        max_steps=steps,
        per_device_train_batch_size=SAMPLES_A_STEP,
        learning_rate=rate,
        adam_beta2=0.95,
        warmup_steps=3,
        save_steps=5,
        save_total_limit=2,
        logging_steps=5,
        remove_unused_columns=False,
        use_cpu=True,
        report_to="none",
        disable_tqdm=True,
    )
    return PackedTrainer(
        model, settings, lambda rows: packed([tokenized(r, tokenizer) for r in rows]), samples
    )


def save(trainer: Trainer, name: str, folder: Path) -> None:
    """An ordinary model, with the adapter merged in float32, where its small changes are not rounded away."""
    scratch = folder.with_name(f"{folder.name}.unfinished")
    trainer.model.float().merge_and_unload().save_pretrained(scratch)
    load_tokenizer(name).save_pretrained(scratch)
    scratch.rename(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("samples", type=Path, help="what `searcharena export` wrote, as JSON Lines")
    parser.add_argument("--out", type=Path, default=Path(TRAINED))
    parser.add_argument("--model", default=NAME, help="one of Granite's family")
    parser.add_argument("--steps", type=int, default=50, help=f"of {SAMPLES_A_STEP} samples each")
    parser.add_argument("--rate", type=float, default=5e-4, help="the learning rate")
    options = parser.parse_args()
    if (
        options.steps < 1
        or not options.samples.is_file()
        or not (text := options.samples.read_bytes()).strip()
    ):
        parser.error(f"It needs at least one step, and samples in {options.samples}.")

    checkpoints = options.out.with_name(f"{options.out.name}.checkpoints")
    digest = hashlib.sha256(text).hexdigest()[:12]
    given = f"{options.model}, samples {digest}, {options.steps} steps at {options.rate}"
    begun = checkpoints / "options.txt"
    if (begun.exists() or options.out.exists()) and (not begun.exists() or begun.read_text() != given):
        sys.exit(
            f"{options.out} is from other samples or options. Remove it and {checkpoints}, or pass --out."
        )
    if not options.out.exists():
        checkpoints.mkdir(parents=True, exist_ok=True)
        begun.write_text(given)
        samples = list(map(json.loads, text.splitlines()))
        trainer = make_trainer(options.model, samples, checkpoints, options.steps, options.rate)
        for cut_short in (
            path for path in checkpoints.glob("checkpoint-*") if not (path / "trainer_state.json").exists()
        ):
            shutil.rmtree(cut_short)
        trainer.train(resume_from_checkpoint=get_last_checkpoint(checkpoints))
        save(trainer, options.model, options.out)
    print(f"The model is in {options.out}.")


if __name__ == "__main__":
    main()
