"""What a disguise keeps and changes, and its CPU time on 100,000 passages beside that of indexing them.

python benchmarks/disguise.py QUESTIONS.jsonl...   (each with its corpus.jsonl beside it)
"""

import os
import sys
import tempfile
import time
from statistics import fmean

import searcharena
from searcharena.runs.players import play_out
from searcharena.tasks.disguise import disguise

PASSAGES = 100_000


def mean(env, agent, metric):
    episodes = [env.start(task) for task in env.tasks]
    for episode in episodes:
        play_out(env.agents()[agent], episode)
    return fmean(episode.score().metrics[metric] for episode in episodes)


def quality(path):
    plain, disguised = (searcharena.load(tasks=path, max_examples=-1, disguise=seed) for seed in (None, 1))
    open_ended = [task for task in disguised.tasks if task.answers[0].lower() not in ("yes", "no")]
    changed = fmean(task.tags["disguised_answer"] == "changed" for task in open_ended)
    print(
        f"{path}: {len(disguised.tasks)} of {len(plain.tasks)} tasks; {changed:.0%} of open answers changed"
    )
    for agent, metric in [("oracle", "strict_reward"), ("heuristic", "f_beta")]:
        before, after = (mean(env, agent, metric) for env in (plain, disguised))
        print(f"  {agent} {metric}: {before:.3f} plain, {after:.3f} disguised")
    return plain


def speed(env):
    """The passages repeat, but each round of them has names of its own."""
    hits = [env.corpus.hit(row) for row in range(env.corpus.num_chunks)]
    rows = []
    for number in range(PASSAGES):
        round_, at = divmod(number, len(hits))
        title = " ".join(word + chr(ord("a") + round_ % 26) for word in hits[at].title.split())
        rows.append({"id": str(number), "title": title, "text": hits[at].text.replace(hits[at].title, title)})
    began = time.process_time()
    corpus = searcharena.Corpus.open(rows)
    indexed = time.process_time()
    _, documents = disguise([searcharena.Task("t", "Who?")], corpus, 1)
    searcharena.Corpus.open(documents)
    seconds = time.process_time() - indexed
    print(f"Disguising and indexing: {seconds:.0f} s, {seconds / (indexed - began):.1f} times indexing alone")


with tempfile.TemporaryDirectory() as os.environ["SEARCHARENA_CACHE"]:
    envs = [quality(path) for path in sys.argv[1:]]
    speed(envs[0])
