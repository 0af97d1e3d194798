"""What the generator keeps to. test_answers.py checks the labels against the text."""

import os
import re
import subprocess
import sys
from collections import Counter
from functools import cache
from itertools import combinations
from statistics import mean

import pytest

import searcharena
from searcharena.core.errors import UsageError
from searcharena.runs.players import play_out
from searcharena.worlds import names
from searcharena.worlds.build import DISTRICT_DOCUMENTS, MAX_DOCUMENTS, NAMES, Recipe, build
from searcharena.worlds.builtin import open_world, pinned
from searcharena.worlds.domain import Names, load
from searcharena.worlds.examiner import CONTEXT, HOW_TO_ABSTAIN
from tests.support import ROOT

# A change to any of these needs a new VERSION, or users' cached indexes would no longer fit their tasks.
HASHES = {
    "email": "e5d4e22977013787",
    "web": "693fdb6b6bb07347",
    "finance": "f926ea952b9ab4e6",
    "legal": "ef428084e1e0609f",
}

PRINT_HASHES = """
import hashlib, json
from searcharena.worlds.build import NAMES, build
for name in NAMES:
    digest = hashlib.sha256()
    for split in ("train", "test"):
        world = build(name, {"seed": "3", "documents": "300"}, split)
        documents = (document[:4] for document in world.documents.read())
        every = world.tasks_for("easy,expert,wide")
        tasks = [(t.id, t.question, t.answers, repr(t.facts), repr(t.neutral)) for t in every]
        digest.update(json.dumps([*documents, *tasks]).encode())
    print(name, digest.hexdigest()[:16])
"""

each_world = pytest.mark.parametrize("name", NAMES)


@cache
def small(name):
    """The documents of two districts, and their tasks of the usual difficulties."""
    world = build(name, {"documents": "300"}, "train")
    return {document.id: document for document in world.documents.read()}, list(world.tasks)


@cache
def district(name, split="train", seed=0):
    return Recipe(name, seed, split).district(0)


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def quote(place, documents):
    return documents[place.doc_id].text[slice(*place.spans[0])]


@pytest.mark.slow
def test_another_process_gives_the_stored_bytes():
    printed = subprocess.check_output(
        [sys.executable, "-c", PRINT_HASHES], env=os.environ | {"PYTHONHASHSEED": "random"}, text=True
    )
    assert dict(map(str.split, printed.splitlines())) == HASHES


def test_sizes_are_exact_and_a_larger_world_extends_a_smaller():
    documents, tasks = small("web")
    world = build("web", {"documents": "200", "tasks": "7"}, "train")
    assert list(world.documents.read()) == list(documents.values())[:200]
    assert list(world.tasks) == tasks[:7]
    assert world.tasks[-1] == tasks[6]
    assert world.tasks[2:4] == tasks[2:4]


def test_a_task_does_not_depend_on_those_asked_for_before_it():
    assert build("web", {}, "train").tasks[20] == small("web")[1][20]


def test_documents_grow_to_hold_the_tasks_asked_for():
    assert len(build("email", {}, "train").tasks) == 300
    grown = build("email", {"tasks": "1000"}, "train")
    assert len(grown.tasks) == 1000
    assert (
        grown.documents.fingerprint == build("email", {"documents": "10050"}, "train").documents.fingerprint
    )


def test_the_fingerprint_follows_all_that_changes_the_documents():
    variants = [
        ("email", {}, "train"),
        ("web", {}, "train"),
        ("email", {}, "test"),
        ("email", {"seed": "1"}, "train"),
        ("email", {"documents": "3001"}, "train"),
    ]
    assert len({build(*variant).documents.fingerprint for variant in variants}) == len(variants)


