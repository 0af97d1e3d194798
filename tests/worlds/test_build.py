"""What every version of the generator keeps to, and the text of version 1."""

import os
import re
import subprocess
import sys
from collections import Counter
from functools import cache
from itertools import combinations

import pytest

import searcharena
from searcharena.core.errors import UsageError
from searcharena.worlds import domain, names
from searcharena.worlds.build import (
    DISTRICT_DOCUMENTS,
    MAX_DOCUMENTS,
    NAMES,
    Recipe,
    build,
    stock_phrases,
)

# A change to any of these needs a new version, or users' cached indexes would no longer fit their tasks.
HASHES = {
    1: {
        "email": "1aa90c623ae63acd",
        "web": "c69e39c43616100a",
        "finance": "03d8398734659965",
        "legal": "05942b1aeaf8e15e",
    },
    2: {
        "email": "91dde2d37835147b",
        "web": "905aea9e3a672fd8",
        "finance": "4c3054a4f3d42813",
        "legal": "157b7284e467e53d",
    },
}

PRINT_HASHES = """
import hashlib, json, sys
from searcharena.worlds.build import NAMES, build
for name in NAMES:
    digest = hashlib.sha256()
    for split in ("train", "test"):
        options = {"version": sys.argv[1], "seed": "3", "documents": "300" if split == "train" else "150"}
        world = build(name, options, split)
        documents = (document[:5] for document in world.documents.read())
        tasks = [*world.tasks, *world.expert_tasks[:1]]
        digest.update(json.dumps([*documents, *(t.to_json() for t in tasks)]).encode())
    print(name, digest.hexdigest()[:16])
"""

each_world = pytest.mark.parametrize("name", NAMES)


@cache
def small(name):
    world = build(name, {"version": "1", "documents": "450"}, "train")
    return {document.id: document for document in world.documents.read()}, list(world.tasks)


@cache
def district(name, split="train", seed=0):
    return Recipe(name, seed, split, 1).district(0)


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def evidence(fact, documents):
    return [
        f"{documents[p.doc_id].title}\n{documents[p.doc_id].text[slice(*p.spans[0])]}" for p in fact.places
    ]


@pytest.mark.slow
def test_other_processes_give_the_stored_bytes():
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", PRINT_HASHES, str(version)],
            env=os.environ | {"PYTHONHASHSEED": "random"},
            stdout=subprocess.PIPE,
            text=True,
        )
        for version in HASHES
    ]
    for process, hashes in zip(processes, HASHES.values(), strict=True):
        assert dict(map(str.split, process.communicate()[0].splitlines())) == hashes


def test_sizes_are_exact_and_a_larger_world_extends_a_smaller():
    documents, tasks = small("web")
    world = build("web", {"version": "1", "documents": "200", "tasks": "7"}, "train")
    assert list(world.documents.read()) == list(documents.values())[:200]
    assert list(world.tasks) == tasks[:7]
    assert world.tasks[-1] == tasks[6]
    assert world.tasks[2:4] == tasks[2:4]


def test_documents_grow_to_hold_the_tasks_asked_for():
    assert len(build("email", {}, "train").tasks) == 300
    grown = build("email", {"tasks": "1000"}, "train")
    assert len(grown.tasks) == 1000
    stated = build("email", {"documents": "10050"}, "train")
    assert grown.documents.fingerprint == stated.documents.fingerprint


def test_the_fingerprint_follows_all_that_changes_the_documents():
    variants = [
        ("email", {}, "train"),
        ("web", {}, "train"),
        ("email", {}, "test"),
        ("email", {"seed": "1"}, "train"),
        ("email", {"version": "1"}, "train"),
        ("email", {"documents": "3001"}, "train"),
    ]
    assert len({build(*variant).documents.fingerprint for variant in variants}) == len(variants)


