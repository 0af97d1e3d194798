"""examples/mix.toml at a small size, and a scripted model that tells which tasks a trainer gave it."""

import re
import threading
from collections import Counter

import pytest

from searcharena.hosts.common import load_for_training, over_file
from tests.hosts.parity import question_of
from tests.support import ROOT, calls, says, write_jsonl

SHARES = {"email": 0.5, "web": 0.25, "musique": 0.25}
TRAINING_TASKS = 60
"""Most are MuSiQue's, so that draws by weight differ from draws by size."""
EVALUATION_TASKS = {"hotpotqa": 3, "email-test": 6}
_SURNAMES = [
    start + end
    for start in "Ald Bram Cor Dun Fen Gar Hal Mar".split()
    for end in "ley wick son ford by ton".split()
]


def musique_row(number, surname):
    texts = {
        f"Edith {surname}": f"The painter Edith {surname} was born in {surname}ham in {1850 + number}.",
        f"{surname}ham": f"The town of {surname}ham lies on the river Wend{surname.lower()}.",
    }
    return {
        "id": f"2hop__{number}",
        "question": f"Which river flows past the birthplace of Edith {surname}?",
        "answer": f"Wend{surname.lower()}",
        "paragraphs": [
            {"idx": n, "title": title, "paragraph_text": text, "is_supporting": True}
            for n, (title, text) in enumerate(texts.items())
        ],
    }


def hotpot_row(surname):
    titles = [f"{surname} Quartet", f"Ivo {surname}"]
    sentences = [
        [f"The {surname} Quartet was founded by Ivo {surname}."],
        [f"Ivo {surname} played the viola."],
    ]
    return {
        "id": surname,
        "question": f"What did the founder of the {surname} Quartet play?",
        "answer": "viola",
        "supporting_facts": {"title": titles, "sent_id": [0, 0]},
        "context": {"title": titles, "sentences": sentences},
    }


def hub_folder(folder, config, split, rows):
    folder.mkdir(parents=True)
    write_jsonl(folder / "rows.jsonl", rows)
    files = f"  data_files:\n  - split: {split}\n    path: rows.jsonl\n"
    (folder / "README.md").write_text(f"---\nconfigs:\n- config_name: {config}\n{files}---\n")


def small_copy(folder):
    """The file with smaller worlds. Each hub id finds a stand-in beside it, in the hub's layout."""
    rows = [musique_row(*pair) for pair in enumerate(_SURNAMES)]
    hub_folder(folder / "dgslibisey/MuSiQue", "default", "train", rows)
    hub_folder(folder / "hotpotqa/hotpot_qa", "distractor", "validation", map(hotpot_row, _SURNAMES[:3]))
    text = re.sub(r"\?tasks=\d+", "?documents=150&tasks=6", (ROOT / "examples/mix.toml").read_text())
    (folder / "mix.toml").write_text(text)
    return folder / "mix.toml"


class Model:
    """Searches once and answers "viola". In every second rollout of a training task, it gives up at once."""

    def __init__(self, file):
        self.splits = load_for_training("context-1", over_file(file, {}))
        self.evaluated = {task.question: task.tags["source"] for task in self.splits["eval"].tasks}
        self.begun, self._lock = Counter(), threading.Lock()

    def __call__(self, request):
        question = question_of(request)
        if any(message["role"] == "tool" for message in request["messages"]):
            return calls(("submit_answer", {"answer": "viola", "supporting_doc_ids": ["c1", "c2"]}))
        with self._lock:
            self.begun[question] += 1
            gives_up = question not in self.evaluated and self.begun[question] % 2
        return says("I give up.") if gives_up else calls(("search_corpus", {"query": question, "k": 2}))

    def assert_trained_by_weight(self, epochs=1):
        """Every question is from a training source in the first `epochs`, and MuSiQue's are disguised."""
        train = self.splits["train"]
        assert len(train.tasks) == TRAINING_TASKS
        tasks = [task for epoch in range(epochs) for task in train.in_epoch(epoch).tasks]
        sources = {task.question: task.tags["source"] for task in tasks}
        asked = [question for question in self.begun.elements() if question not in self.evaluated]
        assert not any(
            surname in question for question in asked for surname in _SURNAMES if "river" in question
        )
        drawn = Counter(sources[question] for question in asked)
        assert {name: count / len(asked) for name, count in drawn.items()} == pytest.approx(SHARES, abs=0.12)
        first = {task.question for task in train.tasks}
        assert (epochs > 1) == bool(set(asked) - first), "a later pass has a new seed"

    def assert_evaluated_once(self):
        played = Counter(self.evaluated[q] for q in self.begun.elements() if q in self.evaluated)
        assert played == EVALUATION_TASKS


def assert_logged_by_source(logged, name):
    """`name` is the key of a source's metric, with two places to fill."""
    assert logged[name.format("hotpotqa", "reward")] == pytest.approx(1)
    assert logged[name.format("hotpotqa", "exact_match")] == 1
    assert logged[name.format("email-test", "exact_match")] == 0
