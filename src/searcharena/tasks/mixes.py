"""A mix is several sources in one run, each with its own corpus, split, disguise, selection and weight.

A task of a mix has its source's name in its tags, and before its id. A run of one source is a mix of one,
whose source has no name.
"""

import random
import re
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any, Self
from urllib.parse import urlencode

from pydantic import Field, field_validator, model_validator

from searcharena.common.references import InMemory
from searcharena.core.config import with_synonyms
from searcharena.core.errors import UsageError, unknown
from searcharena.core.task import Task, fingerprint
from searcharena.retrieval.choose import open_retriever
from searcharena.retrieval.corpus import Corpus
from searcharena.retrieval.retriever import Retriever
from searcharena.tasks import task_folders
from searcharena.tasks.sources import SourceConfig, first_of, load_sources
from searcharena.worlds.builtin import PREFIX, is_builtin, parse_builtin
from searcharena.worlds.world import NAMES as WORLDS

SOURCE = "source"
"""The tag that names a task's source."""
POOLED = "all"


class SourceEntry(SourceConfig):
    name: str = Field(pattern=r"^\w[\w.-]{0,63}$")
    weight: float = Field(1.0, gt=0)


class MixConfig(SourceConfig):
    sources: list[dict[str, Any]] | None = Field(
        None,
        min_length=1,
        description="A mix, in place of `tasks`. Each source has `tasks`, and may have a `name`, a `weight`, "
        "a `split`, and any argument of the tasks, the corpus or retrieval. The rest it takes from here.",
    )

    @field_validator("sources", mode="before")
    @classmethod
    def _each_is_valid(cls, entries: Any) -> Any:
        return checked_sources(entries) if isinstance(entries, list | tuple) and entries else entries

    @model_validator(mode="after")
    def _tasks_or_sources(self) -> Self:
        if self.sources and self.tasks:
            raise ValueError("Give either tasks or sources, not both.")
        return self


def checked_sources(entries: Sequence[Any]) -> list[dict[str, Any]]:
    """Each with a name, and only the arguments that were given. A bare text stands for its `tasks`."""
    given = [{"tasks": entry} if not isinstance(entry, Mapping) else dict(entry) for entry in entries]
    taken = Counter(str(entry["name"]) for entry in given if "name" in entry)
    if repeated := [name for name, count in taken.items() if count > 1]:
        raise ValueError(f"Two sources are called {repeated[0]!r}.")
    if POOLED in taken:
        raise ValueError(f"No source can be called {POOLED!r}, which is the column for them all.")
    taken[POOLED] = 1
    checked = []
    for entry in given:
        if "name" not in entry:
            stem = _name_for(entry.get("tasks"))
            names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(given) + 2))
            entry["name"] = next(name for name in names if name not in taken)
            taken[entry["name"]] += 1
        try:
            parsed = SourceEntry.parse(with_synonyms(entry, {"split": "task_dataset_split"}))
        except UsageError as error:
            raise ValueError(f"the source {entry['name']!r}: {error}") from None
        if not parsed.tasks:
            raise ValueError(f"the source {parsed.name!r} needs its tasks.")
        checked.append(dict(sorted(parsed.given().items())))
    return checked


def _name_for(tasks: Any) -> str:
    if not isinstance(tasks, str | PurePath) or isinstance(tasks, InMemory):
        return "tasks"
    name = parse_builtin(str(tasks))[0] if is_builtin(str(tasks)) else PurePath(tasks).name.partition(".")[0]
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "tasks"


@dataclass
class Source:
    name: str
    config: SourceConfig
    tasks: Sequence[Task]
    corpus: Corpus | None
    """None where the user's own retriever takes its place."""
    weight: float = 1.0
    skipped: Sequence[Mapping[str, str]] = ()

    @cached_property
    def retriever(self) -> Retriever:
        return self.corpus or open_retriever(self.config, None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "retriever"}

    def own_id(self, task: Task) -> str:
        """A task's id as its file has it."""
        return task.id.removeprefix(f"{self.name}/") if self.name else task.id


@dataclass
class Mix:
    sources: dict[str, Source]
    tasks: Sequence[Task]
    """Of all the sources, in an order of which every beginning follows the weights."""

    @classmethod
    def of_one(cls, config: SourceConfig, tasks: Sequence[Task], corpus: Corpus | None) -> "Mix":
        return cls({"": Source("", config, tasks, corpus)}, tasks)

    def source_of(self, task: Task) -> Source:
        if len(self.sources) == 1:
            return next(iter(self.sources.values()))
        if (name := task.tags.get(SOURCE)) not in self.sources:
            raise UsageError(f"The task {task.id!r} is of none of the sources {', '.join(self.sources)}.")
        return self.sources[name]

    def draw_source(self, draw: random.Random) -> Source:
        sources = [source for source in self.sources.values() if source.tasks]
        if len(sources) == 1:
            return sources[0]
        return draw.choices(sources, [source.weight for source in sources])[0]

    @property
    def corpora(self) -> dict[str, Corpus]:
        return {name: source.corpus for name, source in self.sources.items() if source.corpus}

    @property
    def skipped(self) -> list[Mapping[str, str]]:
        return [row for source in self.sources.values() for row in source.skipped]

    @property
    def is_reseeded(self) -> bool:
        return any(source.config.reseed for source in self.sources.values())

    def fingerprints(self) -> dict[str, str]:
        return {
            "tasks": fingerprint(self.tasks),
            **{corpus_key(name): corpus.fingerprint for name, corpus in self.corpora.items()},
        }


