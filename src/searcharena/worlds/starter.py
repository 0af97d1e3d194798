"""`builtin:starter`: sixty short model-written documents on well-known facts, and thirty tasks."""

import hashlib
import json
from importlib.resources import files

from searcharena.core.task import Fact, Place, Task
from searcharena.documents.document import Document, Source
from searcharena.worlds.world import World


def starter() -> World:
    raw = files(__package__).joinpath("starter.json").read_bytes()
    data = json.loads(raw)
    documents = [Document(_id("d", title), text, title) for title, text in data["documents"].items()]

    def fact(quotes: list[str], last: bool) -> Fact:
        found = ((d, d.text.find(quote), quote) for quote in quotes for d in documents)
        return Fact(tuple(Place(d.id, ((at, at + len(quote)),)) for d, at, quote in found if at >= 0), last)

    tasks = [
        Task(
            _id("t", question),
            question,
            tuple(answers),
            tuple(fact(quotes, quotes is facts[-1]) for quotes in facts),
            difficulty,
        )
        for difficulty, question, answers, *facts in data["tasks"]
    ]
    return World(Source(hashlib.sha256(raw).hexdigest(), lambda: documents), tasks)


def _id(prefix: str, text: str) -> str:
    return prefix + hashlib.sha256(text.encode()).hexdigest()[:5]
