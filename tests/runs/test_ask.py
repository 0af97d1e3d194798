import json

import pytest

import searcharena
from searcharena import Corpus, Fault, UsageError
from tests.support import ROOT, Raw, calls, in_order, says, turn_of

DOCUMENTS = ROOT / "examples" / "documents"
SEARCH = calls(("search_corpus", {"query": "cold store press prices"}))


def submit(answer, *ids):
    return calls(("submit_answer", {"answer": answer, "supporting_doc_ids": ids}))


def test_without_a_model_the_heuristic_gives_quoted_sources():
    result = searcharena.ask(Corpus.open(DOCUMENTS), "What is paid for Fenwick Pippin?")
    assert result.answer is None
    assert result.sources[0].doc_id == "prices.html"
    assert "Fenwick Pippin | £21.75" in result.sources[0].quote
    assert all(source.quote in source.text for source in result.sources)


def test_the_command_shows_the_search_and_then_the_answer(cli, model_server):
    server = model_server(in_order(SEARCH, submit("Oakhanger Works", "minutes.txt", "never-seen.txt")))
    command = ("ask", DOCUMENTS, "Who sells the press?", "-m", "m", "-b", server.url)
    shown = cli(*command)
    assert "search 'cold store press prices' -> " in shown.stderr
    assert shown.stdout.split("\n")[1:4] == ["Oakhanger Works", "", "1. minutes [minutes.txt_chunk_0]"]
    assert '"It voted to buy a second press from Oakhanger Works' in shown.stdout

    result = json.loads(cli(*command, "--json").stdout)
    assert [source["doc_id"] for source in result["sources"]] == ["minutes.txt"]
    assert result["usage"] == {"prompt_tokens": 20, "completion_tokens": 10}


def test_rollouts_are_fused_by_reciprocal_rank_and_a_fault_is_left_out(model_server):
    endings = iter(
        [
            submit("wrong", "prices.html", "minutes.txt"),
            submit("The Store", "handbook.md", "minutes.txt"),
            submit("store", "minutes.txt", "handbook.md"),
            Raw(400, "too long"),
        ]
    )
    server = model_server(lambda request: next(endings) if turn_of(request) else SEARCH)
    result = searcharena.ask(DOCUMENTS, "Where?", model="m", base_url=server.url, rollouts=4)
    assert result.answer in ("The Store", "store")
    assert [(source.doc_id, source.score) for source in result.sources] == [
        ("minutes.txt", pytest.approx(1 / 61 + 2 / 62)),
        ("handbook.md", pytest.approx(1 / 61 + 1 / 62)),
        ("prices.html", pytest.approx(1 / 61)),
    ]
    assert sorted(rollout["stop"] for rollout in result.rollouts) == ["fault", *["submitted"] * 3]


@pytest.mark.parametrize(
    ("ending", "answer", "sources"),
    [(SEARCH, None, 3), (says("Here"), "Here", 3), (submit("Not said"), "Not said", 0)],
)
def test_a_model_that_never_cites_leaves_what_it_held(model_server, ending, answer, sources):
    server = model_server(in_order(SEARCH, ending))
    result = searcharena.ask(DOCUMENTS, "Where?", model="m", base_url=server.url, max_turns=2)
    assert (result.answer, len(result.sources)) == (answer, sources)


def test_refusals(model_server, cli):
    server = model_server(lambda request: Raw(500))
    with pytest.raises(Fault):
        searcharena.ask(DOCUMENTS, "Where?", model="m", base_url=server.url, retries=0)
    with pytest.raises(UsageError, match="question"):
        searcharena.ask(DOCUMENTS, " ")
    assert cli("ask", DOCUMENTS, "Where?", "-a", '{"model": "m"}').returncode == 2
