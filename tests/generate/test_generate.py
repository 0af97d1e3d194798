"""`generate` with a scripted model, over letters that name suppliers, and the suppliers' pages."""

import itertools
import json
import re

import pytest

import searcharena
from searcharena.generate import explore
from tests.support import Raw, calls, read_jsonl, says, turn_of, write_jsonl

FIRMS = 10


@pytest.fixture
def corpus(tmp_path):
    rows = [{"id": "copy", "text": "Minutes. Gale0 did not grow, and Owner0 still runs Gale0."}]
    for n in range(FIRMS):
        rows.append({"id": f"letter{n}", "text": f"The bakery Crust{n} buys flour from Gale{n} at 1.5% off."})
        rows.append({"id": f"mill{n}", "text": f"Gale{n} was not sold. Its proprietor is Owner{n}."})
    return write_jsonl(tmp_path / "firms.jsonl", rows)


def proposal(n=0, first=None, last=None, **changes):
    evidence = [
        {"id": f"letter{n}_chunk_0", "quote": first or f"Crust{n} buys  flour from Gale{n}"},
        {"id": f"mill{n}", "quote": last or f"Its proprietor is Owner{n}"},
    ]
    task = {"clues": f"Bakery Crust{n} has a supplier.", "question": "Who heads that?", "answer": f"Owner{n}"}
    return calls(("propose_task", {**task, "evidence": evidence, **changes}))


def report(**findings):
    return calls(("report", {"same_facts": [], **findings}))


def author(propose=None, closed=None, opened=None, review=None):
    """A model that does each stage well, unless it is given a reply for it."""
    numbers = itertools.count()

    def script(request):
        prompt, tools = request["messages"][-1]["content"], request.get("tools", [])
        if len(tools) > 1:
            return (propose(request) if callable(propose) else propose) or proposal(next(numbers) % FIRMS)
        if "propose_question" in str(tools):
            n = re.search(r"proprietor is Owner(\d)|\Z", prompt)[1]
            asked = {
                "question": f"Who heads Gale{n}?",
                "answer": f"Owner{n}",
                "quote": f"proprietor is Owner{n}",
            }
            return calls(("propose_question", asked)) if n else says("Nothing is worth asking.")
        if tools:
            return review or report()
        if "passages alone" not in prompt:
            return closed or says("Miller")
        return opened or says(re.search(r"Wed\d|\Z", prompt)[0] or re.search(r"Owner\d", prompt)[0])

    return script


@pytest.fixture
def generate(cli, corpus, model_server):
    def run(script, *flags, tasks=1, source=corpus):
        server = model_server(script)
        result = cli(
            "generate", source, "-m", "m", "-b", server.url, "--tasks", tasks, "--out", "out", *flags
        )
        result.requests = server.requests
        return result

    return run


def attempts(tmp_path):
    return read_jsonl(tmp_path / "out" / "attempts.jsonl")


def rows(tmp_path, split="train"):
    return json.loads((tmp_path / "out" / f"{split}.json").read_text())["tasks"]


def test_tasks_are_split_by_document_and_pass_audit_over_the_whole_corpus(generate, cli, tmp_path):
    result = generate(author(), "-c", 4, tasks=10)
    assert "8 train and 2 test tasks, for 600 tokens" in result.stdout
    assert len(result.requests) == 4 * 10
    assert json.loads((tmp_path / "out" / "test.json").read_text())["model_written"] is True
    gold = []
    for split in ("train", "test"):
        env = searcharena.load(tasks="out", task_dataset_split=split)
        gold.append({place.doc_id for task in env.tasks for fact in task.facts for place in fact.places})
        assert env.corpus.num_documents == 2 * FIRMS + 1
        assert [fact.bears_answer for fact in env.tasks[0].facts] == [False, True]
    assert len(gold[0] | gold[1]) == len(gold[0]) + len(gold[1]) == 2 * FIRMS
    found = json.loads(cli("audit", "--tasks", "out", "--json").stdout)
    assert (found["tasks"], found["unsolvable"], found["one_search"], found["given_away"]) == (8, [], [], [])