@pytest.mark.parametrize(
    ("source", "split", "message"),
    [
        ("emails", "train", "Did you mean 'email'"),
        ("email?sed=1", "train", "Did you mean 'seed'"),
        ("email?seed=x", "train", "seed"),
        ("email?version=4", "train", "version.*3"),
        ("email", "dev", "train, validation, test"),
        ("email?documents=10", "train", "150"),
        ("email?documents=1000000000", "train", "1000000"),
        ("email?tasks=0", "train", "tasks"),
        ("email?documents=3000&tasks=301", "train", "at most 300 tasks.*documents=3150"),
        ("email?tasks=10000000", "train", "at most 99,990 tasks"),
    ],
)
def test_bad_requests_are_explained(source, split, message):
    with pytest.raises(UsageError, match=message):
        open_world(f"builtin:{source}", split)


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_version_is_refused_with_the_commands_that_get_it(version):
    source = pinned("builtin:web?seed=3", version)
    with pytest.raises(UsageError) as refused:
        searcharena.load(tasks=source, task_dataset_split="test").tasks  # noqa: B018
    message = str(refused.value)
    assert "git worktree add ../searcharena-404f2f0 404f2f0\n" in message
    assert f"""eval --tasks '{source}' -a '{{"task_dataset_split": "test"}}'""" in message
    assert f"--tasks web-{version}/tasks.jsonl --corpus web-{version}/index" in message


@each_world
def test_any_three_tasks_in_a_row_span_the_difficulties(name):
    tasks = small(name)[1]
    for first in range(len(tasks) - 2):
        assert {task.difficulty for task in tasks[first : first + 3]} == {"easy", "medium", "hard"}
    assert {len(task.facts) for task in tasks if task.difficulty == "easy"} == {1}
    assert all(task.question.endswith(HOW_TO_ABSTAIN) for task in tasks)


def test_every_kind_is_set():
    kinds = {task.tags["kind"] for name in NAMES for task in small(name)[1]}
    assert kinds == set(
        "lookup chain dated described constraint comparison sum set count unanswerable".split()
    )


def test_expert_and_wide_tasks_come_only_when_asked_for():
    def levels(source="builtin:web?documents=150&tasks=6", **arguments):
        return [task.difficulty for task in searcharena.load(tasks=source, **arguments).tasks]

    assert set(levels()) == {"easy", "medium", "hard"}
    assert levels(difficulty="hard, Expert")[:4] == ["hard", "expert"] * 2
    assert levels(difficulty="wide") == ["wide"] * 3
    with pytest.raises(UsageError, match="No task has that difficulty"):
        levels("builtin:starter", difficulty="expert")


@each_world
@pytest.mark.parametrize("split", ["train", "test"])
def test_documents_are_finished_text_with_short_ids(name, split):
    documents = district(name, split).documents
    assert len({document.id for document in documents}) == len(documents) == DISTRICT_DOCUMENTS
    assert all(re.fullmatch("[a-z][a-z2-9]{4}", document.id) for document in documents)
    questions = [task.question for task in small(name)[1]]
    for text in [*(f"{document.title}\n{document.text}" for document in documents), *questions]:
        assert not re.search(r"[{}\[\]<>|]|\b(\w+) \1\b|\.[.,]|  | [.,]|\n\n\n|[.?] [a-z]", text), text


def test_web_pages_have_their_own_reserved_addresses():
    urls = {document.url for document in small("web")[0].values()}
    assert len(urls) == 300
    assert all(re.fullmatch(r"https://[a-z]+\.example/[a-z0-9/-]+", url) for url in urls)


@each_world
def test_the_evidence_gives_each_subanswer_and_the_question_gives_none(name):
    documents, tasks = small(name)
    for task in tasks:
        stated = " ".join(
            f"{documents[f.places[0].doc_id].title} {quote(f.places[0], documents)}" for f in task.facts
        )
        assert task.labels["subanswers"]
        assert all(part in stated and part not in task.question for part in task.labels["subanswers"])
        for place in (fact.places[0] for fact in task.facts if fact.bears_answer):
            said = f"{documents[place.doc_id].title} {quote(place, documents)}"
            assert any(answer in said for answer in task.answers)


