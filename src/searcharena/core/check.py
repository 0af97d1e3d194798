"""Plays a few episodes of an environment, well and badly, to see that it keeps the rules."""

import json
import math
import pickle
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from searcharena.core.context import opening_of, segments
from searcharena.core.dialects import STORED, ToolCalls
from searcharena.core.env import Agent, Env
from searcharena.core.episode import Episode
from searcharena.core.errors import EpisodeEnded, Fault, UsageError
from searcharena.core.steps import Step, Stop
from searcharena.core.task import Task, fingerprint

_ODD_TEXTS = ("", " ", "no such thing", "\"'(*[\\{<%s \x00 é 東京", "long " * 5000)
_ODD_NUMBERS = (1, 0, -1, 10**6)


class _Broken(Exception):
    """A rule that the environment doesn't keep."""


class _Problems:
    """The first problem of each kind."""

    def __init__(self) -> None:
        self.found: dict[str, str] = {}

    @contextmanager
    def noting(self, kind: str, when: str = "") -> Iterator[None]:
        try:
            yield
        except Exception as error:
            problem = str(error) if isinstance(error, _Broken) else f"It raised {error!r:.300}."
            self.found.setdefault(kind, f"{problem} ({when})" if when else problem)


def check_env(env: Env, *, tasks: int = 2) -> None:
    """Raises a UsageError that lists what is wrong with `env`. It plays the first `tasks`."""
    if not isinstance(env, Env):
        raise UsageError("check_env takes an environment, such as searcharena.load(...) gives.")
    if tasks < 1:
        raise UsageError("tasks must be at least 1.")
    problems = _Problems()
    with problems.noting("Tasks"):
        _check_tasks(env)
    with problems.noting("Schemas"):
        _check_schemas(env)
    if not problems.found:
        _check_episodes(env, list(env.tasks[:tasks]), problems)
    if problems.found:
        lines = "".join(f"\n- {kind}: {problem}" for kind, problem in problems.found.items())
        raise UsageError(f"{env.name} breaks the rules of an environment.{lines}")


def _check_tasks(env: Env) -> None:
    ids = set()
    for task in env.tasks:
        if not (isinstance(task, Task) and isinstance(task.id, str) and isinstance(task.question, str)):
            raise _Broken("Each task must be a Task whose id and question are text.")
        if isinstance(task.answers, str):
            raise _Broken(f"The answers of {task.id!r} must be a tuple of texts, not one text.")
        if task.id in ids:
            raise _Broken(f"Two tasks have the id {task.id!r}.")
        ids.add(task.id)
        json.dumps(task.to_json())
    if not ids:
        raise _Broken("There are none.")


def _check_schemas(env: Env) -> None:
    tools = env.make_tools()
    if len({tool.name for tool in tools}) < len(tools):
        raise _Broken("Two tools have the same name.")
    for tool in tools:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool.name):
            raise _Broken(
                f"Model servers refuse the name {tool.name!r}. Use up to 64 letters, digits, _ or -."
            )
        schema = json.loads(json.dumps(tool.schema(), allow_nan=False))
        if not schema["function"]["description"]:
            raise _Broken(f"{tool.name} has no description. Give {tool.arguments.__name__} a docstring.")


def _check_episodes(env: Env, tasks: list[Task], problems: _Problems) -> None:
    twin = scorer = env
    with problems.noting("Pickling"):
        twin = pickle.loads(pickle.dumps(env))
    with problems.noting("Making it from its config"):
        scorer = type(env)(env.config)
    with problems.noting("Determinism"):
        if fingerprint(twin.tasks[: len(tasks)]) != fingerprint(tasks):
            raise _Broken("A copy of the environment has other tasks. Seed what is random.")

    for task in tasks:
        for kind, when, agent in _players(env, task):
            episode = None
            with problems.noting(kind, when):
                episode = _played(env, task, agent)
            if episode is None:
                continue
            with problems.noting("Determinism", when):
                _check_replay(episode, env)
                _check_replay(episode, twin)
            with problems.noting("Score", when):
                _check_score(episode, scorer)
            if "Score" not in problems.found:  # a log that can't be stored would fail both
                with problems.noting("Prompts", when):
                    _check_prompts(episode, env)


def _players(env: Env, task: Task) -> Iterator[tuple[str, str, Agent]]:
    """Agents to play. Each comes after the heading and the words under which its failure is reported."""
    for name, agent in env.agents().items():
        yield "Agents", f"when {name} played", agent
    yield "Endings", "with no turn taken", lambda episode: None
    yield "Endings", "on a cut-off reply", partial(_reply, "Let me", True)
    for text in _ODD_TEXTS:
        yield "Endings", f"on the reply {text!r:.60}", partial(_reply, text, False)
    yield "Endings", "at the turn limit", _use_up_the_turns
    for name, tool in env.toolbox.items():
        parameters = tool.schema()["function"]["parameters"]
        for arguments in _odd_arguments(parameters, task):
            yield "Bad calls", f"on {name} with {arguments!r:.100}", partial(_call_twice, name, arguments)