@pytest.mark.parametrize(
    ("name", "options", "split", "message"),
    [
        ("emails", {}, "train", "Did you mean 'email'"),
        ("email", {"sed": "1"}, "train", "Did you mean 'seed'"),
        ("email", {"seed": "x"}, "train", "seed"),
        ("email", {"version": "3"}, "train", "version.*2"),
        ("email", {}, "dev", "train, validation, test"),
        ("email", {"documents": "10"}, "train", "150"),
        ("email", {"documents": "1000000000"}, "train", "1000000"),
        ("email", {"tasks": "0"}, "train", "tasks"),
        ("email", {"documents": "3000", "tasks": "301"}, "train", "at most 300 tasks.*documents=3150"),
        ("email", {"tasks": "10000000"}, "train", "at most 99,990 tasks"),
    ],
)
def test_bad_requests_are_explained(name, options, split, message):
    with pytest.raises(UsageError, match=message):
        build(name, options, split)


@each_world
def test_any_three_tasks_in_a_row_span_the_difficulties(name):
    tasks = small(name)[1]
    for first in range(len(tasks) - 2):
        assert {task.difficulty for task in tasks[first : first + 3]} == {"easy", "medium", "hard"}
    sizes = {(task.difficulty, len(task.facts)) for task in tasks}
    assert sizes == {("easy", 1), ("medium", 2), ("hard", 3), ("hard", 4)}
    assert {task.tags["kind"] for task in tasks} == {"lookup", "chain", "constraint", "comparison"}


@each_world
def test_documents_are_finished_text_with_opaque_ids(name):
    documents, tasks = small(name)
    assert len(documents) == 450
    assert all(re.fullmatch("[0-9a-f]{16}", key) for key in [*documents, *(task.id for task in tasks)])
    for text in [*(d.title + d.text for d in documents.values()), *(task.question for task in tasks)]:
        assert not re.search(r"[{}\[\]\x00-\x09]|\b[Tt]he the\b|\.\.|  ", text), text
    assert sum(len(document.text) > 1200 for document in documents.values()) > 250


def test_web_pages_have_their_own_reserved_addresses():
    urls = {document.url for document in small("web")[0].values()}
    assert len(urls) == 450
    assert all(re.fullmatch(r"https://[a-z]+\.example/[a-z0-9/-]+", url) for url in urls)


@each_world
def test_the_evidence_gives_each_subanswer_and_the_question_gives_none(name):
    documents, tasks = small(name)
    for task in tasks:
        stated = "\n".join(text for fact in task.facts for text in evidence(fact, documents)).lower()
        assert task.labels["subanswers"][-1] == task.answers[0]
        for subanswer in task.labels["subanswers"]:
            assert subanswer.lower() in stated
            assert subanswer.lower() not in task.question.lower()
        (bearing,) = (fact for fact in task.facts if fact.bears_answer)
        assert all(task.answers[0].lower() in text.lower() for text in evidence(bearing, documents))


@each_world
def test_a_lead_has_only_words_from_the_question_and_earlier_facts(name):
    documents, tasks = small(name)
    for task in tasks:
        known = words(task.question)
        for fact in task.facts:
            assert fact.lead
            assert words(fact.lead) <= known
            known |= set.intersection(*map(words, evidence(fact, documents)))


@pytest.mark.parametrize(
    ("name", "number", "phrase"),
    [
        ("email", 16, "has as its safety officer the person who used to work for Cyrade Hydraulics."),
        ("legal", 7, "What is the founding year of the current owner of the patent you found?"),
    ],
)
def test_no_words_are_stranded_after_a_clause(name, number, phrase):
    assert phrase in build(name, {"version": "1", "seed": "7"}, "train").tasks[number].question


@each_world
def test_no_document_serves_two_hops(name):
    for task in small(name)[1]:
        for one, other in combinations(task.facts, 2):
            assert not {p.doc_id for p in one.places} & {p.doc_id for p in other.places}


@each_world
def test_every_line_that_joins_two_entities_is_labelled(name):
    claims, documents = district(name)
    labelled = {(number, start) for claim in claims for number, start, _ in claim.places}
    entities = re.compile("|".join(rf"\b{re.escape(n)}\b" for n in {claim.subject.name for claim in claims}))
    checked = 0
    for number, document in enumerate(documents):
        for sentence in re.finditer(r"\w(?:[^.\n]|\.\d)*", document.text):
            if len(set(entities.findall(sentence[0]))) > 1:
                assert (number, sentence.start()) in labelled, sentence[0]
                checked += 1
    assert checked > 20


