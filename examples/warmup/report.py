"""The warm-up's figures, from its run folders."""

import json
import re
import subprocess
import sys
from pathlib import Path
from statistics import fmean

PLAYERS = ("before", "sft", "grpo", "heuristic", "oracle")
PAIRS = (("before", "sft"), ("sft", "grpo"), ("heuristic", "sft"), ("heuristic", "grpo"))
METRICS = ("strict_reward", "trajectory_recall", "exact_match")


def command(*args: object) -> str:
    arguments = [sys.executable, "-m", "searcharena", *map(str, args)]
    return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, text=True).stdout


def rows_of(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def takes_a_second_hop(episode: dict, question: str) -> bool:
    """Whether it searched for a capitalised word that a result had shown, and that the question lacks."""
    asked, shown = set(re.findall(r"\w+", question.lower())), set()
    for step in episode["steps"]:
        if step.get("tool") == "search_corpus" and not step.get("error"):
            if any(name.lower() not in asked for name in shown & _names(step["arguments"]["query"])):
                return True
            shown |= _names(step["text"])
    return False


def _names(text: str) -> set[str]:
    return {word for word in re.findall(r"\w+", text) if word[0].isupper()}


def print_means(out: Path, source: str) -> None:
    print(f"\n| {source} | {' | '.join(METRICS)} | second hop | with every fact seen |\n" + "|---" * 6 + "|")
    for player in PLAYERS:
        run = out / f"{source}-{player}"
        questions = {task["id"]: task["question"] for task in rows_of(run / "tasks.jsonl")}
        episodes = rows_of(run / "episodes.jsonl")
        hopping = [
            episode for episode in episodes if takes_a_second_hop(episode, questions[episode["task_id"]])
        ]
        arriving = [episode for episode in hopping if episode["metrics"]["trajectory_recall"] == 1]
        means = [fmean(episode["metrics"][name] for episode in episodes) for name in METRICS]
        shares = [len(hopping) / len(episodes), len(arriving) / len(episodes)]
        print(f"| {player} | {' | '.join(f'{figure:.3f}' for figure in means + shares)} |")


def print_changes(out: Path, source: str) -> None:
    print(f"\n| {source} | change in strict reward | paired 95% interval |\n|---|---|---|")
    for earlier, later in PAIRS:
        comparison = command("compare", out / f"{source}-{earlier}", out / f"{source}-{later}", "--json")
        change = json.loads(comparison)["metrics"]["reward"]["difference"]
        low, high = change["ci95"]
        print(f"| {later} - {earlier} | {change['mean']:+.3f} | {low:+.3f} to {high:+.3f} |")
