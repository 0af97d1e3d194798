"""What the built-in worlds ask of a searcher, and what they cost to make.

python benchmarks/worlds.py quality [--split test] [--options 'seed=1']
python benchmarks/worlds.py wording [--options 'version=1']
python benchmarks/worlds.py memorised [--split test] [--options 'version=1'] [--world email]
python benchmarks/worlds.py scale [--world email] [--documents 10000 100000]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import accumulate
from statistics import mean

import searcharena
from searcharena.core.episode import Episode
from searcharena.envs.agents.fitted import adversary
from searcharena.worlds.builtin import open_world
from searcharena.worlds.world import NAMES


def play(env: searcharena.Env, agent: str) -> list[Episode]:
    episodes = [env.start(task) for task in env.tasks]
    for episode in episodes:
        env.agents()[agent](episode)
    return episodes


def quality(split: str, options: str) -> None:
    print("| World | Chunks | Oracle recall | Oracle, strict | Turns, hard | Must prune, hard ", end="")
    print("| Pasted: easy | medium | hard |\n" + "|---" * 9 + "|")
    for name in NAMES:
        source = f"builtin:{name}?{options}"
        env = searcharena.load(
            "context-1", tasks=source, task_dataset_split=split, max_examples=-1, reward="strict"
        )
        played, pasted = play(env, "oracle"), play(env, "paste")
        hard = [episode for episode in played if episode.task.difficulty == "hard"]
        cells = [
            f"{env.corpus.num_chunks:,}",
            f"{mean(episode.score().metrics['recall'] for episode in played):.3f}",
            f"{mean(episode.score().reward for episode in played):.3f}",
            f"{mean(episode.turns for episode in hard):.1f}",
            f"{mean(shown_chars(episode) > env.budget for episode in hard):.0%}",
        ]
        for difficulty in ("easy", "medium", "hard"):
            recalls = [e.score().metrics["recall"] for e in pasted if e.task.difficulty == difficulty]
            cells.append(f"{mean(recall == 1 for recall in recalls):.0%}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def shown_chars(episode: Episode) -> int:
    """What the context would hold had nothing been pruned."""
    return sum({p.chunk_id: p.cost for step in episode.steps for p in step.passages}.values())


def masked_sentences(text: str) -> list[str]:
    """Lines and sentences, with one mark for each run of capitalised words and for each number."""
    sentences = (part.strip("> ") for part in re.split(r'(?<=[.!?])\s+|(?<=[.!?]")\s+|\n', text))
    name_or_number = re.compile(r"(?:[$']?[A-Z\d][\w,.%'-]*(?<![.,]) ?)+")
    return [name_or_number.sub("#", sentence) for sentence in sentences if sentence]


def wording(options: str) -> None:
    print("| World | Test evidence seen in training | Distinct in a megabyte: sentences | every line |")
    print("|---" * 4 + "|")
    for name in NAMES:
        train, test = (open_world(f"builtin:{name}?{options}", split) for split in ("train", "test"))
        texts = [document.text for document in train.documents.read()]
        known = {sentence for text in texts for sentence in masked_sentences(text)}
        tested = {document.id: document.text for document in test.documents.read()}
        places = [fact.places[0] for task in test.tasks for fact in task.facts]
        evidence = [s for p in places for s in masked_sentences(tested[p.doc_id][slice(*p.spans[0])])]
        sizes = accumulate(map(len, texts))
        lines = masked_sentences(
            "\n".join(text for text, size in zip(texts, sizes, strict=True) if size <= 10**6)
        )
        sentences = [line for line in lines if line.endswith((".", "?", "!", '"'))]
        shares = [mean(sentence in known for sentence in evidence)]
        shares += [len(set(found)) / len(found) for found in (sentences, lines)]
        print(f"| {name} | {' | '.join(f'{share:.0%}' for share in shares)} |", flush=True)


def memorised(names: Sequence[str], split: str, options: str) -> None:
    """The audit's fitted adversary alone. On the training split it plays another seed than it learnt from."""
    print("| World | Medium | Hard |\n|---|---|---|")
    for name in names:
        settings = {"task_dataset_split": split, "difficulty": "medium,hard", "max_examples": -1}
        env = searcharena.load("context-1", tasks=f"builtin:{name}?{options}", reward="strict", **settings)
        agent, rewards = adversary(env), {"medium": [], "hard": []}
        for task in env.tasks:
            agent(episode := env.start(task))
            rewards[task.difficulty].append(episode.score().reward)
        print(f"| {name} | {' | '.join(f'{mean(values):.2f}' for values in rewards.values())} |", flush=True)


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
    parser.add_argument("what", choices=["quality", "wording", "memorised", "scale"])
    parser.add_argument("--split", default="train")
    parser.add_argument("--options", default="seed=0")
    parser.add_argument("--world", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--documents", nargs="+", type=int, default=[3000, 25_000, 100_000])
    args = parser.parse_args()
    if args.what == "quality":
        quality(args.split, args.options)
    elif args.what == "wording":
        wording(args.options)
    elif args.what == "memorised":
        memorised(args.world, args.split, args.options)
    else:
        scale(args.world, args.documents)
