"""The run folder: summary.json, tasks.jsonl (each task once) and episodes.jsonl (a line as each ends)."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import searcharena
from searcharena.common.keys import settings_without_secrets
from searcharena.core.env import Env
from searcharena.core.episode import Episode
from searcharena.core.errors import UsageError
from searcharena.core.task import Task
from searcharena.envs import own_class
from searcharena.runs.migrations import from_format_1, from_format_2
from searcharena.runs.recorded import RecordedEnv, read_rules, rules_of
from searcharena.runs.records import Record, episode_of
from searcharena.runs.summary import Tally, question_key
from searcharena.runs.world_versions import with_versions

FORMAT = 3

UNGRADED = "ungraded.jsonl"
"""The episodes that await a verdict, while --resume asks for those."""
WORDING = ("system_prompt", "tools")
_SAME_ON_RESUME = ("env", "env_class", "env_version", "config", "agent", "rollouts", "seed", "fingerprints")
_HEADER: dict[str, type] = {
    "env": str,
    "env_version": int,
    "config": dict,
    "agent": dict,
    "rollouts": int,
    "fingerprints": dict,
    "tasks": int,
}
_IN_EVERY_RECORD = {"task_id", "rollout", "reward", "stop", "steps"}
_WHERE_SERVERS_ARE = ("judge_url", "judge_key_var", "reader_url", "reader_key_var")
"""These change no result, so a run can resume on a new server."""


def stored_config(env: Env) -> dict[str, Any]:
    return dict(settings_without_secrets(with_versions(env.config.model_dump(mode="json"))))


def resume_conflicts(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Newer rules are no conflict, since the stored episodes are scored again under them."""
    return differences({**old, "env_version": max(old["env_version"], new["env_version"])}, new)


def describe(env: Env, agent: Mapping[str, Any], rollouts: int, seed: int | None) -> dict[str, Any]:
    """What a run is, as summary.json states it."""
    return {
        "format": FORMAT,
        "searcharena": searcharena.__version__,
        "env": env.name,
        "env_class": own_class(env),
        "env_version": env.version,
        "config": stored_config(env),
        "agent": dict(agent),
        "rollouts": rollouts,
        "seed": seed,
        "fingerprints": dict(env.fingerprints),
        "tasks": len(env.tasks),
        "system_prompt": env.system_prompt,
        "tools": env.tools,
        "rules": rules_of(env),
    }


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """The settings in which two runs differ. One that only a later release knows is no difference."""
    found = []
    for key in _SAME_ON_RESUME:
        if key == "config":
            before, now = old[key], new[key]
            pairs = {name: (before[name], now.get(name)) for name in before if name not in _WHERE_SERVERS_ARE}
        elif _HEADER.get(key) is dict:
            pairs = {f"{key}.{n}": (old[key].get(n), new[key].get(n)) for n in {**old[key], **new[key]}}
        else:
            pairs = {key: (old.get(key), new.get(key))}
        found += [f"{name}: {a!r}, then {b!r}" for name, (a, b) in pairs.items() if a != b]
    return found


class Run:
    """A run folder, for reading. It may be unfinished."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        try:
            self.summary: dict[str, Any] = json.loads((self.folder / "summary.json").read_bytes())
            newer = self.summary["format"] > FORMAT
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            raise UsageError(f"{folder} is not a run folder: it has no readable summary.json.") from None
        if newer:
            raise UsageError(f"The run in {folder} is of a newer format. Upgrade searcharena.")
        if wrong := [name for name, kind in _HEADER.items() if not isinstance(self.summary.get(name), kind)]:
            raise UsageError(f"The summary.json in {folder} is damaged: it has no valid {wrong[0]}.")
        self.cut_off = False
        """Whether `records` met a last line that was written only in part."""
        if self.summary["format"] == 1:
            self.summary = from_format_1(self.summary, self.tasks())
        elif "env_class" not in self.summary or not isinstance(self.summary.get("rules"), dict):
            raise UsageError(f"The summary.json in {folder} is damaged: it doesn't describe its environment.")
        if self.summary["format"] < FORMAT:
            self.summary = from_format_2(self.summary, self.readable_tasks())
        self.summary["rules"] = read_rules(self.summary["rules"])

    @cached_property
    def env(self) -> RecordedEnv:
        return RecordedEnv(self.summary)

    def tasks(self) -> Iterator[Task]:
        path = self.folder / "tasks.jsonl"
        remedy = "Restore it from a copy"
        if self.summary["format"] > 1:
            remedy += ", or repeat the command that made the run with --resume"
        if not path.exists() and next(self.records(), None):
            raise UsageError(f"The run in {self.folder} has no tasks.jsonl. {remedy}.")
        count = 0
        for row in self._lines(path.name):
            try:
                task = Task.from_json(row)
            except (LookupError, TypeError, ValueError, AttributeError):
                raise UsageError(f"{path} has a line that is not a task. {remedy}.") from None
            count += 1
            yield task
        if count < self.summary["tasks"] and next(self.records(), None):
            raise UsageError(f"{path} has only {count} of the run's {self.summary['tasks']} tasks. {remedy}.")

    def question_keys(self) -> dict[str, str]:
        return {task.id: question_key(task) for task in self.readable_tasks()}

    def readable_tasks(self) -> Iterator[Task]:
        """For what can do without some, since --resume is how a damaged tasks.jsonl is mended."""
        with suppress(UsageError):
            yield from self.tasks()

    def records(self) -> Iterator[Record]:
        """The episodes, and then any that an interrupted --resume was still grading."""
        ungraded = {(record["task_id"], record["rollout"]): record for record in self._records_in(UNGRADED)}
        for record in self._records_in("episodes.jsonl"):
            if ungraded:
                ungraded.pop((record["task_id"], record["rollout"]), None)
            yield record
        yield from ungraded.values()

    def _records_in(self, name: str) -> Iterator[Record]:
        for record in self._lines(name):
            if not (isinstance(record, dict) and record.keys() >= _IN_EVERY_RECORD):
                raise UsageError(f"{self.folder / name} has a line that is not an episode.")
            yield record

    def wording(self, record: Record) -> dict[str, Any]:
        """The system prompt and tools of an episode. One that an earlier release played has its own."""
        return {name: record.get(name, self.summary[name]) for name in WORDING}

    def episode(self, record: Record, task: Task, env: Env | None = None) -> Episode:
        """A stored episode, to be shown or, in `env`, scored."""
        return episode_of(record, env or self.env, task, self.wording(record)["system_prompt"])

    def skipped(self) -> list[dict[str, str]]:
        return list(self._lines("skipped.jsonl"))

    def tally(self) -> Tally:
        """From the episodes themselves, since a killed run's summary.json is out of date."""
        tally = Tally(self.summary["rules"], self.question_keys())
        for record in self.records():
            tally.add(record)
        return tally

    def caveat(self, episodes: int) -> str | None:
        """What to tell the reader of a run that is not whole, once its `episodes` have been read."""
        planned = self.summary["tasks"] * self.summary["rollouts"]
        if episodes >= planned and not self.cut_off:
            return None
        torn = " Its last line was cut off, and is left out." if self.cut_off else ""
        return f"The run in {self.folder} is unfinished: it has {episodes} of {planned} episodes.{torn}"

    def _lines(self, name: str) -> Iterator[Any]:
        path = self.folder / name
        if not path.exists():
            return
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    if line.strip():
                        yield json.loads(line)
                except (ValueError, RecursionError):
                    if file.read(4096).strip():
                        raise UsageError(f"{path}, line {number}: not valid JSON.") from None
                    self.cut_off = True
