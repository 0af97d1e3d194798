"""Version 2: held-out wording, dated facts and the kinds of question, checked against the text."""

import re
from collections import Counter
from datetime import datetime
from functools import cache
from itertools import combinations

import pytest

import searcharena
from searcharena.core.errors import UsageError
from searcharena.worlds.build import NAMES, Recipe, build
from searcharena.worlds.domain import table
from searcharena.worlds.questions.examiner import HOW_TO_ABSTAIN, KINDS
from tests.support import ROOT

MONTH = (
    r"(?<!\d )(?:January|February|March|April|May|June|July|August|September|October|November|December) \d{4}"
)

each_world = pytest.mark.parametrize("name", NAMES)


class Small:
    """Two districts, their tasks, and the claim behind each fact."""

    def __init__(self, name):
        recipe = Recipe(name, 0, "train")
        self.districts = [recipe.district(number) for number in range(2)]
        self.documents = {d.id: d for district in self.districts for d in district.documents}
        self.claims = [claim for district in self.districts for claim in district.claims]
        self.experts = recipe.expert_tasks(0)
        self.tasks = [*recipe.tasks(0), *recipe.tasks(1), *self.experts]
        self._stated = {
            (documents[number].id, start): claim
            for claims, documents in self.districts
            for claim in claims
            for number, start, _ in claim.places
        }

    def claims_of(self, task):
        return [self._stated[fact.places[0].doc_id, fact.places[0].spans[0][0]] for fact in task.facts]

    def quote(self, fact):
        return self.documents[fact.places[0].doc_id].text[slice(*fact.places[0].spans[0])]

    def of_kind(self, *kinds):
        tasks = [task for task in self.tasks if task.tags["kind"] in kinds]
        assert tasks
        return tasks

    def holders(self, claim):
        key = (claim.relation.name, claim.object.name, "true")
        return {c.subject.name for c in self.claims if (c.relation.name, c.object.name, c.status) == key}


small = cache(Small)


def months(text):
    return [datetime.strptime(month, "%B %Y") for month in re.findall(MONTH, text)]


def number(text):
    return float(re.search(r"\d[\d,.]*", text)[0].replace(",", ""))


def skeletons(district, only_facts=False):
    claims, documents = district
    texts = [documents[n].text[a:b] for claim in claims for n, a, b in claim.places]
    sentences = re.split(r"(?<=[.?])\s|\n", "\n".join(texts if only_facts else (d.text for d in documents)))
    return [re.sub(r"(?:[$A-Z\d][\w,]* ?)+", "#", sentence) for sentence in sentences]


@each_world
def test_documents_and_questions_are_finished_text_with_short_ids(name):
    world = small(name)
    assert len(world.documents) == 300
    assert all(re.fullmatch("[a-z][a-z2-9]{4}", key) for key in world.documents)
    for text in [*(d.title + d.text for d in world.documents.values()), *(t.question for t in world.tasks)]:
        assert not re.search(r"[{}\[\]\x00-\x09]|\b[Tt]he the\b|\.[.,]|  ", text), text


@each_world
def test_the_test_split_states_its_facts_in_other_words(name):
    known = {sentence for district in small(name).districts for sentence in skeletons(district)}
    stated = skeletons(Recipe(name, 0, "test").district(0), only_facts=True)
    assert sum(sentence in known for sentence in stated) < len(stated) / 50


@each_world
def test_the_two_stocks_of_words_share_no_wording(name):
    def wordings(split):
        domain = Recipe(name, 0, split).domain
        found = {line for topic in domain.topics.values() for line in topic.prose}
        found |= {line for lines in domain.phrases.values() for line in lines if re.search(r"\w \w", line)}
        for r in domain.relations.values():
            found |= {(r.name, line) for line in (*r.says, *r.roles, *r.asks, *r.calls, *r.does, *r.most)}
        return found

    assert wordings("validation") == wordings("test")
    assert not wordings("train") & wordings("test")


@pytest.mark.parametrize("stock", ["train", "held_out"])
def test_whatever_may_frame_a_false_claim_has_a_verdict(stock):
    phrases = table("common-2")[stock]
    verdicts = [name.removesuffix("_if_false") for name in phrases if name.endswith("_if_false")]
    for frames in ("frame", "two_sentences", "aside", "plan"):
        for frame in phrases[frames].strip().splitlines():
            assert any(f"{{{verdict}}}" in frame.lower() for verdict in verdicts), frame


