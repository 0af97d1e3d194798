"""Spawned workers pickle an Env, a Corpus or an Episode, and tree search copies an Episode."""

import copy
import multiprocessing
import pickle
import threading
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from operator import methodcaller

import pytest

import searcharena
from searcharena import Corpus, Task
from searcharena.core.task import Fact, Place, fingerprint
from tests.core.test_own_retriever import DOCUMENTS, TASKS, search


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def under_way(**arguments):
    env = searcharena.load("context-1", tasks=TASKS, **arguments)
    episode = env.start(env.tasks[0])
    episode.call("search_corpus", {"query": "oslo"})
    return episode


@pytest.mark.parametrize("copied", [pickled, copy.deepcopy])
@pytest.mark.parametrize("arguments", [{"corpus": DOCUMENTS}, {"retriever": search}])
def test_a_copy_of_an_episode_goes_on_by_itself(copied, arguments):
    episode = under_way(**arguments)
    branch = copied(episode)
    found = branch.call("search_corpus", {"query": "varn"})
    assert found.passages
    assert len(episode.steps) == 1
    assert episode.call("search_corpus", {"query": "varn"}) == found
    assert episode.score() == branch.score()
    assert copied(episode.env).fingerprints == episode.env.fingerprints


@pytest.mark.parametrize("copied", [pickled, copy.deepcopy])
def test_a_copy_of_a_corpus_finds_the_same(copied):
    corpus = Corpus.open(DOCUMENTS)
    assert copied(corpus).search("lighthouse") == corpus.search("lighthouse") != []


def test_a_deep_copy_shares_a_search_engines_client():
    class Client:
        def __init__(self):
            self.connection = threading.Lock()

        def search(self, query, k):
            return search(query, k)

    episode = under_way(retriever=Client())
    assert copy.deepcopy(episode.env).search(episode.task, "lima", 1)[0].doc_id == "lima"


def test_a_spawned_process_plays_on():
    episode = under_way(corpus=DOCUMENTS)
    call = methodcaller("call", "search_corpus", {"query": "lighthouse"})
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(call, episode).result(60) == call(episode)


def test_the_fingerprint_covers_which_fact_bears_the_answer():
    fact = Fact((Place("varn"),))
    one, other = (Task("a", "When?", ("1871",), (replace(fact, bears_answer=b),)) for b in (True, False))
    assert fingerprint([one]) != fingerprint([other])
    assert fingerprint([one]) == fingerprint([Task.from_json(one.to_json())])