def _odd_arguments(parameters: Mapping[str, Any], task: Task) -> Iterator[Any]:
    yield from ('{"broken": ', {}, {name: [{"wrong": "type"}] for name in parameters["properties"]})
    yield _value(parameters, task.question[:200], 1)
    yield from (_value(parameters, text, 1) for text in _ODD_TEXTS)
    yield from (_value(parameters, task.question[:200], number) for number in _ODD_NUMBERS[1:])


def _value(spec: Mapping[str, Any], text: str, number: int) -> Any:
    """A value that fits a schema, with `text` and `number` for its leaves."""
    if "enum" in spec:
        return spec["enum"][0]
    if "anyOf" in spec:
        return _value(spec["anyOf"][0], text, number)
    match spec.get("type"):
        case "object":
            return {name: _value(part, text, number) for name, part in spec.get("properties", {}).items()}
        case "array":
            return [_value(spec.get("items", {}), text, number)] if text else []
        case "integer" | "number":
            return number
        case "boolean":
            return bool(number)
        case _:
            return text


def _reply(text: str, truncated: bool, episode: Episode) -> None:
    episode.act({"content": text}, truncated=truncated)


def _call_twice(tool: str, arguments: Any, episode: Episode) -> None:
    episode.call(tool, arguments)
    episode.call(tool, arguments)


def _use_up_the_turns(episode: Episode) -> None:
    for _ in range(min(episode.env.max_turns, 1000)):
        episode.call("no_such_tool", {})


def _played(env: Env, task: Task, agent: Callable[[Episode], Any]) -> Episode:
    episode = env.start(task)
    try:
        with suppress(EpisodeEnded):
            if isinstance(reply := agent(episode), str):
                episode.act({"content": reply})
    except Fault as fault:
        raise _Broken(
            f"It ended in a fault: {fault!s:.200}. If nothing is down, raise Mistake instead, "
            "or a policy could choose to go unscored."
        ) from fault
    if not episode.done:
        episode.end(Stop.ABANDONED)
    return episode


def _check_replay(episode: Episode, env: Env) -> None:
    again = env.start(episode.task)
    for step in episode.steps:
        if step.message is not None and not again.done:
            again.act(step.message, truncated=step.stop is Stop.TOKEN_LIMIT, usage=step.usage)
    if not again.done and episode.ending and episode.ending.message is None:
        again.steps.append(episode.ending)  # the host ended it, as on a prompt that was too long
    if again.steps != episode.steps or again.messages() != episode.messages():
        raise _Broken("The same calls gave other results. Seed what is random, and keep no state on the Env.")


def _check_prompts(episode: Episode, env: Env) -> None:
    """What a host sends at each turn must be what `export` and the report rebuild from a run folder."""
    instructions, again, live = env.system_prompt, env.start(episode.task), []
    for step in episode.steps:
        if step.message is not None and not again.done:
            live.append(_as_stored(again.messages()))
            again.act(step.message, truncated=step.stop is Stop.TOKEN_LIMIT, usage=step.usage)
    task, steps = _stored(again)
    dialect = STORED.get(env.dialect.name, ToolCalls())
    parts = segments(dialect, opening_of(dialect, instructions, task), steps)
    if live != [_as_stored(part.messages[:at]) for part in parts for at in part.turns]:
        raise _Broken(
            "The model is sent other prompts than those rebuilt from the log, so it would be trained on "
            "what it never saw. Change the context only by a step's pruned, first_turn and note."
        )


def _as_stored(value: Any) -> Any:
    return json.loads(json.dumps(value))


def _stored(episode: Episode) -> tuple[Task, list[Step]]:
    steps = [Step.from_json(_as_stored(step.to_json())) for step in episode.steps]
    return Task.from_json(_as_stored(episode.task.to_json())), steps


def _check_score(episode: Episode, scorer: Env) -> None:
    """`scorer` is made anew and is given the episode as JSON, as it is when a run is rescored."""
    task, steps = _stored(episode)
    stored = Episode(scorer, task, episode.training_step, steps)
    score = episode.score()
    if not all(map(math.isfinite, [score.reward, *score.metrics.values(), *score.terms.values()])):
        raise _Broken("The reward, the metrics and the terms must be finite numbers.")
    if episode.score() != score or stored.score() != score:
        raise _Broken("The same steps got another score. score may read only the config, task and steps.")
    least, most = episode.env.reward_range
    if not least - 1e-9 <= score.reward <= most + 1e-9:
        raise _Broken(
            f"The reward {score.reward:g} lies outside reward_range, which is {least:g} to {most:g}."
        )