@each_world
def test_the_latest_start_is_in_force_and_the_newest_document_is_not_always(name):
    misleading = 0
    for claims, documents in small(name).districts:
        written = [datetime.strptime(re.search(r"\d+ \w+ \d{4}", d.title)[0], "%d %B %Y") for d in documents]
        current = {(c.relation.name, c.subject): c for c in claims if c.status == "true" and c.since}
        for claim in claims:
            for n, start, end in claim.places if claim.since else ():
                stated = months(documents[n].text[start:end])
                assert claim.since.strftime("%Y%m") in [month.strftime("%Y%m") for month in stated]
                assert max(stated) <= written[n]
            if claim.status == "superseded":
                now = current[claim.relation.name, claim.subject]
                assert (now.since - claim.since).days > 31
                misleading += written[claim.places[0][0]] > max(written[n] for n, _, _ in now.places)
    assert misleading > 5


def test_every_kind_is_set_and_every_question_says_how_to_abstain():
    tasks = [task for name in NAMES for task in small(name).tasks]
    assert {task.tags["kind"] for task in tasks} == set(KINDS)
    assert all(task.question.endswith(HOW_TO_ABSTAIN) for task in tasks)


@each_world
def test_no_document_serves_two_facts_and_no_fact_is_false(name):
    world = small(name)
    for task in world.tasks:
        for one, other in combinations(task.facts, 2):
            assert not {p.doc_id for p in one.places} & {p.doc_id for p in other.places}
        statuses = Counter(claim.status for claim in world.claims_of(task))
        past = task.tags["kind"] == "dated"
        assert statuses == Counter(true=len(task.facts) - past, superseded=past)


@each_world
def test_a_date_that_is_asked_about_lies_inside_the_stated_spell(name):
    world = small(name)
    for task in world.of_kind("dated"):
        (asked,) = months(task.question)
        facts = zip(task.facts, world.claims_of(task), strict=True)
        (fact,) = (fact for fact, claim in facts if claim.status == "superseded")
        began, ended = months(world.quote(fact))
        assert began < asked < ended


@each_world
def test_sets_counts_and_sums_are_whole(name):
    world = small(name)
    for task in world.of_kind("set", "count"):
        members = world.holders(world.claims_of(task)[-1])
        if task.tags["kind"] == "set":
            assert set(task.answers[0].split(", ")) == members
        else:
            assert task.answers[0] == str(len(members))
    for task in world.of_kind("sum"):
        amounts = [part for part in task.labels["subanswers"] if re.match(r"[$\d]", part)]
        assert len(amounts) == 2
        assert all(any(amount in world.quote(fact) for fact in task.facts) for amount in amounts)
        assert number(task.answers[0]) == pytest.approx(sum(map(number, amounts)))


@each_world
def test_a_described_start_has_rivals_and_is_not_named(name):
    world = small(name)
    for task in world.of_kind("described"):
        anchor = world.claims_of(task)[0]
        assert len(world.holders(anchor)) > 1
        assert anchor.subject.stem not in task.question


@each_world
def test_a_missing_link_is_stated_nowhere(name):
    world = small(name)
    withheld = [claim for claim in world.claims if claim.status == "withheld"]
    for claim in withheld:
        rivals = [c for c in world.claims if c.relation is claim.relation and c.subject is claim.subject]
        assert all(c.status == "failed" for c in rivals if c.places)
    for task in world.of_kind("unanswerable"):
        assert task.labels["subanswers"][-1] in {claim.subject.name for claim in withheld}


@each_world
def test_expert_tasks_are_long_and_cross_districts(name):
    world = small(name)
    first = {document.id for document in world.districts[0].documents}
    for task in world.experts:
        assert task.difficulty == "expert"
        assert 5 <= len(task.facts) <= 8
        assert any(claim.crosses for claim in world.claims_of(task))
        assert not all(fact.places[0].doc_id in first for fact in task.facts)


def test_expert_tasks_come_only_when_asked_for():
    def levels(source="builtin:web?documents=300", **arguments):
        return [task.difficulty for task in searcharena.load(tasks=source, **arguments).tasks]

    assert "expert" not in levels()
    assert levels(difficulty="hard, Expert")[:4] == ["hard", "expert"] * 2
    for source in ("builtin:web?documents=150", "builtin:web?version=1", "builtin:starter"):
        with pytest.raises(UsageError, match="version 2 or later, with at least 300 documents"):
            levels(source, difficulty="expert")


def test_a_larger_world_extends_a_smaller():
    smaller, larger = build("web", {"documents": "200"}, "train"), small("web")
    assert list(smaller.documents.read()) == list(larger.documents.values())[:200]
    assert list(smaller.tasks) == larger.tasks[:15]


@each_world
def test_the_gallery_shows_real_tasks(name):
    page = (ROOT / "docs" / "worlds.md").read_text(encoding="utf-8")
    section = " ".join(page.split(f"### `builtin:{name}`")[1].split("\n#")[0].split())
    world = small(name)
    (task,) = (task for task in world.tasks if task.question.removesuffix(HOW_TO_ABSTAIN).strip() in section)
    assert all(world.quote(fact) in section for fact in task.facts)
