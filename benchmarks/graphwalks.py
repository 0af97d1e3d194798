"""Picks 5 of 400 GraphWalks rows of 1.75M characters from Parquet, beside the datasets library.

python benchmarks/graphwalks.py [--rows 400] [--chars 1750000]

Each figure is of a fresh process, imports included. It needs about 3 GB of disk and 4 GB of memory.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WRITE = """
import sys, pyarrow as pa, pyarrow.parquet as pq
from searcharena.worlds.graphs import Options, Problem
folder, count, chars = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
problems = [Problem(Options(chars=chars), "train", number) for number in range(10)]
made = [(problem, *problem.make()) for problem in problems]
# Ten graphs are enough, once no two rows are equal: Parquet stores equal values only once.
table = pa.Table.from_pylist([
    {"prompt": f"{n} {text}", "answer_nodes": sorted(nodes), "prompt_chars": p.chars, "problem_type": p.type}
    for n in range(count) for p, text, nodes in [made[n % 10]]
])
pq.write_table(table, f"{folder}/50.parquet", row_group_size=50)
pq.write_table(table, f"{folder}/all.parquet")
"""
PICK = """
import sys, searcharena
env = searcharena.load("graphwalks", tasks=sys.argv[1], problem_type="BFS", shuffle=True, num_examples=5)
"""
READ = PICK + "assert sum(bool(task.question) for task in env.tasks) == 5"
PEER = """
import sys, datasets
datasets.disable_progress_bars()
rows = datasets.Dataset.from_parquet(sys.argv[1], cache_dir=sys.argv[1] + ".cache")
rows = rows.filter(lambda kind: kind == "bfs", input_columns="problem_type").shuffle(seed=0).select(range(5))
assert sum(bool(row["prompt"]) for row in rows) == 5
"""


def measure(code: str, *arguments: object) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and peak resident megabytes."""
    began = time.perf_counter()
    environment = {**os.environ, "HF_HUB_OFFLINE": "1"}
    child = subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], env=environment)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("A measured process failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("--chars", type=int, default=1_750_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(WRITE, folder, options.rows, options.chars)
        print("| Rows in a row group | Job | Seconds | CPU seconds | Peak MB | CPU, memory to `datasets` |")
        print("|---" * 6 + "|")
        for group in ("50", "all"):
            jobs = {"pick 5": PICK, "pick and read 5": READ, "the same with `datasets`": PEER}
            found = {job: measure(code, Path(folder, f"{group}.parquet")) for job, code in jobs.items()}
            *_, (_, peer_cpu, peer_peak) = found.values()
            for job, (seconds, cpu, peak) in found.items():
                ratios = f"{cpu / peer_cpu:.2f}, {peak / peer_peak:.2f}"
                print(f"| {group} | {job} | {seconds:.1f} | {cpu:.1f} | {peak:,.0f} | {ratios} |")


if __name__ == "__main__":
    main()
