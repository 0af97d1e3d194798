"""Teach SmolLM2-135M-Instruct to search, on oracle episodes and then by GRPO. Evaluate it at each stage.

    python examples/warmup/run.py --hotpotqa FILE

Run it again to go on after a stop. docs/warm-up.md has the method and the figures.
"""

import argparse
import json
import os
import sys
from pathlib import Path

import torch
from datasets import Dataset
from play import evaluate
from report import command, print_changes, print_means, rows_of
from train import grpo_trainer, sft_trainer
from transformers import Trainer

import searcharena
from searcharena import UsageError
from searcharena.hosts import trl

SETTINGS = {
    "system_prompt": "Search, then submit the answer.",
    "chunk_size_chars": 600,
    "chunk_overlap_chars": 0,
    "max_search_results": 2,
    "max_read_chars": 600,
    "max_turns": 10,
    "short_ids": True,
    "reward": "strict",
    "max_examples": -1,
}
WORLD = {"tasks": "builtin:web", "difficulty": "easy,medium"}
HOTPOTQA_ROWS = {"test": slice(100), "validation": slice(100, 150), "train": slice(150, 650)}
MOST_TURNS_IMITATED = 4

# TRL asks for one more reply after the answer, so the model learns to leave that one empty.
AFTER_THE_ANSWER = [{"role": "tool", "content": "Submitted."}, {"role": "assistant", "content": ""}]


def sources(split: str, hotpotqa: str | None) -> dict[str, dict]:
    """The arguments that give each source's tasks in a split."""
    world = WORLD | {"task_dataset_split": split}
    if split == "train":
        world["tasks"] += "?tasks=1200"
    if not hotpotqa:
        return {"world": SETTINGS | world}
    whole = searcharena.load(**SETTINGS, tasks=hotpotqa)
    if len(whole.tasks) <= HOTPOTQA_ROWS["train"].start:
        raise UsageError(f"{hotpotqa} must have more than {HOTPOTQA_ROWS['train'].start} questions.")
    rows = {"tasks": list(whole.tasks)[HOTPOTQA_ROWS[split]], "corpus": whole.corpus}
    return {"world": SETTINGS | world, "hotpotqa": SETTINGS | rows}


def oracle_samples(training: dict[str, dict], out: Path) -> Dataset:
    """The oracle's short, solved episodes in which it searched only with words that it was shown."""
    samples = []
    for name, arguments in training.items():
        run, file = out / f"train-{name}", out / f"train-{name}.jsonl"
        searcharena.evaluate(searcharena.load(**arguments), "oracle", run, resume=True)
        command("export", run, "--out", file, "--min-reward", 1, "--skip-guesses")
        for sample in rows_of(file):
            turns = [message for message in sample["messages"] if message["role"] == "assistant"]
            if len(turns) <= MOST_TURNS_IMITATED:
                completion = sample["completion"] + AFTER_THE_ANSWER
                samples.append(
                    {"prompt": sample["prompt"], "completion": completion, "tools": sample["tools"]}
                )
    return Dataset.from_list(samples, on_mixed_types="use_json")


def train(trainer: Trainer, folder: Path) -> None:
    trainer.train()
    trainer.save_model()
    Path(trainer.args.output_dir).rename(folder)
    print(f"Saved {folder}, after {cpu_minutes():.1f} CPU-minutes.", flush=True)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hotpotqa", metavar="SRC", help="HotpotQA rows, to train and evaluate on as well")
    parser.add_argument("--out", type=Path, default=Path("outputs/warmup"))
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("-n", type=int, default=100, help="the most tasks of each source to evaluate on")
    parser.add_argument("--sft-steps", type=int, default=280, help="of two episodes each")
    parser.add_argument("--sft-rate", type=float, default=3e-4)
    parser.add_argument("--grpo-steps", type=int, default=8, help="of 16 rollouts each")
    parser.add_argument("--grpo-rate", type=float, default=2e-5)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    if min(options.sft_steps, options.grpo_steps, options.threads) < 1 or options.n < 2:
        parser.error("Steps and threads must be at least 1, and an interval needs -n of at least 2.")
    return options


def keep_to_the_first_options(options: argparse.Namespace) -> None:
    """A finished stage is not run again, so other options need another folder."""
    file = options.out / "options.json"
    given = {name: value for name, value in vars(options).items() if name not in ("out", "threads")}
    if file.exists() and json.loads(file.read_text()) != given:
        raise UsageError(f"{options.out} was begun with other options: {file.read_text()}. Pass a new --out.")
    options.out.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(given))


def cpu_minutes() -> float:
    return sum(os.times()[:4]) / 60


def main() -> None:
    options = read_options()
    out, training = options.out, sources("train", options.hotpotqa)
    held_out = {
        name: searcharena.load(**arguments | {"max_examples": options.n})
        for name, arguments in sources(options.split, options.hotpotqa).items()
    }
    keep_to_the_first_options(options)
    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)

    models = {"before": options.model, "sft": str(out / "sft"), "grpo": str(out / "grpo")}
    if not (out / "sft").exists():
        samples = oracle_samples(training, out)
        trainer = sft_trainer(
            models["before"], samples, out / "unfinished", options.sft_steps, options.sft_rate
        )
        train(trainer, out / "sft")
    if not (out / "grpo").exists():
        arenas = {name: trl.load(**arguments) for name, arguments in training.items()}
        trainer = grpo_trainer(
            models["sft"], arenas, out / "unfinished", options.grpo_steps, options.grpo_rate
        )
        train(trainer, out / "grpo")

    for name, env in held_out.items():
        for stage, model in models.items():
            evaluate(model, env, out / f"{name}-{stage}")
            print(f"Evaluated {name}-{stage}, after {cpu_minutes():.1f} CPU-minutes.", flush=True)
        for agent in ("heuristic", "oracle"):
            searcharena.evaluate(env, agent, out / f"{name}-{agent}", resume=True)
    for name in held_out:
        print_means(out, name)
        print_changes(out, name)
    print(f"\nThis took {cpu_minutes():.1f} CPU-minutes.")


if __name__ == "__main__":
    try:
        main()
    except UsageError as error:
        sys.exit(str(error))