@each_world
def test_a_lead_has_only_words_from_the_question_and_earlier_facts(name):
    documents, tasks = small(name)
    for task in tasks:
        known = words(task.question)
        for fact in task.facts:
            assert fact.lead and words(fact.lead) <= known
            known |= words(f"{documents[fact.places[0].doc_id].title} {quote(fact.places[0], documents)}")


@each_world
def test_no_document_serves_two_facts(name):
    for task in small(name)[1]:
        assert len({fact.places[0].doc_id for fact in task.facts}) == len(task.facts)


@each_world
def test_other_holders_and_near_misses_are_neutral(name):
    claims = {claim.place: claim for claim in district(name).claims}
    rivals = 0
    for task in small(name)[1][:15]:
        needed = [claims[fact.places[0]] for fact in task.facts if fact.places[0] in claims]
        asked = {(claim.relation.name, claim.subject) for claim in needed}
        for place, claim in claims.items():
            if place and (claim.relation.name, claim.subject) in asked and claim not in needed:
                assert place in task.neutral
                rivals += 1
    assert rivals > 5


def test_citing_an_earlier_holder_costs_nothing():
    env = searcharena.load(
        tasks="builtin:finance?documents=150", reward="strict", context="keep", token_budget_chars=10**6
    )
    task = next(task for task in env.tasks if task.tags["kind"] == "dated")
    episode = env.start(task)
    places = [*(fact.places[0] for fact in task.facts), *task.neutral]
    cited = []
    for place in places:
        text = env.corpus.document(place.doc_id).text[slice(*place.spans[0])]
        step = episode.call("grep_corpus", {"pattern": re.escape(text)})
        cited += [passage.chunk_id for passage in step.passages if passage.doc_id == place.doc_id]
    episode.call("submit_answer", {"answer": task.answers[0], "supporting_doc_ids": cited})
    assert len(set(cited)) > len(task.facts)
    assert episode.score().reward == pytest.approx(1)


@each_world
def test_no_pair_of_kinds_fixes_a_relation_that_is_asked_about(name):
    domain = load(name, "train")

    def shape(end):
        return domain.kinds[end].names if end in domain.kinds else end.split()[0]

    asked = [relation for relation in domain.relations.values() if relation.ask]
    pairs = Counter(frozenset([shape(r.subject), shape(r.object)]) for r in asked)
    assert all(r.near or pairs[frozenset([shape(r.subject), shape(r.object)])] > 1 for r in asked)
    assert mean(pairs[frozenset([shape(r.subject), shape(r.object)])] > 1 for r in asked) > 0.9


@each_world
def test_the_splits_state_no_fact_in_the_same_words(name):
    train, test = (load(name, split).relations.values() for split in ("train", "test"))
    assert load(name, "validation") == load(name, "test")
    for one, other in zip(train, test, strict=True):
        said = [{*r.says, *r.near, *r.same, *r.above, *r.below} for r in (one, other)]
        assert said[0].isdisjoint(said[1])


@each_world
def test_splits_share_no_entity_whatever_their_seeds(name):
    found = [
        {
            n.text
            for seed in (0, 1)
            for claim in district(name, split, seed).claims
            for n in claim.subject.names
        }
        for split in names.SPLITS
    ]
    assert not any(one & other for one, other in combinations(found, 2))


