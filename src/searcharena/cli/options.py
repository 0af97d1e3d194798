"""Flags that several commands share."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from searcharena.common.argument_files import read_argument_file
from searcharena.core.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from searcharena.core.env import Env
    from searcharena.core.task import Task

EVALUATION = ("eval_sources", "eval_tasks", "eval_split")

log = logging.getLogger(__name__)

EnvName = Annotated[
    str,
    Argument(
        metavar="[ENV]",
        help="context-1, search-rl, search-r1, graphwalks, bfcl-v4-web-search, or module:Class.",
    ),
]
CorpusSource = Annotated[
    str, Argument(metavar="CORPUS", help="A file, a folder, a built index, a hub id or builtin:NAME.")
]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder that `eval` wrote.")]
SeveralTasks = Annotated[
    list[str] | None,
    Option(metavar="SRC", help="A file, a folder, a hub id or builtin:NAME. Repeat it for a mix."),
]
Corpus = Annotated[str | None, Option(metavar="SRC", help="The documents, where the tasks bring none.")]
Args = Annotated[
    str | None, Option("--args", "-a", metavar="JSON", help="Arguments, as a JSON object or @FILE.")
]
NumTasks = Annotated[int | None, Option("--num-tasks", "-n", min=-1, help="How many tasks; -1 for all.")]
Rollouts = Annotated[int, Option("--rollouts", "-r", min=1, help="Attempts at each task.")]
Concurrency = Annotated[int | None, Option("--concurrency", "-c", min=1, max=4096, help="Episodes at once.")]
Price = Annotated[
    str | None, Option(metavar="IN,OUT", help="Dollars for a million tokens, to report the cost.")
]
AllMetrics = Annotated[bool, Option("--all-metrics", help="Show every metric. summary.json has them anyway.")]
Force = Annotated[bool, Option("--force", help="Replace --out even if this command didn't write it.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def arguments(text: str | None, **flags: Any) -> dict[str, Any]:
    """The JSON of -a, overridden by the flags that were given."""
    if text and text.startswith("@"):
        parsed = read_argument_file(text[1:])
    else:
        parsed = json_object(text or "{}", "-a", '{"max_turns": 12}')
    if flags.get("tasks") or flags.get("sources"):  # either takes the place of both
        parsed = {name: value for name, value in parsed.items() if name not in ("tasks", "sources")}
    return {**parsed, **{name: value for name, value in flags.items() if value is not None}}


def source_arguments(tasks: list[str] | None) -> dict[str, Any]:
    """A repeated --tasks makes a mix."""
    if not tasks:
        return {}
    return {"sources": tasks} if len(tasks) > 1 else {"tasks": tasks[0]}


def json_object(text: str, flag: str, sample: str) -> dict[str, Any]:
    example = f"as in {flag} '{sample}'"
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{flag} is not valid JSON ({error}). Quote it {example}.") from None
    if not isinstance(parsed, dict):
        raise UsageError(f"{flag} must be a JSON object, {example}.")
    return parsed


def make_env(name: str, args: str | None, limit: int | None, tasks: list[str] | None, **flags: Any) -> "Env":
    """The environment that the flags describe. It has loaded nothing yet."""
    from searcharena import envs

    kind = envs.env_type(name)
    limits = {kind.limit_argument: limit} if kind.limit_argument else {}
    if tasks and len(tasks) > 1 and "sources" not in kind.config_type.model_fields:
        raise UsageError(f"{kind.name} takes one source. Give --tasks once.")
    given = arguments(args, **flags, **source_arguments(tasks), **limits)
    if for_trainers := [
        name for name in EVALUATION if name in given and name not in kind.config_type.model_fields
    ]:
        log.info("%s is for trainers, and is left out here.", for_trainers[0])
        given = {name: value for name, value in given.items() if name not in for_trainers}
    return envs.make(kind, {**given, **kind.command_line_defaults(given)})


def load_tasks(env: "Env", limit: int | None) -> "Sequence[Task]":
    """The tasks to play. An environment with no argument for their number has -n applied here."""
    env.prepare()
    tasks = env.tasks if env.limit_argument or limit in (None, -1) else env.tasks[:limit]
    if not tasks:
        raise UsageError(f"{env.name} has no task to play.")
    return tasks