ONE_QUOTE = [{"id": "mill0", "quote": "Its proprietor is Owner0"}]
BAD = [
    ("no_proposal", {"propose": says("I give up.")}),
    ("malformed", {"propose": proposal(evidence=ONE_QUOTE)}),
    ("malformed", {"propose": proposal(evidence=ONE_QUOTE * 2)}),
    ("malformed", {"propose": proposal(answer="Yes")}),
    ("bad_quote", {"propose": proposal(last="Gale0 was sold. Its proprietor is Owner0")}),
    ("bad_quote", {"propose": proposal(first="from Gale0 at 15% off")}),
    ("bad_quote", {"propose": proposal(first="The bakery ... from Gale0")}),
    ("bad_quote", {"propose": proposal(first="Its proprietor is Owner0")}),
    ("answer_not_in_evidence", {"propose": proposal(answer="Owner1")}),
    ("answer_not_in_evidence", {"propose": proposal(first="from Gale0 at 1.5% off", answer="5%")}),
    ("answer_in_question", {"propose": proposal(question="Does OWNER0 head it, or who?")}),
    ("one_search", {"propose": proposal(clues="Crust0 buys from Gale0.")}),
    ("known", {"closed": says("<think>Hm.</think>I believe that it is Owner0, or some such.")}),
    ("cut_off", {"closed": says("<think>Let me", "length")}),
    ("unanswerable", {"opened": says("unknown")}),
    ("ambiguous", {"review": report(other_answer="Owner3")}),
    ("no_review", {"review": says("Looks fine.")}),
]


@pytest.mark.parametrize(("reason", "replies"), BAD)
def test_each_check_rejects_a_bad_task(generate, tmp_path, monkeypatch, reason, replies):
    monkeypatch.setattr("searcharena.generate.pipeline.ATTEMPTS_A_TASK", 1)
    result = generate(author(**{"propose": proposal(), **replies}))
    assert [attempt["outcome"] for attempt in attempts(tmp_path)] == [reason]
    assert (result.returncode, rows(tmp_path)) == (1, [])
    assert "100%" in result.stdout


def test_a_fact_that_no_search_can_reach_is_unsolvable(generate, corpus, tmp_path):
    twins = [{"id": f"mill{n}", "text": "Its proprietor is Owner0."} for n in range(60, -1, -1)]
    write_jsonl(corpus, [read_jsonl(corpus)[1], *twins])
    generate(author(proposal()))
    assert {attempt["outcome"] for attempt in attempts(tmp_path)} == {"unsolvable"}


def test_the_model_explores_and_mends_its_proposal(generate, tmp_path):
    def propose(request):
        start = re.search(r"\[(\w+)\]", request["messages"][1]["content"])[1]
        looks = calls(("read_document", {"doc_id": start}), ("search_corpus", {"query": "Gale4"}))
        good = proposal(aliases=["Mr Owner0", "Owner7"])
        return [looks, proposal(last="Its owner is Owner0"), good][turn_of(request)]

    result = generate(author(propose), "--domain", "legal")
    system, _, _, read, found, _, refusal = (m["content"] for m in result.requests[2]["messages"])
    assert "patents" in system and "Error" not in read and "Owner4" in found
    assert "Copy one unbroken piece" in refusal
    assert rows(tmp_path)[0]["answer_aliases"] == ["Mr Owner0"]
    closed, opened = (request["messages"][0]["content"] for request in result.requests[3:5])
    assert "Owner0" not in closed and "Gale0" not in closed and "Answer:" not in opened


def test_alternatives_earn_reward_and_near_misses_are_recorded(generate, tmp_path):
    same = [
        {"fact": 2, "id": "copy", "quote": "Owner0 still runs Gale0"},
        {"fact": 2, "id": "mill1", "quote": "Its proprietor is Owner1"},
        {"fact": 1, "id": "letter2", "quote": "words that are not there"},
        {"fact": 9, "id": "copy", "quote": "Gale0 did not grow"},
    ]
    misses = [{"id": f"{name}_chunk_0", "reason": "alike"} for name in ("mill1", "copy", "invented")]
    generate(author(review=says(f"```json\n{json.dumps({'same_facts': same, 'near_misses': misses})}\n```")))
    assert [item["id"] for item in rows(tmp_path)[0]["valid_distractors"]] == ["mill1"]
    env = searcharena.load(tasks="out", reward="strict")
    assert [[p.doc_id for p in fact.places] for fact in env.tasks[0].facts] == [
        ["letter0"],
        ["mill0", "copy"],
    ]
    episode = env.start(env.tasks[0])
    episode.call("grep_corpus", {"pattern": "Gale0"})
    episode.call("submit_answer", {"answer": "Owner0", "supporting_doc_ids": ["letter0", "copy"]})
    assert episode.score().reward == 1


