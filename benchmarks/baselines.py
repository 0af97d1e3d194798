"""The built-in agents on public task files, beside one search at its best k.

uv run python benchmarks/baselines.py TASKS...
"""

import sys
import time
from statistics import fmean

import searcharena
from searcharena.envs import make


def one_search(k: int):
    return lambda episode: episode.call("search_corpus", {"query": episode.task.question, "k": k})


def measure(env: searcharena.Env, agent, metric: str) -> tuple[float, float]:
    """The metric's mean, and episodes a second of CPU time."""
    start, values = time.process_time(), []
    for task in env.tasks:
        agent(episode := env.start(task))
        values.append(episode.score().metrics[metric])
    return fmean(values), len(values) / (time.process_time() - start)


def main() -> None:
    print("| Tasks | Count | Oracle recall | One search `f_beta` | Heuristic `f_beta` | Episodes/s |")
    print("|---|--:|--:|--:|--:|--:|")
    agents = make("context-1", {}).agents()
    for source in sys.argv[1:]:
        env = searcharena.load("context-1", tasks=source, task_dataset_split="test", max_examples=-1)
        f_beta, speed = measure(env, agents["heuristic"], "f_beta")
        recall, _ = measure(env, agents["oracle"], "recall")
        best = max(measure(env, one_search(k), "f_beta")[0] for k in range(1, 9))
        print(f"| {source} | {len(env.tasks)} | {recall:.3f} | {best:.3f} | {f_beta:.3f} | {speed:.0f} |")


if __name__ == "__main__":
    main()
