"""Choosing among a source's tasks: by id, by tag, by a stable split, and in a seeded order."""

import hashlib
import itertools
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import Field, field_validator

from searcharena.core.config import Config
from searcharena.core.errors import UsageError, listing, unknown
from searcharena.core.task import Task

TRAIN, TEST = "train", "test"


class SelectionConfig(Config):
    task_ids: list[str] | None = Field(
        None, min_length=1, description="Keep only these tasks, in this order."
    )
    where: dict[str, list[str]] | None = Field(
        None,
        description='Keep only tasks with these tags, as in `{"kind": "chain"}`. A list allows several.',
    )
    holdout: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Set this share of the questions aside as the split `test`. The rest are `train`. A "
        "question stays in its part whatever else the file holds.",
    )
    shuffle: bool = Field(False, description="Shuffle the tasks before the first so many are taken.")
    seed: int = Field(0, description="Seeds the shuffle, and the draw of bundles.")

    @field_validator("task_ids", mode="before")
    @classmethod
    def _ids_as_text(cls, ids: Any) -> Any:
        return None if ids is None else _texts(ids)

    @field_validator("where", mode="before")
    @classmethod
    def _values_as_lists(cls, tags: Any) -> Any:
        return {name: _texts(value) for name, value in tags.items()} if isinstance(tags, Mapping) else tags


def _texts(value: Any) -> list[str]:
    return list(map(str, value)) if isinstance(value, list | tuple | set) else [str(value)]


def split_to_read(config: SelectionConfig, split: str) -> str:
    """With a holdout, both parts are cut from the source's own training split."""
    if config.holdout is None:
        return split
    if split not in (TRAIN, TEST):
        raise UsageError(f"holdout makes the splits {TRAIN!r} and {TEST!r}, and not {split!r}.")
    return TRAIN


def part_of(tasks: Sequence[Task], config: SelectionConfig, split: str) -> Sequence[Task]:
    """By the question alone, so that no edit of a file, and no repeat of a question, crosses the parts."""
    if config.holdout is None:
        return tasks
    part = [task for task in tasks if (_place_of(task) < config.holdout) == (split == TEST)]
    if not part:
        raise UsageError(f"holdout={config.holdout} leaves none of the {len(tasks)} tasks in {split!r}.")
    return part


def _place_of(task: Task) -> float:
    question = " ".join(task.question.casefold().split()).encode(errors="replace")
    return int.from_bytes(hashlib.sha256(question).digest()[:6]) / 2**48


def selected(tasks: Sequence[Task], config: SelectionConfig) -> list[Task]:
    chosen = list(tasks)
    if config.task_ids:
        by_id = {task.id: task for task in chosen}
        if missing := [name for name in config.task_ids if name not in by_id]:
            raise UsageError(f"No task has the id {listing(missing)}. Ids look like {chosen[0].id!r}.")
        chosen = [by_id[name] for name in dict.fromkeys(config.task_ids)]
    for tag, values in (config.where or {}).items():
        chosen = _with_tag(chosen, tag, values)
    if config.shuffle:
        random.Random(f"shuffle {config.seed}").shuffle(chosen)
    return chosen if config.shuffle or config.task_ids else _sets_in_turn(chosen)


def _sets_in_turn(tasks: list[Task]) -> list[Task]:
    """Search-R1's test.parquet holds seven sets one after another, so its first tasks are all of one."""
    counters: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
    return sorted(tasks, key=lambda task: next(counters[task.tags.get("data_source", "")]))


def _with_tag(tasks: Sequence[Task], tag: str, values: Sequence[str]) -> list[Task]:
    def tags_of(task: Task) -> dict[str, str]:
        tags = {**task.tags, **({"difficulty": task.difficulty} if task.difficulty else {})}
        return {name.casefold(): str(value).casefold() for name, value in tags.items()}

    tagged = [(task, tags_of(task)) for task in tasks]
    if not (names := dict.fromkeys(name for _, tags in tagged for name in tags)):
        raise UsageError(f"where names the tag {tag!r}, and these tasks have no tags.")
    if tag.casefold() not in names:
        raise UsageError(f"where: {unknown('tag', tag, names)}")
    present = dict.fromkeys(tags[tag.casefold()] for _, tags in tagged if tag.casefold() in tags)
    wanted = [value.casefold() for value in values]
    for value in wanted or [""]:
        if value not in present:
            raise UsageError(f"where: {unknown(tag, value, list(present)[:50])}")
    return [task for task, tags in tagged if tags.get(tag.casefold()) in wanted]
