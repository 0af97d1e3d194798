"""Flags that several commands share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from searcharena.errors import UsageError

if TYPE_CHECKING:
    from searcharena.episode import Env

DEFAULT_TASKS = "builtin:email"

EnvName = Annotated[
    str, Argument(metavar="[ENV]", help="context-1, search-rl, graphwalks or bfcl-v4-web-search.")
]
CorpusSource = Annotated[
    str, Argument(metavar="CORPUS", help="A file, a folder, a built index, a hub id or builtin:NAME.")
]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder that `eval` wrote.")]
Tasks = Annotated[str | None, Option(metavar="SRC", help="A file, a folder, a hub id or builtin:NAME.")]
Corpus = Annotated[str | None, Option(metavar="SRC", help="The documents, where the tasks bring none.")]
Args = Annotated[str | None, Option("--args", "-a", metavar="JSON", help="Arguments, as a JSON object.")]
NumTasks = Annotated[int | None, Option("--num-tasks", "-n", min=-1, help="How many tasks; -1 for all.")]
Model = Annotated[str | None, Option("--model", "-m", help="A model on an OpenAI-compatible server.")]
BaseUrl = Annotated[str | None, Option("--base-url", "-b", metavar="URL", help="The server's address.")]
KeyVar = Annotated[
    str | None, Option("--key-var", "-k", metavar="KEY_VAR", help="The variable that holds the key.")
]
Rollouts = Annotated[int, Option("--rollouts", "-r", min=1, help="Attempts at each task.")]
Concurrency = Annotated[int | None, Option("--concurrency", "-c", min=1, max=4096, help="Episodes at once.")]
MaxTokens = Annotated[int | None, Option("--max-tokens", "-t", min=1, help="The limit on each reply.")]
Temperature = Annotated[float | None, Option("--temperature", "-T", min=0)]
Timeout = Annotated[float, Option(min=0.01, help="Seconds to wait for one reply.")]
Retries = Annotated[int, Option(min=0, help="Further tries after a failed request.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def arguments(text: str | None, **flags: Any) -> dict[str, Any]:
    """The JSON of -a, overridden by the flags that were given."""
    example = """as in -a '{"max_turns": 12}'"""
    try:
        parsed = json.loads(text or "{}")
    except ValueError as error:
        raise UsageError(f"-a is not valid JSON ({error}). Quote it {example}.") from None
    if not isinstance(parsed, dict):
        raise UsageError(f"-a must be a JSON object, {example}.")
    return {**parsed, **{name: value for name, value in flags.items() if value is not None}}


def load_env(name: str, args: str | None, tasks: str | None, corpus: str | None, limit: int | None) -> "Env":
    """The environment that the flags describe. With no source named, `context-1` runs on a built-in one."""
    from searcharena import envs
    from searcharena.cli.output import note
    from searcharena.tasks.bootstrap import BootstrapConfig

    kind = envs.env_type(name)
    given = arguments(args, tasks=tasks, corpus=corpus, **{kind.limit_argument: limit})
    sources = {"tasks", "task_dataset_name", *BootstrapConfig.model_fields}
    if kind.name == "context-1" and not (sources - {"collection_name"}).intersection(given):
        if given.get("corpus") or given.get("corpus_dataset_name"):
            raise UsageError(
                "A corpus needs its tasks. Pass --tasks, or write some with searcharena generate."
            )
        given["tasks"] = DEFAULT_TASKS
        note(f"No tasks were named, so this runs on {DEFAULT_TASKS}. Pass --tasks for others.")
    return envs.load(name, **given)
