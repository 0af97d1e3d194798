"""Built-in worlds. A world is a row of districts, each a closed graph with its own documents and tasks.

A district depends only on the world's name, seed and split and on its own number. So a world streams in
constant memory, and a larger world begins with the documents and tasks of a smaller one.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice
from random import Random

from pydantic import Field

from searcharena.config import Config
from searcharena.corpus.document import Document, Source
from searcharena.errors import UsageError, unknown
from searcharena.task import LazyTasks, Task
from searcharena.worlds import domain, facts, pages
from searcharena.worlds.layouts import LAYOUTS
from searcharena.worlds.names import SPLITS
from searcharena.worlds.questions import PLAN, Examiner
from searcharena.worlds.world import World

NAMES = tuple(LAYOUTS)
VERSION = 1
"""Goes up whenever the same options would give other bytes."""

DISTRICT_DOCUMENTS = 150
DISTRICT_TASKS = len(PLAN)
MAX_DOCUMENTS = 1_000_000


class Options(Config):
    seed: int = Field(0, ge=0)
    documents: int | None = Field(None, ge=DISTRICT_DOCUMENTS, le=MAX_DOCUMENTS)
    tasks: int | None = Field(None, ge=1)


@dataclass(frozen=True)
class Recipe:
    name: str
    seed: int
    split: str

    @property
    def key(self) -> str:
        return f"world/{VERSION}/{self.name}/{self.seed}/{self.split}"

    def district(self, number: int) -> tuple[list[facts.Claim], list[Document]]:
        rng = Random(f"{self.key}/{number}")
        spec = domain.load(self.name)
        claims = facts.relate(spec, facts.populate(spec, self.split, self.key, number, rng), rng)
        documents: list[Document] = []
        covered: set[facts.Entity] = set()
        for about, era, stated in pages.assign(spec, claims, DISTRICT_DOCUMENTS, rng):
            page = pages.compose(spec, self.split, about, era, stated, about not in covered, rng)
            covered.add(about)
            marked = LAYOUTS[self.name](f"{rng.getrandbits(64):016x}", page)
            documents.append(marked._replace(text=pages.unmark(marked.text, stated, len(documents))))
        return claims, documents

    def documents(self) -> Iterator[Document]:
        for number in range(MAX_DOCUMENTS):
            yield from self.district(number)[1]

    def tasks(self, number: int) -> list[Task]:
        return list(Examiner(*self.district(number), Random(f"{self.key}/{number}/tasks")).tasks())


def _lazy_tasks(recipe: Recipe, count: int) -> LazyTasks:
    """Made when first asked for, a district at a time."""
    district = cache(recipe.tasks)
    return LazyTasks(lambda number: district(number // DISTRICT_TASKS)[number % DISTRICT_TASKS], count)


def build(name: str, options: Mapping[str, str], split: str) -> World:
    _check(name)
    if split not in SPLITS:
        raise UsageError(unknown("split", split, SPLITS))
    chosen = Options.parse(options)
    needed = -(-(chosen.tasks or 0) // DISTRICT_TASKS) * DISTRICT_DOCUMENTS
    documents = chosen.documents or min(max(3000, needed), MAX_DOCUMENTS)
    room = documents // DISTRICT_DOCUMENTS * DISTRICT_TASKS
    if needed > documents:
        advice = f", or for documents={needed}" if needed <= MAX_DOCUMENTS else ""
        raise UsageError(
            f"A world of {documents:,} documents holds at most {room:,} tasks, not {chosen.tasks:,}. "
            f"Ask for fewer tasks{advice}."
        )
    recipe = Recipe(name, chosen.seed, split)
    source = Source(f"{recipe.key}/{documents}", lambda: islice(recipe.documents(), documents))
    return World(source, _lazy_tasks(recipe, chosen.tasks or min(300, room)))


def stock_phrases(name: str) -> list[str]:
    """The fixed parts of the training split's fact wordings: what memorising the generator would teach."""
    _check(name)
    fragments = (
        fragment.strip(" ,.;:")
        for relation in domain.load(name).relations.values()
        for wording in (*relation.wordings("train"), *relation.swaps, relation.row)
        for fragment in re.split(r"\{\w+\}|\[.*?\]", wording)
    )
    return list(dict.fromkeys(fragment for fragment in fragments if " " in fragment and len(fragment) >= 10))


def _check(name: str) -> None:
    if name not in NAMES:
        raise UsageError(unknown("world", name, NAMES))
