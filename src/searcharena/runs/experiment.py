"""An experiment is players by sources by settings. Each cell is an ordinary run, in a folder of its own."""

import hashlib
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from searcharena import envs
from searcharena.common.argument_files import read_argument_file
from searcharena.common.folders import claimed, replacing
from searcharena.common.keys import settings_without_secrets
from searcharena.core.config import Config
from searcharena.core.env import Env
from searcharena.core.errors import UsageError
from searcharena.models.model import MODEL_OPTIONS, Model
from searcharena.runs.compare import EXPERIMENT
from searcharena.runs.folder import Run, resume_conflicts
from searcharena.runs.players import DEFAULT_AGENT, Player
from searcharena.runs.runner import header_of
from searcharena.runs.spending import Price
from searcharena.tasks.mixes import checked_sources

FORMAT = 1
MAX_CELLS = 1000


class PlayerEntry(Config):
    name: str | None = Field(None, min_length=1)
    agent: str | None = None
    model: str | None = None
    base_url: str | None = None
    key_var: str | None = None
    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0)
    timeout: float = Field(Model.timeout, gt=0)
    retries: int = Field(Model.retries, ge=0)
    api: str | None = None
    extra_body: dict[str, Any] | None = None
    price: str | None = None
    concurrency: int | None = Field(None, ge=1, le=4096)

    @field_validator("price", mode="before")
    @classmethod
    def _as_text(cls, price: Any) -> Any:
        return ",".join(map(str, price)) if isinstance(price, list) else price

    @model_validator(mode="after")
    def _a_model_or_an_agent(self) -> Self:
        if self.model and self.agent:
            raise ValueError("a player has either a model or an agent, not both.")
        if not self.model and (options := self.model_fields_set.intersection(MODEL_OPTIONS)):
            raise ValueError(f"{min(options)} needs a model.")
        return self

    @property
    def label(self) -> str:
        return self.name or self.model or self.agent or DEFAULT_AGENT

    def player(self, seed: int | None) -> Player:
        if not self.model:
            return Player(self.agent)
        return Player(model=Model(self.model, **self.model_dump(include=set(MODEL_OPTIONS))), seed=seed)


