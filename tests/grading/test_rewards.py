import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from searcharena.core.steps import Passage, Step
from searcharena.core.task import Fact, Place, Task
from searcharena.grading.evidence import carries, weigh
from searcharena.grading.rewards import prune_penalty, strict_terms


def chunk(doc_id, part):
    """Chunks of 100 characters that overlap by 20."""
    return Passage(f"{doc_id}_chunk_{part}", doc_id, 80 * part, 80 * part + 100, (0, 0), 100)


def test_a_span_across_two_chunks_needs_both():
    facts = [Fact((Place("a", ((70, 110),)),))]
    half = weigh(facts, [chunk("a", 0), chunk("a", 3)])
    assert (half.recall, half.precision) == (0, 0.5)
    whole = weigh(facts, [chunk("a", 0), chunk("a", 1)])
    assert (whole.recall, whole.precision) == (1, 1)


def test_spans_of_different_alternatives_do_not_add_up():
    facts = [Fact((Place("a", ((0, 5), (200, 205))), Place("b", ((0, 5), (200, 205)))))]
    assert weigh(facts, [chunk("a", 0), chunk("b", 2)]).recall == 0


def test_a_chunk_that_only_repeats_a_fact_is_left_out_of_both_counts():
    facts = [Fact((Place("a", ((85, 95),)), Place("b")))]
    repeats = [chunk("a", 0), chunk("a", 1), chunk("b", 0), chunk("b", 4)]
    assert weigh(facts, [*repeats, chunk("junk", 0)]).precision == 0.5


@pytest.mark.parametrize(
    ("tools", "penalty"), [("ppp", 0), ("pppp", 0.1), ("ppppspppppp", 0.4), ("p" * 20, 0.5)]
)
def test_the_prune_penalty(tools, penalty):
    assert prune_penalty([Step(tool={"p": "prune"}.get(tool, tool)) for tool in tools]) == penalty


SPANS = st.lists(st.tuples(st.integers(0, 260), st.integers(1, 70)).map(lambda s: (s[0], sum(s))), max_size=2)
PLACES = st.builds(Place, st.sampled_from("abc"), SPANS.map(tuple))
FACTS = st.lists(st.builds(Fact, st.lists(PLACES, min_size=1, max_size=2).map(tuple)), min_size=1, max_size=4)
TASKS = FACTS.map(lambda facts: Task("t", "?", ("yes",), tuple(facts)))
ALL = [chunk(doc_id, part) for doc_id in "abcd" for part in range(4)]
CITED = st.sets(st.sampled_from(ALL))


def strict(task, cited, correct):
    return sum(strict_terms(task, cited, correct).values())


def is_junk(task, passage):
    return not any(carries(passage, place) for fact in task.facts for place in fact.places)


def covered(fact, cited):
    """The rule of the spec, character by character."""
    return any(
        any(p.doc_id == place.doc_id for p in cited)
        and all(
            any(p.doc_id == place.doc_id and p.start <= at < p.end for p in cited)
            for start, end in place.spans
            for at in range(start, end)
        )
        for place in fact.places
    )


@given(TASKS, CITED)
def test_judging_agrees_with_the_plain_rule_and_the_useful_chunks_suffice(task, cited):
    evidence = weigh(task.facts, cited)
    assert evidence.established == tuple(covered(fact, cited) for fact in task.facts)
    assert evidence.junk == sum(is_junk(task, passage) for passage in cited)
    assert weigh(task.facts, [p for p in cited if p.chunk_id in evidence.useful]).recall == evidence.recall
    assert 0 <= evidence.f_beta(4) <= 1


@given(TASKS, CITED, st.booleans())
def test_strict_is_in_range_never_raised_by_junk_and_never_lowered_by_a_fact(task, cited, correct):
    before = strict(task, cited, correct)
    assert 0 <= before <= 1
    for extra in set(ALL) - cited:
        after = strict(task, cited | {extra}, correct)
        if is_junk(task, extra):
            assert after < before or before == after == 0
        else:
            assert after >= before


@given(TASKS, CITED)
def test_strict_pays_partial_work_and_pays_an_answer_only_with_all_its_evidence(task, cited):
    found = [covered(fact, cited) for fact in task.facts]
    assert (strict(task, cited, False) > 0) == any(found)
    assert (strict(task, cited, True) > strict(task, cited, False)) == all(found)


@given(TASKS)
def test_strict_is_one_for_perfect_play(task):
    cited = [passage for passage in ALL if not is_junk(task, passage)]
    assume(weigh(task.facts, cited).complete)
    assert strict(task, cited, True) == 1
