import re
from dataclasses import replace
from statistics import mean

import pytest

import searcharena
from searcharena.envs.agents.oracle import GUESSING


def play(env, agent, task):
    episode = env.start(task)
    env.agents()[agent](episode)
    assert episode.done
    return episode


def average(env, agent, metric):
    return mean(play(env, agent, task).score().metrics[metric] for task in env.tasks)


@pytest.mark.parametrize("name", ["context-1", "search-rl"])
def test_the_starter_is_solved_by_the_oracle_and_every_agent_keeps_to_the_limits(name):
    env = searcharena.load(name, tasks="builtin:starter")
    assert (len(env.tasks), env.corpus.num_documents) == (30, 60)
    assert env.tasks[0].question == "In what year did Facebook acquire Instagram?"
    assert average(env, "oracle", "strict_reward") == 1
    hurried = searcharena.load(
        name, tasks="builtin:starter", **{"max_turns" if name == "context-1" else "max_steps": 2}
    )
    for agent in env.agents():
        stop = play(hurried, agent, hurried.tasks[2]).stop
        assert stop == ("turn_limit" if agent == "overflow" else "submitted")


def test_the_heuristic_plays_the_same_without_labels():
    env = searcharena.load("context-1", tasks="builtin:starter")
    for task in env.tasks:
        bare = replace(task, answers=(), facts=())
        assert play(env, "heuristic", task).steps == play(env, "heuristic", bare).steps


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    ["hotpotqa/dev_distractor_200.jsonl", "musique/dev_200.jsonl", "musique-pooled", "chroma-tasks"],
)
def test_the_oracle_on_real_data(data, source):
    assert average(searcharena.load("context-1", tasks=data / source), "oracle", "recall") >= 0.98


@pytest.mark.parametrize("source", ["hotpotqa-pooled/questions.jsonl", "2wiki/train_500.json"])
@pytest.mark.slow
def test_the_heuristic_beats_one_search_at_the_best_k(data, source):
    env = searcharena.load("context-1", tasks=data / source, max_examples=200)

    def one_search(task, k):
        episode = env.start(task)
        episode.call("search_corpus", {"query": task.question, "k": k})
        return episode.score().metrics["f_beta"]

    best = max(mean(one_search(task, k) for task in env.tasks) for k in range(1, 9))
    assert average(env, "heuristic", "f_beta") >= max(best, 0.72)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["context-1", "search-rl"])
def test_the_oracle_searches_a_benchmark_with_words_it_was_shown_or_says_that_it_guesses(data, name):
    env = searcharena.load(name, tasks=data / "musique", max_examples=20)
    guessed = []
    for task in env.tasks:
        shown, line = task.question, ""
        for step in play(env, "oracle", task).steps:
            line = step.message["content"] if step.message else line
            if step.tool in ("search", "search_corpus"):
                guessed.append(GUESSING in line)
                words = set(re.findall(r"\w+", step.arguments["query"].lower()))
                assert guessed[-1] or words <= set(re.findall(r"\w+", shown.lower()))
            shown += f" {step.text}"
    assert 0 < mean(guessed) < 0.5