def corpus_key(source: str) -> str:
    """Under which a run keeps the fingerprint of a source's corpus."""
    return f"corpus of {source}" if source else "corpus"


def load_mix(
    tasks: str | None,
    config: MixConfig,
    keep_unlabelled: bool,
    bundle: int,
    epoch: int = 0,
    first: Mix | None = None,
) -> Mix:
    """`tasks` is the one source, where the config has no `sources`.

    In a later `epoch`, the sources that take no new seed are those of the `first`.
    """
    entries = config.sources or [{"name": "", "tasks": tasks}]
    sources = {}
    for entry in _chosen(single_sources(entries), config):
        name, own = entry["name"], _config_of(entry, config)
        if first and not own.reseed:
            sources[name] = first.sources[name]
            continue
        try:
            own = _in_epoch(own, epoch) if own.reseed else own
            loaded = load_sources(own.tasks or "", own, keep_unlabelled, bundle)
        except UsageError as error:
            raise type(error)(f"In the source {name!r}: {error}" if name else str(error)) from None
        named = [_of_source(task, name) for task in loaded.tasks]
        sources[name] = Source(name, own, named, loaded.corpus, entry.get("weight", 1.0), loaded.skipped)

    chosen = first_of(_interleaved(list(sources.values())), config.max_examples)
    if len(sources) > 1:
        kept = {name: [task for task in chosen if task.tags[SOURCE] == name] for name in sources}
    else:
        kept = dict.fromkeys(sources, chosen)
    return Mix({name: replace(source, tasks=kept[name]) for name, source in sources.items()}, chosen)


def single_sources(entries: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    return [part for entry in entries for part in _parts_of(entry)]


def _chosen(entries: Sequence[Mapping[str, Any]], config: MixConfig) -> list[Mapping[str, Any]]:
    """A mix's own `where` may name sources, and its `task_ids` begin with their sources' names."""
    if not (names := [entry["name"] for entry in entries if entry["name"]]):
        return list(entries)
    where = dict(config.where or {})
    wanted = where.pop(SOURCE, names)
    for name in wanted:
        if name not in names:
            raise UsageError(f"where: {unknown('source', name, names)}")
    chosen = [{"where": where or None, **entry} for entry in entries if entry["name"] in wanted]
    if not config.task_ids:
        return list(chosen)
    ids: dict[str, list[str]] = {}
    for task_id in config.task_ids:
        name, _, own_id = task_id.partition("/")
        if name not in names and len(names) > 1:
            raise UsageError(f"In a mix, an id begins with its source's name, as in {names[0]}/{task_id}.")
        name, own_id = (name, own_id) if name in names else (names[0], task_id)
        ids.setdefault(name, []).append(own_id)
    if not (named := [entry for entry in chosen if entry["name"] in ids]):
        raise UsageError("None of task_ids is of a source that where keeps.")
    return [{"task_ids": ids[entry["name"]], **entry} for entry in named]


def _parts_of(entry: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """A folder that `select` wrote may hold several sources, which share its weight."""
    if not (parts := task_folders.sources_in(entry["tasks"])):
        return [entry]
    share = entry.get("weight", 1.0) / sum(part["weight"] for part in parts)
    names = [".".join(filter(None, [entry["name"], part["name"]])) for part in parts]
    return [
        {**entry, **part, "name": name, "weight": share * part["weight"]}
        for name, part in zip(names, parts, strict=True)
    ]


def _config_of(entry: Mapping[str, Any], shared: MixConfig) -> SourceConfig:
    """A source's own arguments, over those of the whole mix. The limit on tasks is for them all together."""
    values = {name: getattr(shared, name) for name in SourceConfig.model_fields} | {"max_examples": -1}
    if entry["name"] and is_builtin(entry["tasks"]):
        values["corpus"] = None
    if entry["name"] and not _can_be_reseeded(entry["tasks"], entry.get("disguise", shared.disguise)):
        values["reseed"] = False
    return SourceConfig.parse(
        values | {name: entry[name] for name in entry if name not in ("name", "weight")}
    )


def _can_be_reseeded(tasks: str, disguise: int | None) -> bool:
    return disguise is not None or (is_builtin(tasks) and parse_builtin(tasks)[0] in WORLDS)


def _in_epoch(config: SourceConfig, epoch: int) -> SourceConfig:
    def seed_after(seed: object) -> int:
        return zlib.crc32(f"seed {seed} in epoch {epoch}".encode()) >> 1

    tasks = config.tasks or ""
    if not _can_be_reseeded(tasks, config.disguise):
        raise UsageError("reseed needs a built-in world or a disguise, since nothing else has a seed.")
    if config.task_ids and config.disguise is None:
        raise UsageError("reseed makes other tasks in each epoch, so it can't go with task_ids.")
    if not epoch:
        return config
    if config.disguise is not None:
        return config.model_copy(update={"disguise": seed_after(config.disguise)})
    world, options = parse_builtin(tasks)
    options["seed"] = str(seed_after(options.get("seed", "0")))
    return config.model_copy(update={"tasks": f"{PREFIX}{world}?{urlencode(options)}"})


def _of_source(task: Task, name: str) -> Task:
    return replace(task, id=f"{name}/{task.id}", tags={**task.tags, SOURCE: name}) if name else task


def _interleaved(sources: Sequence[Source]) -> list[Task]:
    """A source of twice the weight comes twice as often, until it runs out."""
    turns = [
        (number / source.weight, rank, task)
        for rank, source in enumerate(sources)
        for number, task in enumerate(source.tasks)
    ]
    return [task for _, _, task in sorted(turns, key=lambda turn: turn[:2])]