def test_quoted_replies_are_labelled_too():
    claims, documents = district("email")
    quoted = 0
    for claim in claims:
        for number, start, end in claim.places:
            text = documents[number].text
            copies = {found.start() for found in re.finditer(re.escape(text[start:end]), text)}
            assert copies <= {first for other, first, _ in claim.places if other == number}
            quoted += text[text.rfind("\n", 0, start) + 1] == ">"
    assert quoted > 10


@each_world
def test_each_hop_leads_to_one_entity(name):
    claims, documents = district(name)
    stated_at = {(documents[n].id, start): claim for claim in claims for n, start, _ in claim.places}
    true = [claim for claim in claims if claim.status == "true"]

    def ends(claim, start):
        pairs = [(c.subject.name, c.object.name) for c in true if c.relation is claim.relation]
        forward = start == claim.subject.name
        return {o if forward else s for s, o in pairs if start == (s if forward else o)}

    for task in small(name)[1][:15]:
        hops = [stated_at[fact.places[0].doc_id, fact.places[0].spans[0][0]] for fact in task.facts]
        assert all(claim.status == "true" for claim in hops)
        steps = list(zip(hops, task.facts, strict=True))
        if task.tags["kind"] == "constraint":
            one, other = (ends(claim, claim.object.name) for claim in hops[:2])
            assert min(len(one), len(other)) > 1
            assert len(one & other) == 1
            steps = steps[2:]
        for claim, fact in steps:
            start = claim.subject if fact.lead.startswith(claim.subject.name) else claim.object
            assert len(ends(claim, start.name)) == 1


@each_world
def test_superseded_facts_are_dated_before_those_that_replace_them(name):
    claims, documents = district(name)
    assert min(Counter(claim.status for claim in claims)[status] for status in ("superseded", "failed")) > 5
    assert any(claim.subject.has_namesake for claim in claims)
    old, new = domain.load(name).years
    for claim in claims:
        if claim.relation.swaps:
            year = old if claim.status == "superseded" else new
            assert all(documents[n].title.rstrip(")").endswith(str(year)) for n, _, _ in claim.places)


@each_world
def test_splits_share_no_entity_whatever_their_seeds(name):
    stems = [
        {(c.subject.kind.names, c.subject.stem) for seed in (0, 1) for c in district(name, split, seed)[0]}
        for split in names.SPLITS
    ]
    assert not any(one & other for one, other in combinations(stems, 2))


@each_world
def test_each_relation_has_six_wordings_and_one_more_for_the_test_split(name):
    held_out = []
    for relation in domain.load(name).relations.values():
        assert len(set(relation.wordings("train"))) >= 6
        (wording,) = set(relation.wordings("test")) - set(relation.wordings("validation"))
        held_out.append(max(re.split(r"\{\w+\}", wording), key=len).strip(" ."))
    train, test = ("\n".join(d.text for d in district(name, split)[1]) for split in ("train", "test"))
    assert sum(phrase in test and phrase not in train for phrase in held_out) > len(held_out) / 3
    phrases = stock_phrases(name, 1)
    assert sum(phrase in train for phrase in phrases) > len(phrases) / 3


@each_world
def test_names_last_to_the_largest_world(name):
    claims, _ = Recipe(name, 0, "train", 1).district(MAX_DOCUMENTS // DISTRICT_DOCUMENTS)
    assert not {claim.subject.name for claim in claims} & {claim.subject.name for claim in district(name)[0]}


def test_no_name_is_coined_twice():
    forms = ["{} Bay", "Port {}", "Old {}", "New {}"]
    short = len(names.stems("place", 0))
    coined = [
        n for serial in range(short + 500) for n in names.coin("place", forms, "train", "key", serial)[1]
    ]
    assert len(set(coined)) == len(coined)


@each_world
def test_the_oracle_solves_a_world_with_words_that_it_was_shown(name):
    env = searcharena.load("context-1", tasks=f"builtin:{name}?documents=150", reward="strict")
    for task in env.tasks:
        episode = env.start(task)
        env.agents()["oracle"](episode)
        assert episode.score().reward == 1
        known = words(task.question)
        for step in episode.steps:
            assert step.tool != "grep_corpus"
            if step.tool == "search_corpus":
                assert words(step.arguments["query"]) <= known
            known |= words(step.text)
