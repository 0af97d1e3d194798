"""How often the matcher, and the matcher with a judge, agree with people on EVOUNA's long answers.

python benchmarks/judge.py EVOUNA_NQ.jsonl MODEL URL
"""

import json
import random
import sys
from pathlib import Path

from searcharena import Fault, Model
from searcharena.grading.answers import matches
from searcharena.grading.judge import Judge

SAMPLE = 200

path, model, url = sys.argv[1:]
rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]
rows = random.Random(0).sample([row for row in rows if row["answer_gpt35"]], SAMPLE)
judge = Judge(Model(model, url, temperature=0, max_tokens=200))

people, matcher, judged = [], [], []
for row in rows:
    accepted, answer = row["golden_answer"].split("/"), row["answer_gpt35"]
    people.append(row["judge_gpt35"])
    matcher.append(matches(answer, accepted))
    try:
        judged.append(matcher[-1] or judge(row["question"], accepted, answer).right)
    except Fault:
        judged.append(None)

print(f"People accept {sum(people)} of {SAMPLE} answers.")
print("| Grader | Agrees with people | Right ones accepted | Wrong ones accepted | No verdict |")
print("|---|--:|--:|--:|--:|")
for name, verdicts in {"the matcher": matcher, f"with {model} as judge": judged}.items():
    pairs = list(zip(verdicts, people, strict=True))
    counts = [
        sum(ours == theirs for ours, theirs in pairs),
        pairs.count((True, True)),
        pairs.count((True, False)),
    ]
    print(f"| {name} | {' | '.join(map(str, counts))} | {verdicts.count(None)} |")
