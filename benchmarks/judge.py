"""How often the matcher, and the matcher with a judge, agree with people on EVOUNA's long answers.

python benchmarks/judge.py EVOUNA_NQ.jsonl MODEL URL
"""

import argparse
import json
import random
from pathlib import Path

from searcharena import Model, Task
from searcharena.grading.answer_kinds import is_right
from searcharena.grading.judge import Judge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("model")
    parser.add_argument("url")
    parser.add_argument("--sample", type=int, default=200)
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.file.read_text(encoding="utf-8").splitlines()]
    rows = random.Random(0).sample([row for row in rows if row["answer_gpt35"]], options.sample)
    judge = Judge(Model(options.model, options.url, temperature=0, max_tokens=200))

    people, matcher, judged, unreadable = [], [], [], 0
    for row in rows:
        task, answer = Task("", row["question"], tuple(row["golden_answer"].split("/"))), row["answer_gpt35"]
        people.append(row["judge_gpt35"])
        matcher.append(is_right(task, answer))
        verdict = None if matcher[-1] else judge(task.question, task.answers, answer)
        judged.append(verdict is None or bool(verdict.right))
        unreadable += bool(verdict and verdict.unreadable)

    print(f"People accept {sum(people)} of {len(rows)} answers. The judge gave no verdict on {unreadable}.")
    print("| Grader | Agrees with people | Right ones accepted | Wrong ones accepted |\n|---|--:|--:|--:|")
    for name, verdicts in {"the matcher": matcher, f"with {options.model} as judge": judged}.items():
        pairs = list(zip(verdicts, people, strict=True))
        agreed = sum(ours == theirs for ours, theirs in pairs)
        print(f"| {name} | {agreed} | {pairs.count((True, True))} | {pairs.count((True, False))} |")


if __name__ == "__main__":
    main()
