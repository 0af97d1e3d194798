"""What the built-in worlds ask of a searcher, what they pay without reading, and what they cost to make.

python benchmarks/worlds.py oracle [--split test] [--options 'seed=1'] [--world email]
python benchmarks/worlds.py fitted [--split train]
python benchmarks/worlds.py guesses [--options 'tasks=1500']
python benchmarks/worlds.py scale [--documents 10000 100000]
python benchmarks/worlds.py gallery > docs/gallery.md
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from statistics import mean, median

from fitted.player import adversary

import searcharena
from searcharena.core.env import Agent
from searcharena.core.episode import Episode
from searcharena.worlds.builtin import open_world
from searcharena.worlds.examiner import HOW_TO_ABSTAIN
from searcharena.worlds.world import NAMES

LEVELS = ("easy", "medium", "hard", "expert", "wide")


def load(source: str, split: str, level: str) -> searcharena.Env:
    context = "memory" if level == "wide" else "prune"
    return searcharena.load(
        tasks=source,
        task_dataset_split=split,
        difficulty=level,
        context=context,
        max_examples=-1,
        reward="strict",
    )


def play(env: searcharena.Env, agent: Agent) -> list[Episode]:
    episodes = [env.start(task) for task in env.tasks]
    for episode in episodes:
        agent(episode)
    return episodes


def header(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def oracle(names: Sequence[str], split: str, options: str) -> None:
    header("Difficulty", "Tasks", "Reward", "Facts", "Turns", "Characters of evidence")
    for level in LEVELS:
        envs = [load(f"builtin:{name}?{options}", split, level) for name in names]
        episodes = [episode for env in envs for episode in play(env, env.agents()["oracle"])]
        figures = [
            [len(episode.task.facts) for episode in episodes],
            [episode.turns for episode in episodes],
            [sum(episode.shown()[name].cost for name in episode.ending.cited) for episode in episodes],
        ]
        spreads = (f"{median(values):,.0f} ({min(values):,} to {max(values):,})" for values in figures)
        row(level, len(episodes), f"{mean(episode.score().reward for episode in episodes):.3f}", *spreads)


def fitted(names: Sequence[str], split: str, options: str) -> None:
    """On the training split, the adversary plays another seed than it learnt from."""
    header("World", "Signals: medium", "hard", "Signals and words: medium", "hard")
    for name in names:
        envs = [load(f"builtin:{name}?{options}", split, level) for level in ("medium", "hard")]
        agents = [adversary(name, words) for words in (False, True)]
        rewards = (mean(e.score().reward for e in play(env, agent)) for agent in agents for env in envs)
        row(name, *(f"{reward:.2f}" for reward in rewards))


def guesses(names: Sequence[str], split: str, options: str) -> None:
    """How the counts are spread, and how often questions of each length have no answer."""
    worlds = [open_world(f"builtin:{name}?{options}", split) for name in names]
    tasks = [
        task
        for world in worlds
        for task in world.tasks_for("medium,hard,expert")
        if task.difficulty != "easy"
    ]
    counts = Counter(int(task.answers[0]) for task in tasks if task.tags["kind"] == "count")
    header("Count", *map(str, sorted(counts)))
    row("Tasks", *(counts[count] for count in sorted(counts)))
    print()
    shapes: dict[str, list[bool]] = {}
    for task in tasks:
        words = min(len(task.question.removesuffix(HOW_TO_ABSTAIN).split()) // 15 * 15, 45)
        for shape in (
            task.difficulty,
            f"{words} to {words + 14} words" if words < 45 else "45 words or more",
        ):
            shapes.setdefault(shape, []).append(task.tags["kind"] == "unanswerable")
    header("Questions", "Tasks", "With no answer")
    for shape in sorted(shapes):
        row(shape, len(shapes[shape]), f"{mean(shapes[shape]):.0%}")


def gallery(names: Sequence[str], split: str, options: str) -> None:
    print(
        "# Gallery\n\nThe first document and the first task of each difficulty in each [world](worlds.md), ",
        end="",
    )
    print("at seed 0 of the\ntraining split. None was picked. Every question also ends with how to abstain.")
    for name in names:
        world = open_world(f"builtin:{name}?documents=150", "train")
        documents = {document.id: document for document in world.documents.read()}
        first = next(iter(documents.values()))
        print(f"\n## `builtin:{name}`\n\n```text\n{first.title}\n\n{first.text}\n```\n")
        header("Difficulty", "Question", "Answer")
        tasks = {task.difficulty: task for task in reversed(world.tasks_for(LEVELS))}
        for level in LEVELS:
            row(level, tasks[level].question.removesuffix(HOW_TO_ABSTAIN).strip(), tasks[level].answers[0])
        print("\nThe evidence for the hard task:\n")
        header("Document", "Sentence")
        for place in (fact.places[0] for fact in tasks["hard"].facts):
            row(documents[place.doc_id].title, documents[place.doc_id].text[slice(*place.spans[0])])


def cold_run(source: str) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak megabytes to generate, index and evaluate 300 tasks with no cache."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", "from searcharena.cli import main; main()", "eval"]
        command += ["--tasks", source, "-n", "300", "--out", f"{folder}/run"]
        began = time.perf_counter()
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(
                command, env=os.environ | {"SEARCHARENA_CACHE": folder}, stdout=log, stderr=log
            )
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                log.seek(0)
                sys.exit(log.read().decode())
        return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def scale(names: Sequence[str], sizes: Sequence[int]) -> None:
    print("| World | Documents | Seconds | CPU seconds | Peak MB | CPU against the first size |")
    print("|---" * 6 + "|")
    for name in names:
        first = 0.0
        for size in sizes:
            wall, cpu, peak = cold_run(f"builtin:{name}?documents={size}")
            first = first or cpu
            print(
                f"| {name} | {size:,} | {wall:.1f} | {cpu:.1f} | {peak:.0f} | {cpu / first:.1f} |", flush=True
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    by_name = {measure.__name__: measure for measure in (oracle, fitted, guesses, gallery)}
    parser.add_argument("what", choices=[*by_name, "scale"])
    parser.add_argument("--split", default="test")
    parser.add_argument("--options", default="seed=0")
    parser.add_argument("--world", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--documents", nargs="+", type=int, default=[3000, 25_000, 100_000])
    args = parser.parse_args()
    if args.what == "scale":
        scale(args.world, args.documents)
    else:
        by_name[args.what](args.world, args.split, args.options)
