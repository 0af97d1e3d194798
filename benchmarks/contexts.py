"""What each context policy earns and costs, for the oracle and the heuristic: contexts.py TASKS [CORPUS]

Every cell plays the same number of questions, in disguise, within the default budget.
"""

import sys
from statistics import fmean

import searcharena
from searcharena.contexts.choose import POLICIES
from searcharena.runs.players import play_out

QUESTIONS = 160
BUNDLES = (1, 4, 16)
AGENTS = ("oracle", "heuristic")


def cells(env, agent):
    scores = []
    for task in env.tasks:
        play_out(env.agents()[agent], episode := env.start(task))
        scores.append(episode.score())
    names = ("peak_prompt_chars", "processed_chars", "episode_chars")
    peak, processed, floor = (fmean(score.metrics[name] for score in scores) for name in names)
    reward = fmean(score.reward for score in scores)
    return [f"{reward:.3f}", f"{peak:,.0f}", f"{processed:,.0f}", f"{processed / floor:.2f}"]


def main(tasks, corpus=None):
    columns = [f"{agent}: {name}" for agent in AGENTS for name in ("reward", "peak", "processed", "to floor")]
    print("| " + " | ".join(["Bundle", "Policy", *columns]) + " |\n" + "|---" * (2 + len(columns)) + "|")
    for bundle in BUNDLES:
        for policy in POLICIES:
            sources = {"tasks": tasks, "corpus": corpus, "disguise": 1, "max_examples": QUESTIONS // bundle}
            env = searcharena.load(**sources, reward="strict", context=policy, bundle=bundle)
            row = [str(bundle), f"`{policy}`", *(cell for agent in AGENTS for cell in cells(env, agent))]
            print("| " + " | ".join(row) + " |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
