"""Scores stored steps again: under other settings or labels, by another grader, or under newer rules.

No corpus is opened but for corrected labels, and no model is called but a judge that the user names.
"""

import logging
import shutil
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from searcharena import envs
from searcharena.common.keys import secret_names
from searcharena.core.env import Env
from searcharena.core.errors import UsageError
from searcharena.core.steps import Stop
from searcharena.core.task import Task, fingerprint
from searcharena.envs.elsewhere import Elsewhere
from searcharena.grading.config import GraderConfig
from searcharena.models.overflow import says_too_long
from searcharena.runs.concurrency import concurrently
from searcharena.runs.corrections import OF_THE_SHEET, correct, names_a_sheet
from searcharena.runs.folder import FORMAT, Run, stored_config
from searcharena.runs.recorded import rules_of
from searcharena.runs.records import Record, record_of, without_quotes
from searcharena.runs.spending import Price
from searcharena.runs.writing import CarryOver, RunWriter, save_skipped, writing

GRADED_AT_ONCE = 16
UNMATCHED_FILE = "unmatched.jsonl"
"""In a run of answers that were made elsewhere, the rows and the evidence that matched nothing."""

log = logging.getLogger(__name__)


def rescore(
    run: Run,
    arguments: Mapping[str, Any],
    out: Path,
    env_class: str | None = None,
    price: Price | None = None,
    resume: bool = False,
) -> Run:
    """`env_class` is `module:Class`, as the user gave it. The one that the folder names is never imported."""
    if out.resolve() == run.folder.resolve():
        raise UsageError("Rescoring writes a new run folder. Choose another --out.")
    for other in ("task_dataset_name", "hf_dataset_name"):  # other names for `tasks`
        arguments = {"tasks" if name == other else name: value for name, value in arguments.items()}
    regrading = not GraderConfig.model_fields.keys().isdisjoint(arguments)
    env = _env_for(run, arguments, env_class, regrading)
    _note_new_rules(run, env)
    env.use_stored_tasks([])  # so that nothing that the run folder names is loaded
    corrected = correct(run, env, arguments) if names_a_sheet(run, arguments) else None
    tasks = {task.id: task for task in (corrected.tasks if corrected else run.tasks())}
    relabelled = corrected.relabelled if corrected else set()
    env.use_stored_tasks(list(tasks.values()))
    if relabelled and not regrading and (grader := _grader_of(run)):
        log.warning(
            "The verdicts of %s were on the old answers, so the matcher alone grades the tasks with other "
            "answers. To have them judged, name the judge or the grader again.",
            grader,
        )

    def again(record: Record) -> Record:
        task = tasks[record["task_id"]]
        return _scored_again(run, record, env, task, regrading, task.id in relabelled)

    own_class = None if isinstance(env, Elsewhere) else envs.own_class(env)
    scorer = {"env_class": own_class, "env_version": env.version, "config": stored_config(env)}
    if corrected:
        digests = {**run.summary["fingerprints"], "tasks": fingerprint(without_quotes(corrected.tasks))}
        scorer |= {"tasks": len(tasks), "fingerprints": digests}
    header = {
        **run.summary,
        **scorer,
        "format": FORMAT,
        "rules": rules_of(env),
        "rescored_from": str(run.folder),
        **({"price": price._asdict()} if price else {}),
    }
    if resume and (out / "summary.json").exists():
        source = Run(out).summary.get("rescored_from")
        if not source or Path(source).resolve() != run.folder.resolve():
            raise UsageError(f"{out} was not rescored from {run.folder}. Choose another --out.")
    with writing(out, header, tasks.values(), (lambda _, record: record) if resume else None) as writer:
        save_skipped(out, corrected.skipped if corrected else run.skipped())
        if (run.folder / UNMATCHED_FILE).is_file() and not (run.folder / UNMATCHED_FILE).is_symlink():
            shutil.copyfile(run.folder / UNMATCHED_FILE, out / UNMATCHED_FILE)
        kept = (record for record in run.records() if not corrected or record["task_id"] in tasks)
        left = (r for r in kept if r["rollout"] not in writer.done.get(r["task_id"], ()))
        for record in concurrently(again, left, GRADED_AT_ONCE if regrading else 1):
            writer.add(record)
    if caveat := (Run(out) if corrected else run).caveat(writer.tally.episodes):
        log.warning("%s", caveat)
    return Run(out)


