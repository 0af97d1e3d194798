"""The tokens that a trainer processes for an oracle episode, beside those of an earlier release.

python benchmarks/tokens.py [--release 1d8d233] [--tasks 30] [--tokenizer HuggingFaceTB/SmolLM2-135M-Instruct]

Both play the same hard tasks of the four version 1 worlds. Every exported sample is counted whole, as
ChatML with the tool schemas in its system message.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from searcharena.envs.shared.budget import token_counter

ROOT = Path(__file__).parents[1]
WORLDS = ("email", "finance", "legal", "web")
COLUMNS = ("samples", "tokens", "argument tokens")


def oracle_samples(source: Path, arguments: dict[str, Any], folder: Path) -> list[dict[str, Any]]:
    variables = {**os.environ, "PYTHONPATH": str(source)}
    for command in (
        ["eval", "-a", json.dumps(arguments), "--agent", "oracle", "--out", f"{folder}/run"],
        ["export", f"{folder}/run", "--out", f"{folder}/samples.jsonl"],
    ):
        subprocess.run(
            [sys.executable, "-m", "searcharena", *command], env=variables, check=True, capture_output=True
        )
    return [json.loads(line) for line in (folder / "samples.jsonl").read_text().splitlines()]


def as_chatml(sample: dict[str, Any]) -> str:
    turns = []
    for message in sample["messages"]:
        text = message.get("content") or ""
        if message["role"] == "system":
            text += "".join(f"\n{json.dumps(tool)}" for tool in sample["tools"])
        for call in message.get("tool_calls") or ():
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            text += f'<tool_call>{{"name": "{name}", "arguments": {arguments}}}</tool_call>'
        turns.append(f"<|im_start|>{message['role']}\n{text}<|im_end|>\n")
    return "".join(turns)


def new_calls(sample: dict[str, Any]) -> list[dict[str, str]]:
    messages = sample["messages"][len(sample["prompt"]) :]
    return [call["function"] for message in messages for call in message.get("tool_calls") or ()]


def searches(samples: list[dict[str, Any]]) -> dict[str, list[str]]:
    made: dict[str, list[str]] = {}
    for sample in samples:
        queries = [call["arguments"] for call in new_calls(sample) if call["name"] == "search_corpus"]
        made.setdefault(sample["task_id"], []).extend(queries)
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--release", default="1d8d233")
    parser.add_argument("--tasks", type=int, default=30, help="of each world")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    options = parser.parse_args()
    count = token_counter(options.tokenizer)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        archive = subprocess.check_output(["git", "archive", options.release, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        players = {
            options.release: (folder / "src", "", {}),
            "full ids": (ROOT / "src", "?version=1", {}),
            "short_ids": (ROOT / "src", "?version=1", {"short_ids": True}),
        }
        totals = {name: Counter[str]() for name in players}
        for world in WORLDS:
            released = None
            for name, (source, version, extra) in players.items():
                arguments = {"tasks": f"builtin:{world}{version}", "difficulty": "hard", "reward": "strict"}
                arguments |= {"max_examples": options.tasks, **extra}
                samples = oracle_samples(source, arguments, folder / world / name)
                made = searches(samples)
                released = released or made
                totals[name].update(
                    {
                        "episodes": len(made),
                        "same searches": sum(made[task] == released[task] for task in made),
                        "reward": sum(sample["reward"] for sample in samples if sample["sample"] == 0),
                        "samples": len(samples),
                        "tokens": sum(count(as_chatml(sample)) for sample in samples),
                        "argument tokens": sum(count(c["arguments"]) for s in samples for c in new_calls(s)),
                    }
                )

    print(f"| Oracle | Same searches | Strict reward | {' | '.join(COLUMNS)} |\n" + "|---" * 6 + "|")
    for name, total in totals.items():
        episodes, before = total["episodes"], totals[options.release]
        cells = [f"{total[key] / episodes:,.1f} ({total[key] / before[key]:.2f})" for key in COLUMNS]
        same = f"{total['same searches']} of {episodes}"
        print(f"| {name} | {same} | {total['reward'] / episodes:.3f} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
