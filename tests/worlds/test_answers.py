"""The labels, checked against what a reader of the text alone makes of each question."""

import pytest

from searcharena.worlds.build import NAMES, build
from tests.worlds.reader import Reader, language, number

QUICK = [
    ("email", "train", 0, 150),
    ("web", "test", 1, 150),
    ("finance", "test", 2, 150),
    ("legal", "train", 3, 150),
]
THOROUGH = [(name, split, 11, 600) for name in NAMES for split in ("train", "test")]


def agrees(task, answers):
    if task.labels.get("unanswerable"):
        return not answers
    if len(answers) != 1:
        return False
    (answer,) = answers
    if isinstance(answer, frozenset):
        members = task.labels["members"]
        names = {name.strip("§") for name in answer}
        return len(names) == len(members) and all(names.intersection(spellings) for spellings in members)
    if answer.startswith("§"):
        return answer.strip("§") in task.answers
    return task.answers[0][0] in "$0123456789" and number(answer) == number(task.answers[0])


@pytest.mark.parametrize(
    ("name", "split", "seed", "size"),
    [*QUICK, *(pytest.param(*case, marks=pytest.mark.slow) for case in THOROUGH)],
)
def test_a_question_has_one_answer_and_its_facts_are_just_enough(name, split, seed, size):
    world, words = build(name, {"seed": str(seed), "documents": str(size)}, split), language(name, split)
    documents = {document.id: document for document in world.documents.read()}
    reader = Reader(words, [(document.title, document.text) for document in documents.values()])
    for task in [*world.tasks, *world.on_request["expert"], *world.on_request["wide"]]:
        assert agrees(task, reader.answers(task.question)), task.question
        if task.labels.get("unanswerable"):
            continue
        places = [(documents[fact.places[0].doc_id], fact.places[0].spans[0]) for fact in task.facts]
        quotes = [(document.title, document.text[start:end]) for document, (start, end) in places]
        assert agrees(task, Reader(words, quotes).answers(task.question)), task.question
        if task.difficulty != "wide":  # where members share an object, one of them may not be missed
            for left_out in quotes:
                fewer = Reader(words, [quote for quote in quotes if quote is not left_out])
                assert not agrees(task, fewer.answers(task.question)), (task.question, left_out)
