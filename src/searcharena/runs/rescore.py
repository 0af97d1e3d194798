"""Scores stored steps under other reward settings. No model is called and no corpus is opened."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from searcharena import envs
from searcharena.errors import UsageError
from searcharena.runs.folder import FORMAT, Run, writing
from searcharena.runs.recorded import rules_of
from searcharena.runs.records import episode_of, record_of

log = logging.getLogger(__name__)


def rescore(run: Run, arguments: Mapping[str, Any], out: Path, env_class: str | None = None) -> Run:
    """`env_class` is `module:Class`, as the user gave it. The one that the folder names is never imported."""
    if out.resolve() == run.folder.resolve():
        raise UsageError("Rescoring writes a new run folder. Choose another --out.")
    old = run.summary
    if old["env_class"] and not env_class:
        raise UsageError(
            f"This run was played in {old['env_class']!r}. Rescoring runs that class's code, so if you trust "
            "it, name it with --env module:Class."
        )
    env = envs.make(env_class or envs.built_in_type(old["env"]), {**old["config"], **arguments})
    if env.name != old["env"]:
        raise UsageError(f"This run was played in {old['env']}, and {env_class} is {env.name}.")
    config = env.config.model_dump(mode="json")
    changed = [name for name in arguments if config.get(name) != old["config"].get(name, arguments[name])]
    if fixed := [name for name in changed if name not in env.reward_arguments]:
        raise UsageError(
            f"{', '.join(fixed)} would change what the agent saw, so it needs a new run. "
            f"Rescoring takes: {', '.join(sorted(env.reward_arguments))}."
        )
    if old["env_version"] != env.version:
        log.warning("The run was played under version %s of %s's rules.", old["env_version"], env.name)

    tasks = {task.id: task for task in run.tasks()}
    scorer = {"format": FORMAT, "env_class": envs.own_class(env), "config": config, "rules": rules_of(env)}
    header = {**old, **scorer, "rescored_from": str(run.folder)}
    with writing(out, header, run.tasks(), resume=False) as writer:
        for record in run.records():
            if record["reward"] is not None:
                record = record_of(episode_of(record, env, tasks[record["task_id"]]), record["rollout"])
            writer.add(record)
    if caveat := run.caveat(writer.tally.episodes):
        log.warning("%s", caveat)
    return Run(out)
