"""Built-in worlds. A world is a row of districts, each a graph with its own documents and tasks.

A district depends only on the world's options and split and on its own number. So a world streams in
constant memory, and a larger world begins with the documents and tasks of a smaller one.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice
from random import Random
from typing import NamedTuple

from pydantic import Field

from searcharena.core.config import Config
from searcharena.core.errors import UsageError, unknown
from searcharena.core.task import LazyTasks, Task
from searcharena.documents.document import Document, Source
from searcharena.worlds import facts, pages
from searcharena.worlds.domain import Domain, load
from searcharena.worlds.layouts import LAYOUTS
from searcharena.worlds.names import SPLITS, short_id
from searcharena.worlds.questions.examiner import DISTRICT_TASKS, EXPERT, Examiner, plan_for
from searcharena.worlds.slots import Slots
from searcharena.worlds.wording import reworded
from searcharena.worlds.world import NAMES, VERSION, World

DISTRICT_DOCUMENTS = 150
MAX_DOCUMENTS = 1_000_000
YEARS_APART = 13


class Options(Config):
    seed: int = Field(0, ge=0)
    version: int = Field(VERSION, ge=1, le=VERSION)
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
    version: int = VERSION

    @property
    def key(self) -> str:
        return f"world/{self.version}/{self.name}/{self.seed}/{self.split}"

    @property
    def domain(self) -> Domain:
        return load(self.name) if self.version == 1 else reworded(self.name, self.split)

    def district(self, number: int) -> District:
        domain, shift = self.domain, self._shift(number)
        entities, rng = self._populate(number)
        neighbours = self._populate(number - 1)[0] if number and self.version > 1 else {}
        claims = facts.relate(domain, entities, neighbours, shift, rng)
        documents: list[Document] = []
        covered: set[facts.Entity] = set()
        for about, era, stated in pages.assign(domain, entities, claims, DISTRICT_DOCUMENTS, rng):
            slots = Slots(domain, about, pages.day_of(domain, era, stated, shift, rng), rng)
            page = pages.compose(slots, entities, self.split, stated, about not in covered)
            covered.add(about)
            serial = number * DISTRICT_DOCUMENTS + len(documents)
            doc_id = f"{rng.getrandbits(64):016x}" if self.version == 1 else short_id(self.key, serial)
            marked = LAYOUTS[self.name](doc_id, page)
            documents.append(marked._replace(text=pages.unmark(marked.text, stated, len(documents))))
        return District(claims, documents)

    def _populate(self, number: int) -> tuple[facts.Entities, Random]:
        rng = Random(f"{self.key}/{number}")
        return facts.populate(self.domain, self.split, self.key, number, rng), rng

    def _shift(self, number: int) -> int:
        """The years by which a district's present is moved. Neighbours are linked, so they differ by one."""
        if self.version == 1:
            return 0
        phase = Random(f"{self.key}/years").randrange(2 * YEARS_APART)
        return 1 - abs((phase + number) % (2 * YEARS_APART) - YEARS_APART)

    def documents(self) -> Iterator[Document]:
        for number in range(MAX_DOCUMENTS):
            yield from self.district(number).documents

    def tasks(self, number: int) -> list[Task]:
        examiner = Examiner(self.domain, *self.district(number), Random(f"{self.key}/{number}/tasks"))
        return list(examiner.tasks(plan_for(self.version, number)))

    def expert_tasks(self, number: int) -> list[Task]:
        """Tasks that cross from the next district into this one."""
        claims, documents = _joined(self.district(number), self.district(number + 1))
        examiner = Examiner(self.domain, claims, documents, Random(f"{self.key}/{number}/expert"))
        return list(examiner.tasks(EXPERT))


def _joined(earlier: District, later: District) -> District:
    """One graph of two, in which only the claims that lead from one to the other count as crossing."""
    own = {end.name: end for claim in earlier.claims for end in (claim.subject, claim.object)}
    offset = len(earlier.documents)
    for claim in earlier.claims:
        claim.crosses = False
    for claim in later.claims:
        claim.places = [(number + offset, start, end) for number, start, end in claim.places]
        if isinstance(claim.object, facts.Entity):
            claim.object = own.get(claim.object.name, claim.object)
    return District(earlier.claims + later.claims, earlier.documents + later.documents)


def _lazy_tasks(of_district: Callable[[int], list[Task]], count: int) -> LazyTasks:
    """Made when first asked for, a district at a time."""
    district = cache(of_district)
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
    recipe = Recipe(name, chosen.seed, split, chosen.version)
    source = Source(f"{recipe.key}/{documents}", lambda: islice(recipe.documents(), documents))
    count = chosen.tasks or min(300, room)
    experts = min(count, room - DISTRICT_TASKS) if chosen.version > 1 else 0
    return World(source, _lazy_tasks(recipe.tasks, count), _lazy_tasks(recipe.expert_tasks, experts))


def stock_phrases(name: str, version: int) -> list[str]:
    """The fixed parts of the training split's fact wordings: what memorising the generator would teach."""
    _check(name)
    relations = Recipe(name, 0, "train", version).domain.relations.values()
    fragments = (
        fragment.strip(" ,.;:")
        for relation in relations
        for wording in (*relation.wordings("train"), *relation.swaps, relation.row, *relation.roles)
        for fragment in re.split(r"\{\w+\}|\[.*?\]", wording)
    )
    return list(dict.fromkeys(fragment for fragment in fragments if " " in fragment and len(fragment) >= 10))


def _check(name: str) -> None:
    if name not in NAMES:
        raise UsageError(unknown("world", name, NAMES))
