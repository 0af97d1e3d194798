"""`within`, pages, the list of documents and repeated greps, as a model meets them."""

import copy
import re
from copy import deepcopy

import pytest

import searcharena
from searcharena import Corpus
from searcharena.core.episode import Episode
from searcharena.core.steps import Step
from searcharena.corpus.grep import search as grep
from tests.documents.made import pdf
from tests.documents.test_files import write
from tests.retrieval import embeddings
from tests.support import calls, in_order

POLICIES = ["prune", "recent", "summary", "memory"]
TASKS = [{"question": "What is the cash?", "answer": "5", "gold_doc_ids": ["a/report.pdf"]}]
LONG_PAGE = "".join(f"Line {n} of the statement of cash.\n" for n in range(110))
NOTES = [
    {"id": f"n{n}", "text": f"Ticket {n} is {'late' if n % 3 else 'done'}. " + "So on. " * 60}
    for n in range(60)
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    files = {f"b/{n:02}.txt": f"Cash note {n}." for n in range(40)}
    return write(
        tmp_path_factory.mktemp("files"), {"a/report.pdf": pdf("Cover", LONG_PAGE, "Cash is 5."), **files}
    )


def start(corpus, **arguments):
    tasks = [{**TASKS[0], "gold_doc_ids": ["n1"]}] if corpus is NOTES else TASKS
    env = searcharena.load("context-1", tasks=tasks, corpus=corpus, max_turns=99, **arguments)
    return env.start(env.tasks[0])


def parameters(episode):
    return {
        tool["function"]["name"]: list(tool["function"]["parameters"]["properties"]) for tool in episode.tools
    }


def make_room(episode, step):
    if "prune_chunks" in parameters(episode) and step.chunk_ids:
        episode.call("prune_chunks", {"doc_ids": step.chunk_ids})
    elif "compact" in parameters(episode):
        episode.call("compact", {"summary": "Listing."})


def test_only_a_folder_of_files_has_the_longer_schemas(folder):
    short, long = parameters(start(NOTES)), parameters(start(Corpus.open(folder).path))
    assert {name: extra for name in long if (extra := long[name][len(short.get(name, ())) :])} == {
        "search_corpus": ["within"],
        "grep_corpus": ["within"],
        "read_document": ["page"],
        "list_documents": ["within", "start"],
    }


def test_an_argument_that_a_tool_lacks_is_named():
    tools = start(NOTES).env.toolbox
    note = tools["search_corpus"].note_on('{"query": "late", "within": "n1", "k": 1, "page": null}')
    assert note == "Ignored 'within': search_corpus takes only query, k."
    assert note in start(NOTES).call("search_corpus", {"query": "late", "within": "n1"}).text
    assert tools["prune_chunks"].note_on({"chunk_ids": ["a"]}) == ""
    assert tools["submit_answer"].note_on({"answer": "a", "supporting_chunk_ids": ["a"]}) == ""


@pytest.mark.parametrize("short_ids", [False, True])
def test_results_show_the_file_and_page_and_within_takes_what_they_show(folder, short_ids):
    episode = start(folder, short_ids=short_ids)
    found = episode.call("grep_corpus", {"pattern": "Cash is", "within": "report"})
    label, place = re.match(r"\[(.*?)\] \((.*?)\) report", found.text).groups()
    assert "a/report.pdf" in label + place and place.endswith("pages 2-3")
    assert {p.doc_id for p in episode.call("search_corpus", {"query": "cash", "within": label}).passages} == {
        "a/report.pdf"
    }
    wrong = episode.call("search_corpus", {"query": "cash", "within": "nowhere"})
    assert wrong.error and "Paths look like: a/report.pdf" in wrong.text


def test_a_long_page_is_read_in_parts(folder):
    episode, page = start(folder), {"doc_id": "report", "page": "2"}
    first, second, third = (episode.call("read_document", page) for _ in range(3))
    assert f"The page goes on at {second.chunk_ids[0]}." in first.text and "goes on" not in second.text
    assert all(line in first.text + second.text for line in LONG_PAGE.splitlines())
    assert "already in your context" in third.text
    for wrong in ({"doc_id": "report", "page": 4}, {"doc_id": "b"}, {"doc_id": "b/01.txt", "page": 1}):
        assert episode.call("read_document", wrong).error


@pytest.mark.parametrize(("context", "budget"), [("prune", 12000), ("recent", 700)])
def test_the_list_names_every_document_once_and_fits(folder, context, budget):
    episode, names, at = start(folder, context=context, token_budget_chars=budget), [], 0
    while at is not None:
        text = episode.call("list_documents", {"start": at}).text
        assert len(text) < budget and text in episode.messages()[-1]["content"]
        names += re.findall(r"(?m)^\[(\S+)\]", text)
        at = int(more[1]) if (more := re.search(r"start=(\d+)", text)) else None
    assert names == [entry.name for entry in Corpus.open(folder).list_documents()] and len(names) == 41
    assert "Cash note 39." in episode.call("read_document", {"doc_id": names[-1]}).text


@pytest.mark.parametrize("context", POLICIES)
@pytest.mark.parametrize("pattern", ["late", "[a-z].{0,60}late"])
def test_repeated_greps_list_every_match_once_in_order(monkeypatch, context, pattern):
    monkeypatch.setattr(grep, "MAX_WORK", 25_000_000)
    episode, listed = start(NOTES, context=context, token_budget_chars=3000), []
    while "No more" not in (step := episode.call("grep_corpus", {"pattern": pattern})).text:
        assert "same call again" in step.text
        listed += step.chunk_ids
        make_room(episode, step)
        # The log alone carries the place.
        episode = Episode(
            episode.env, episode.task, steps=[Step.from_json(s.to_json()) for s in episode.steps]
        )
    assert listed + step.chunk_ids == [f"n{n}_chunk_0" for n in range(60) if n % 3]
    make_room(episode, step)
    again = episode.call("grep_corpus", {"pattern": pattern})
    assert not again.chunk_ids and "read the earlier ones again: 'n1_chunk_0'" in again.text


def test_each_scope_and_each_branch_has_its_own_place(folder):
    episode = start(folder)

    def first(episode, within):
        return episode.call("grep_corpus", {"pattern": "note", "k": 1, "within": within}).passages[0].doc_id

    assert [first(episode, name) for name in ("b", "b/07.txt", "./B/")] == [
        "b/00.txt",
        "b/07.txt",
        "b/01.txt",
    ]
    assert first(copy.deepcopy(episode), "b") == first(episode, "b") == "b/02.txt"


@pytest.mark.parametrize("budget", [1300, 2200])
def test_a_full_context_tells_nothing_of_a_large_chunk(budget):
    rows = [{"id": "n0", "text": "open " * 200}, {"id": "n1", "text": "secret7 " * 400}]
    index = Corpus.open(rows, chunk_size_chars=4000).path
    env = searcharena.load(
        tasks=[{**TASKS[0], "gold_doc_ids": ["n1"]}], corpus=index, token_budget_chars=budget
    )
    episode = env.start(env.tasks[0])
    episode.call("search_corpus", {"query": "open"})
    for tool, key in (("grep_corpus", "pattern"), ("search_corpus", "query")):
        texts = [deepcopy(episode).call(tool, {key: word}).text for word in ("secret7", "secret8")]
        assert len(set(texts)) == 1 and ("no room" in texts[0] or "may not have fitted" in texts[0])


def test_ask_navigates_and_names_the_file(folder, model_server):
    script = in_order(
        calls(("list_documents", {"within": "a"})),
        calls(("read_document", {"doc_id": "a/report.pdf", "page": 3})),
        calls(("submit_answer", {"answer": "5", "supporting_doc_ids": ["a/report.pdf"]})),
    )
    (source,) = searcharena.ask(folder, "Cash?", model="m", base_url=model_server(script).url).sources
    assert (source.file, source.page, source.quote) == ("a/report.pdf", "page 3", "Cash is 5.")


@pytest.mark.slow
@pytest.mark.parametrize("retriever", ["bm25", "dense", "hybrid"])
def test_an_agent_keeps_to_a_filing_and_goes_from_its_contents_to_a_statement(data, model_server, retriever):
    arguments = (
        {}
        if retriever == "bm25"
        else embeddings.through(model_server(embeddings.embeds), retriever=retriever)
    )
    navigate_the_filings(data, arguments)


def navigate_the_filings(data, arguments):
    """The suites of the other retrievers call this too."""
    tasks = [{**TASKS[0], "gold_doc_ids": ["BOEING_2022_10K.pdf"]}]
    env = searcharena.load(tasks=tasks, corpus=data / "financebench/pdfs", **arguments)
    for name, file in [
        ("Amcor", "AMCOR"),
        ("Best Buy", "BESTBUY"),
        ("boeing 10-K", "BOEING"),
        ("Ulta", "ULTA"),
    ]:
        for query in ("net sales", "Boeing airplane deliveries", "cash flows from operating activities"):
            step = env.start(env.tasks[0]).call("search_corpus", {"query": query, "within": name})
            assert all(chunk.startswith(file) for chunk in step.chunk_ids) and (
                step.chunk_ids or "Boeing" in query
            )

    for name in ("boeing", "amcor", "best buy"):
        episode, entry = env.start(env.tasks[0]), r"Statements of Cash Flows[^\n]*? (\d{1,2})\s*?\n"
        contents = episode.call("grep_corpus", {"pattern": entry, "within": name, "k": 1})
        page = episode.call("read_document", {"doc_id": name, "page": re.search(entry, contents.text)[1]})
        if printed := re.search(r"printed on it is page (\d+)", page.text):
            page = episode.call("read_document", {"doc_id": name, "page": printed[1]})
        assert re.search(r"(?is)Statements of Cash Flows.*operating activities", page.text), name
