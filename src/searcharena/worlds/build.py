"""Built-in worlds. A world is a row of districts, each with its own entities, documents and tasks.

A district depends only on the world's name, seed and split and on its own number. So a world streams in
constant memory, and a larger world begins with the documents and tasks of a smaller one.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import count, islice
from random import Random
from typing import NamedTuple

from pydantic import Field

from searcharena.core.config import Config
from searcharena.core.errors import UsageError, unknown
from searcharena.core.task import LazyTasks, Task
from searcharena.documents.document import Document, Source
from searcharena.worlds import facts
from searcharena.worlds.documents import Writer, outline
from searcharena.worlds.domain import load
from searcharena.worlds.examiner import EXPERT, WIDE, Examiner, usual_plans
from searcharena.worlds.names import SPLITS, short_id
from searcharena.worlds.questions import Plan
from searcharena.worlds.world import NAMES, VERSION, World

DISTRICT_DOCUMENTS = 150
DISTRICT_TASKS = 15
MAX_DOCUMENTS = 1_000_000


class Options(Config):
    seed: int = Field(0, ge=0)
    version: int = Field(VERSION, ge=VERSION, le=VERSION)
    documents: int | None = Field(None, ge=DISTRICT_DOCUMENTS, le=MAX_DOCUMENTS)
    tasks: int | None = Field(None, ge=1)


class District(NamedTuple):
    claims: list[facts.Claim]
    documents: list[Document]


@dataclass(frozen=True)
class Recipe:
    name: str
    seed: int
    split: str

    @property
    def key(self) -> str:
        return f"world/{VERSION}/{self.name}/{self.seed}/{self.split}"

    def district(self, number: int) -> District:
        domain, rng = load(self.name, self.split), Random(f"{self.key}/{number}")
        entities = facts.populate(domain, self.split, self.key, number, rng)
        claims = facts.relate(domain, entities, self.key, number, rng)
        documents = [
            Writer(domain, page, entities[domain.authors], rng).write(short_id(self.key, serial))
            for serial, page in enumerate(outline(domain, claims, rng), number * DISTRICT_DOCUMENTS)
        ]
        return District(claims, documents)

    def documents(self) -> Iterator[Document]:
        for number in count():
            yield from self.district(number).documents

    def tasks(self, plans_for: Callable[[int], list[Plan]], limit: int, districts: int) -> LazyTasks:
        """Made when first asked for, a district at a time."""

        @cache
        def of_district(number: int) -> list[Task]:
            plans = plans_for(number)
            rng = Random(f"{self.key}/{number}/{plans[0].difficulty}")
            examiner = Examiner(load(self.name, self.split), *self.district(number), rng)
            return [examiner.task(plan) for plan in plans]

        size = len(plans_for(0))
        return LazyTasks(
            lambda number: of_district(number // size)[number % size], min(limit, districts * size)
        )


def build(name: str, options: Mapping[str, str], split: str) -> World:
    if name not in NAMES:
        raise UsageError(unknown("world", name, NAMES))
    if split not in SPLITS:
        raise UsageError(unknown("split", split, SPLITS))
    chosen = Options.parse(options)
    needed = -(-(chosen.tasks or 0) // DISTRICT_TASKS) * DISTRICT_DOCUMENTS
    documents = chosen.documents or min(max(3000, needed), MAX_DOCUMENTS)
    districts = documents // DISTRICT_DOCUMENTS
    if needed > documents:
        advice = f", or for documents={needed}" if needed <= MAX_DOCUMENTS else ""
        raise UsageError(
            f"A world of {documents:,} documents holds at most {districts * DISTRICT_TASKS:,} tasks, "
            f"not {chosen.tasks:,}. Ask for fewer tasks{advice}."
        )
    recipe, limit = Recipe(name, chosen.seed, split), chosen.tasks or 300
    source = Source(f"{recipe.key}/{documents}", lambda: islice(recipe.documents(), documents))
    on_request = {
        "expert": recipe.tasks(lambda district: EXPERT, limit, districts),
        "wide": recipe.tasks(lambda district: WIDE, limit, districts),
    }
    return World(source, recipe.tasks(usual_plans, limit, districts), on_request)


def stock_phrases(name: str) -> list[str]:
    """The fixed parts of the training split's statements: what memorising the generator would teach."""
    fragments = (
        fragment.strip(" ,.;:")
        for relation in load(name, "train").relations.values()
        for wording in relation.says
        for fragment in re.split(r"\{.*?\}|\[.*?\]", wording)
    )
    return list(dict.fromkeys(fragment for fragment in fragments if " " in fragment and len(fragment) >= 10))