def carrying_over(env: Env) -> CarryOver:
    """How a resumed run keeps an episode: scored again, if the rules have changed since."""
    is_outdated = cache(lambda run: _note_new_rules(run, env))
    tasks = cache(lambda: {task.id: task for task in env.tasks})  # the run's own, as their fingerprint shows

    def carry_over(run: Run, record: Record) -> Record:
        if not is_outdated(run):
            return record
        return _scored_again(run, record, env, tasks()[record["task_id"]], regrading=False)

    return carry_over


def grade_the_ungraded(folder: Path, env: Env, writer: RunWriter) -> None:
    """Episodes whose grader failed need no replay. Each is written as its verdict comes."""
    if writer.ungraded:
        run, tasks = Run(folder), {task.id: task for task in env.tasks}

        def grade(record: Record) -> Record:
            return _scored_again(run, record, env, tasks[record["task_id"]], regrading=True)

        for record in concurrently(grade, writer.ungraded, GRADED_AT_ONCE):
            writer.add(record)


def _env_for(run: Run, arguments: Mapping[str, Any], env_class: str | None, regrading: bool) -> Env:
    old = run.summary
    if old["env_class"] and not env_class:
        raise UsageError(
            f"This run was played in {old['env_class']!r}. Rescoring runs that class's code, so if you trust "
            "it, name it with --env module:Class."
        )
    has_sheet = names_a_sheet(run, arguments)
    if has_sheet and (old["config"].get("sources") or any(map(_is_of_a_mix, old["fingerprints"]))):
        raise UsageError("--tasks corrects a run of one source, and this run is of a mix of sources.")
    if has_sheet:  # a corpus only says where the run's own documents are
        arguments = {name: value for name, value in arguments.items() if name != "corpus"}
    # Someone else's folder must not choose the code that grades, nor the server that gets a key.
    kept = {k: v for k, v in old["config"].items() if not (regrading and k in GraderConfig.model_fields)}
    if masked := [name for name in secret_names(kept) if name not in arguments]:
        raise UsageError(
            f"A run doesn't store {', '.join(masked)}, which may be secret. Give it again in -a."
        )
    kind = env_class or (Elsewhere if old["env"] == Elsewhere.name else envs.built_in_type(old["env"]))
    env = envs.make(kind, {**kept, **arguments})
    if env.name != old["env"]:
        raise UsageError(f"This run was played in {old['env']}, and {env_class} is {env.name}.")
    config = stored_config(env)
    allowed = env.reward_arguments | (GraderConfig.model_fields.keys() & config.keys())
    allowed |= OF_THE_SHEET & config.keys() if has_sheet else set()
    changed = [name for name in arguments if config.get(name) != old["config"].get(name, arguments[name])]
    if of_the_sheet := [name for name in changed if name in OF_THE_SHEET - allowed]:
        raise UsageError(
            f"{of_the_sheet[0]} changes how the tasks are read. Name their file with --tasks too."
        )
    if fixed := [name for name in changed if name not in allowed]:
        raise UsageError(
            f"{', '.join(fixed)} would change what the agent saw, so it needs a new run. "
            f"Rescoring takes: {', '.join(sorted(allowed))}."
        )
    return env


def _is_of_a_mix(fingerprint_name: str) -> bool:
    """A folder that `select` wrote is a mix too, with no `sources` in the config."""
    return fingerprint_name not in ("tasks", "corpus")


def _grader_of(run: Run) -> str | None:
    config = run.summary["config"]
    return config.get("judge") or config.get("grader") or None


def _note_new_rules(run: Run, env: Env) -> bool:
    played_under = run.summary["env_version"]
    if played_under != env.version:
        log.warning(
            "The run was scored under version %s of %s's rules. It is now scored under version %s.",
            *(played_under, env.name, env.version),
        )
    return bool(played_under != env.version)


def _scored_again(
    run: Run, record: Record, env: Env, task: Task, regrading: bool, relabelled: bool = False
) -> Record:
    episode = run.episode(record, task, env)
    if relabelled:  # a verdict was on the old label
        episode = replace(episode, steps=[step.updated(verdict=None) for step in episode.steps])
    if record["reward"] is None and not episode.done:
        if not (episode.steps and says_too_long(record["fault"])):
            return record
        episode.end(Stop.CONTEXT_LIMIT)  # version 1 of the rules took a full context for a fault
    verdict = episode.ending.verdict if episode.ending else None
    if regrading and not (verdict and env.verdict_stands(verdict)):
        episode = episode.regraded()
    return {**record, **record_of(episode, record["rollout"])}