@pytest.mark.parametrize(("clue", "outcome"), [("That person married.", "accepted"), ("Owner0 married.", "")])
def test_an_extension_adds_a_hop_and_hides_the_old_answer(generate, corpus, tmp_path, clue, outcome):
    write_jsonl(corpus, [*read_jsonl(corpus), {"id": "news", "text": "In May Owner0 took Wed0 as spouse."}])
    hop = proposal(
        clues=clue, question="Whom?", answer="Wed0", evidence=[{"id": "news", "quote": "Owner0 took Wed0"}]
    )
    script = author(lambda request: hop if "Extend this" in request["messages"][1]["content"] else None)
    generate(script, "--extend", 1, tasks=2)
    assert attempts(tmp_path)[1]["outcome"] == (outcome or "answer_in_question")
    if outcome:
        task = searcharena.load(tasks="out").tasks[1]
        assert task.question == "Bakery Crust0 has a supplier.\n\nThat person married.\n\nWhom?"
        assert [fact.bears_answer for fact in task.facts] == [False, False, True]


def test_repeats_and_tasks_across_the_splits_are_rejected(generate, tmp_path):
    across = [{"id": "mill1", "quote": "Gale1 was not sold"}, {"id": "letter0", "quote": "Crust0 buys flour"}]
    third = proposal(clues="One was never sold.", answer="Crust0", evidence=across)
    replies = iter([proposal(0), proposal(0), proposal(1), third, proposal(2)])
    inner = author(lambda request: next(replies))

    def script(request):
        prompt = request["messages"][0]["content"]
        return says("Crust0") if "alone. If" in prompt and "never sold" in prompt else inner(request)

    generate(script, "-c", 1, "--test-share", 0.5, tasks=3)
    outcomes = [attempt["outcome"] for attempt in attempts(tmp_path)]
    assert outcomes == ["accepted", "repeat", "accepted", "both_splits", "accepted"]


def test_the_explorer_is_not_shown_the_other_splits_documents(corpus):
    opened = searcharena.Corpus.open(corpus)
    episode = explore.Explorer(opened, "email").start(searcharena.Task("t", "", labels={"hidden": {"mill3"}}))
    assert episode.call("grep_corpus", {"pattern": "Gale3"}).chunk_ids == ["letter3_chunk_0"]


def test_the_token_cap_holds_and_a_run_resumes(generate, corpus, tmp_path):
    script = author()
    capped = generate(script, "--token-cap", 150, "-c", 1, tasks=4)
    assert (len(capped.requests), len(rows(tmp_path))) == (10, 2)
    assert "token cap" in capped.stderr
    assert generate(script, "--token-cap", 150, "--resume", tasks=4).requests == []
    assert "--resume" in generate(script, tasks=4).stderr

    before = rows(tmp_path)
    with (tmp_path / "out" / "attempts.jsonl").open("a") as file:
        file.write('{"attempt": 4, "cut o')
    resumed = generate(script, "--resume", tasks=4)
    assert "3 train and 1 test tasks, for 270 tokens" in resumed.stdout
    assert rows(tmp_path)[:2] == before
    assert sorted(attempt["attempt"] for attempt in attempts(tmp_path)) == [1, 2, 3, 4, 5]

    write_jsonl(corpus, read_jsonl(corpus)[1:])
    assert "another corpus" in generate(script, "--resume", tasks=5).stderr


def test_a_failing_server_is_counted_apart_and_stops_the_run(generate, tmp_path):
    result = generate(lambda request: Raw(500, "down"), "--retries", 0, "-c", 1, tasks=50)
    assert [attempt["outcome"] for attempt in attempts(tmp_path)] == ["fault"] * 10
    assert result.returncode == 1 and "keeps failing" in result.stderr


def test_refusals_spend_nothing(generate, tmp_path):
    tiny = write_jsonl(tmp_path / "tiny.jsonl", [{"text": "one"}])
    refused = [generate(author(), source=tiny), generate(author(), "--domain", "mail")]
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "train.json").write_text("mine")
    refused.append(generate(author()))
    assert [(result.returncode, result.requests) for result in refused] == [(2, [])] * 3
    assert (tmp_path / "out" / "train.json").read_text() == "mine"