@pytest.mark.slow
@each_world
def test_names_and_descriptions_last_to_the_largest_world(name):
    marks, seen, descriptions = load(name, "train").marks, [], []
    for number in [*range(0, MAX_DOCUMENTS // DISTRICT_DOCUMENTS, 800), MAX_DOCUMENTS // DISTRICT_DOCUMENTS]:
        claims = Recipe(name, 0, "train").district(number).claims
        subjects = dict.fromkeys(claim.subject for claim in claims)
        seen += [own.text for subject in subjects for own in subject.names]
        described = [
            [c.object for c in claims if c.subject is s and c.relation.name in marks] for s in subjects
        ]
        descriptions += map(tuple, filter(None, described))
    assert len(set(seen)) == len(seen)
    assert len(set(descriptions)) == len(descriptions) > 10 * len({marks[0] for marks in descriptions})


def test_no_name_is_coined_twice():
    forms = Names(stems="place", forms="{} Bay, Port {}, Old {}, New {}")
    serials = range(2 * len(names.stems("place", "train", False)) + 500)
    coined = [name.text for serial in serials for name in names.coin(forms, "train", "key", serial)]
    assert len(set(coined)) == len(coined)


@pytest.mark.slow
def test_counts_are_spread_and_no_length_of_question_predicts_unknown():
    worlds = [build(name, {"seed": "5"}, "test") for name in NAMES]
    tasks = [task for world in worlds for task in world.tasks_for("hard,expert") if task.difficulty != "easy"]
    counts = Counter(task.answers[0] for task in tasks if task.tags["kind"] == "count")
    assert set(counts) == set("23456789")
    assert max(counts.values()) < counts.total() / 4
    tasks.sort(key=lambda task: len(task.question))
    for fifth in range(5):
        alike = tasks[fifth * len(tasks) // 5 : (fifth + 1) * len(tasks) // 5]
        assert 0.02 < mean(task.tags["kind"] == "unanswerable" for task in alike) < 0.15


@each_world
@pytest.mark.parametrize(
    ("difficulty", "context"),
    [
        ("easy,medium,hard", "prune"),
        pytest.param("expert", "prune", marks=pytest.mark.slow),
        pytest.param("wide", "memory", marks=pytest.mark.slow),
    ],
)
def test_the_oracle_solves_a_world_with_words_that_it_was_shown(name, difficulty, context):
    env = searcharena.load(
        tasks=f"builtin:{name}?documents=150", reward="strict", difficulty=difficulty, context=context
    )
    for task in env.tasks:
        env.agents()["oracle"](episode := env.start(task))
        assert episode.score().reward == pytest.approx(1)
        size = sum(episode.shown()[chunk_id].cost for chunk_id in episode.ending.cited)
        assert (size > CONTEXT) == (difficulty == "wide")
        known = words(task.question)
        for step in episode.steps:
            assert step.tool != "grep_corpus"
            if step.tool == "search_corpus":
                assert words(step.arguments["query"]) <= known
            known |= words(step.text)


def test_the_evidence_is_sized_for_the_default_context():
    assert searcharena.load(tasks="builtin:starter").budget == CONTEXT


@each_world
def test_the_gallery_shows_the_first_document_and_tasks(name):
    page = (ROOT / "docs" / "gallery.md").read_text(encoding="utf-8")
    documents, tasks = small(name)
    assert next(iter(documents.values())).text in page
    assert all(task.question.removesuffix(HOW_TO_ABSTAIN).strip() in page for task in tasks[:3])


def test_the_short_name_that_documents_use_is_a_right_answer():
    _, tasks = small("email")
    names = [task.answers for task in tasks if task.answers[1:2] == (f"the {task.answers[0]}",)]
    assert names and all(answers[0].split()[0] in answers for answers in names)


def test_the_oracle_answers_with_a_name_that_it_cites():
    env = searcharena.load(tasks="builtin:web?documents=300", difficulty="medium,hard", reward="strict")
    renamed = [task for task in env.tasks if task.tags["kind"] == "chain" and len(task.answers) > 1]
    answers = []
    for task in renamed:
        play_out(env.agents()["oracle"], episode := env.start(task))
        answers.append((task.answers[0], answer := episode.ending.answer))
        cited = [env.corpus.document(fact.places[0].doc_id).text for fact in task.facts]
        assert answer == "unknown" or answer[0] in "$0123456789" or any(answer in text for text in cited)
    assert any(first != given for first, given in answers)
