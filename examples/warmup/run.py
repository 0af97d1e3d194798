"""Warm up SmolLM2-135M-Instruct on oracle episodes, and evaluate it before and after.

    python examples/warmup/run.py --hotpotqa FILE

Run it again to go on after a stop. docs/export.md says what it needs.
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

import torch
from serve import SLOTS, serving, to_gguf
from train import make_trainer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETTINGS = {
    "system_prompt": "Search, then submit the answer.",
    "chunk_size_chars": 600,
    "chunk_overlap_chars": 0,
    "max_search_results": 4,
    "max_read_chars": 600,
    "max_turns": 12,
    "short_ids": True,
    "reward": "strict",
}
WORLD = {"tasks": "builtin:web?version=1", "difficulty": "easy,medium"}
SHOWN = ("default_reward", "strict_reward", "trajectory_recall", "exact_match")


def searcharena(*args: object) -> None:
    subprocess.run([sys.executable, "-m", "searcharena", *map(str, args)], check=True)


def evaluate(out: Path, source: dict[str, str], count: int, *player: object) -> None:
    searcharena("eval", "-a", json.dumps(SETTINGS | source), "-n", count, "--out", out, "--resume", *player)


def train(out: Path, steps: int) -> None:
    evaluate(out / "oracle", WORLD | {"tasks": "builtin:web?version=1&tasks=900"}, -1, "--agent", "oracle")
    searcharena("export", out / "oracle", "--out", out / "samples.parquet", "--min-reward", 1)
    trainer = make_trainer(MODEL, out / "samples.parquet", out / "trainer", steps)
    trainer.train()
    trainer.save_model(str(out / "model"))


def report(out: Path, sources: list[str]) -> None:
    print(f"| Tasks | Player | {' | '.join(SHOWN)} |\n{'|---' * (len(SHOWN) + 2)}|")
    for source in sources:
        for player in ("before", "after", "heuristic", "oracle"):
            metrics = json.loads((out / f"{source}-{player}" / "summary.json").read_text())["metrics"]
            figures = [(metrics[name]["mean"], metrics[name]["ci95"][1]) for name in SHOWN]
            print(f"| {source} | {player} | {' | '.join(f'{m:.2f} ±{top - m:.2f}' for m, top in figures)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hotpotqa", metavar="SRC", help="HotpotQA rows to evaluate on as well")
    parser.add_argument("--out", type=Path, default=Path("outputs/warmup"))
    parser.add_argument("--steps", type=int, default=128, help="optimizer steps, of two samples each")
    parser.add_argument("-n", type=int, default=60, help="tasks in each evaluation")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    if not shutil.which("llama-server"):
        parser.error("llama-server is not on PATH. Install llama.cpp.")
    if options.hotpotqa and not Path(options.hotpotqa).exists():
        parser.error(f"{options.hotpotqa} does not exist.")
    if options.n < 2:
        parser.error("An interval needs -n of at least 2.")

    out, sources = options.out, {"world": WORLD | {"task_dataset_split": "test"}}
    if options.hotpotqa:
        sources["hotpotqa"] = {"tasks": options.hotpotqa}
    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)
    if not (out / "model").exists():
        train(out, options.steps)
    for stage, model in (("after", str(out / "model")), ("before", MODEL)):
        with serving(to_gguf(model, out / f"{stage}.gguf"), options.threads) as url:
            player = ("-m", stage, "-b", url, "-c", SLOTS, "-T", 0, "-t", 128)
            for name, source in sources.items():
                evaluate(out / f"{name}-{stage}", source, options.n, *player)
    for agent in ("heuristic", "oracle"):
        for name, source in sources.items():
            evaluate(out / f"{name}-{agent}", source, options.n, "--agent", agent)
    report(out, list(sources))


if __name__ == "__main__":
    main()