class Experiment(Config):
    out: str | None = None
    env: str = "context-1"
    rollouts: int = Field(1, ge=1)
    num_tasks: int | None = Field(None, ge=-1)
    """From each source."""
    seed: int | None = None
    arguments: dict[str, Any] = Field(default_factory=dict)
    players: list[PlayerEntry] = Field(min_length=1)
    sources: list[dict[str, Any] | str] = Field(default_factory=list)
    vary: dict[str, list[Any]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _cells_differ(self) -> Self:
        labels = Counter(entry.label for entry in self.players)
        if max(labels.values()) > 1:
            raise ValueError(f"Two players are called {labels.most_common(1)[0][0]!r}. Give each a name.")
        cells = len(self.players) * max(len(self.sources), 1)
        for name, values in self.vary.items():
            if not values or len(set(map(repr, values))) < len(values):
                raise ValueError(f"vary.{name} needs one or more values that all differ.")
            if any(name in source for source in self.sources if isinstance(source, dict)):
                raise ValueError(f"{name} is in vary and in a source, where it would never vary.")
            cells *= len(values)
        if cells > MAX_CELLS:
            raise ValueError(f"That is {cells:,} cells, and an experiment may have {MAX_CELLS:,}.")
        return self

    def settings(self) -> list[dict[str, Any]]:
        return [
            dict(zip(self.vary, values, strict=True)) for values in itertools.product(*self.vary.values())
        ]


@dataclass(frozen=True)
class Cell:
    row: str
    source: str
    folder: Path
    env_name: str
    arguments: Mapping[str, Any]
    entry: PlayerEntry
    player: Player
    price: Price | None

    @property
    def name(self) -> str:
        return f"{self.row} on {self.source}" if self.source else self.row

    def load(self) -> Env:
        return envs.load(self.env_name, **self.arguments)


class Plan:
    """A file's cells. Making one checks all that can be checked without loading data."""

    def __init__(self, file: Path, out: Path | None = None) -> None:
        self._file = file
        with self._naming():
            self.experiment = experiment = Experiment.parse(read_argument_file(file))
            self.folder = out or file.parent / Path(experiment.out or file.stem).expanduser()
            sources = self._sources()
        self.cells = [
            self._cell(entry, setting, name, source)
            for entry in experiment.players
            for setting in experiment.settings()
            for name, source in sources.items()
        ]

    def check(self) -> tuple[list[str], int]:
        """Loads every source under every setting. Returns the warnings, and the number of episodes."""
        warnings, episodes, rollouts = [], 0, self.experiment.rollouts
        by_arguments: dict[str, list[Cell]] = {}
        for cell in self.cells:
            by_arguments.setdefault(repr(cell.arguments), []).append(cell)
        for cells in by_arguments.values():
            with self._naming(cells[0].source):
                env = cells[0].load()
            warnings += env.confounds(self.experiment.vary)
            episodes += len(cells) * len(env.tasks) * rollouts
            for cell in cells:
                self._check_it_can_go_on(cell, env)
        if rollouts > 1 and any(entry.temperature == 0 for entry in self.experiment.players):
            warnings.append("At a temperature of 0, the rollouts of a task are likely to be the same.")
        return list(dict.fromkeys(warnings)), episodes

    @contextmanager
    def writing(self) -> Iterator[None]:
        """The file itself isn't copied, as it may hold keys."""
        rows: dict[str, list[str]] = {}
        for cell in self.cells:
            rows.setdefault(cell.row, []).append(cell.folder.relative_to(self.folder).as_posix())
        listed = {"format": FORMAT, "rows": [{"name": name, "cells": cells} for name, cells in rows.items()]}
        with claimed(self.folder, EXPERIMENT, "experiment"):
            with replacing(self.folder / EXPERIMENT) as scratch:
                scratch.write_text(json.dumps(listed, indent=2), encoding="utf-8")
            yield

    def _sources(self) -> dict[str, dict[str, Any]]:
        """The arguments that give each source, by its name."""
        experiment = self.experiment
        if not experiment.sources:
            return {"": {}}
        if "sources" not in envs.env_type(experiment.env).config_type.model_fields:
            raise UsageError(f"{experiment.env} takes no sources. Put its tasks in arguments, or in vary.")
        if given := {"tasks", "sources"}.intersection([*experiment.arguments, *experiment.vary]):
            raise UsageError(f"Give either sources or the argument {given.pop()}, not both.")
        try:
            return {entry["name"]: {"sources": [entry]} for entry in checked_sources(experiment.sources)}
        except ValueError as error:
            raise UsageError(f"sources: {error}") from None

    def _cell(self, entry: PlayerEntry, setting: dict[str, Any], name: str, source: dict[str, Any]) -> Cell:
        experiment = self.experiment
        shown = settings_without_secrets(setting)
        row = ", ".join([entry.label, *(f"{key}={value}" for key, value in shown.items())])
        with self._naming(row):
            kind = envs.env_type(experiment.env)
            arguments = {**experiment.arguments, **setting, **source}
            if experiment.num_tasks is not None:
                if not kind.limit_argument:
                    raise UsageError(f"{kind.name} has no argument for its number of tasks.")
                arguments[kind.limit_argument] = experiment.num_tasks
            arguments |= kind.command_line_defaults(arguments)
            player = entry.player(experiment.seed)
            player.check(envs.make(kind, arguments))
            price = Price.parse(entry.price) if entry.price is not None else None
        return Cell(
            row, name, self.folder / _as_folder(row) / name, experiment.env, arguments, entry, player, price
        )

    def _check_it_can_go_on(self, cell: Cell, env: Env) -> None:
        if not (cell.folder / "summary.json").exists() or not next((run := Run(cell.folder)).records(), None):
            return
        if changed := resume_conflicts(run.summary, header_of(env, cell.player, self.experiment.rollouts)):
            raise UsageError(
                f"{cell.folder} was played with other settings. {'; '.join(changed[:4])}. Change out, or "
                "delete that folder to play it again."
            )

    @contextmanager
    def _naming(self, part: str = "") -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            words = str(error)
            where = "" if words.startswith((str(self._file), "Can't read")) else f"{self._file}: "
            raise UsageError(
                where + (f"{part}: {words}" if part and repr(part) not in words else words)
            ) from None


def _as_folder(row: str) -> str:
    """A name that any system takes. One that had to be changed gets a digest, so that no two are alike."""
    plain = row.replace(", ", ",")
    safe = re.sub(r"[^\w,=-]+|^$", "-", plain)[:100]
    return safe if safe == plain else f"{safe}-{hashlib.sha256(row.encode()).hexdigest()[:6]}"
