"""How the answer matcher and SQuAD's rule agree with people, on EVOUNA's Natural Questions.

python benchmarks/answers.py path/to/evouna/nq.jsonl
"""

import argparse
import json
from pathlib import Path

from searcharena import Task
from searcharena.grading.answer_kinds import is_right
from searcharena.grading.squad import squad_em

RULES = {"SQuAD's rule": lambda task, answer: squad_em(answer, task.answers), "The matcher": is_right}
SYSTEMS = {"fid": "short", "gpt35": "sentences"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    rows = [json.loads(line) for line in parser.parse_args().file.read_text(encoding="utf-8").splitlines()]
    for row in rows:
        row["task"] = Task("", row["question"], tuple(row["golden_answer"].split("/")))
    print("| Answers | Rule | Right ones accepted | Wrong ones accepted |\n|---|---|---|---|")
    for system, kind in SYSTEMS.items():
        for name, rule in RULES.items():
            cells = []
            for verdict in (True, False):
                judged = [row for row in rows if row[f"judge_{system}"] is verdict]
                accepted = sum(rule(row["task"], row[f"answer_{system}"] or "") for row in judged)
                cells.append(f"{accepted:,} of {len(judged):,} ({accepted / len(judged):.1%})")
            print(f"| `{system}` ({kind}) | {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
