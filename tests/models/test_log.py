import random

import searcharena
from searcharena.core.steps import fold, held, seen


def count_passages(total, step):
    return total + len(step.passages)


def test_the_running_totals_are_what_the_steps_give_even_when_steps_are_taken_back():
    env, draw = searcharena.load(tasks="builtin:starter", max_turns=999), random.Random(0)
    episode = env.start(env.tasks[0])
    for _ in range(200):
        word, action = draw.choice(["the", "river", "company", "born"]), draw.randrange(4)
        if action == 0:
            del episode.steps[-2:]
        elif action == 1:
            episode.call("grep_corpus", {"pattern": word, "k": 2})
        elif action == 2:
            episode.call("prune_chunks", {"doc_ids": list(held(episode.steps))[:1]})
        episode.call("search_corpus", {"query": word, "k": 1})
        log, plain = episode.steps, list(episode.steps)
        assert (list(held(log).items()), list(seen(log).items())) == (
            list(held(plain).items()),
            list(seen(plain).items()),
        )
        assert seen(log, "grep_corpus") == seen(plain, "grep_corpus")
        assert fold(log, count_passages, 0) == sum(len(step.passages) for step in plain)
