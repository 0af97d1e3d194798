"""Scores a file of answers that were made elsewhere, and writes an ordinary run folder."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple

from searcharena.common.folders import replacing
from searcharena.core.errors import UsageError
from searcharena.core.steps import Stop
from searcharena.core.task import Task, with_difficulty
from searcharena.envs.elsewhere import Elsewhere, ElsewhereConfig
from searcharena.envs.shared.handed_in import UNMATCHED
from searcharena.runs.answer_files import AnswerFile, AnswerRow, read_answers
from searcharena.runs.concurrency import concurrently
from searcharena.runs.folder import Run, describe
from searcharena.runs.matching import TaskIndex
from searcharena.runs.records import Record, record_of, with_quotes
from searcharena.runs.rescore import GRADED_AT_ONCE, UNMATCHED_FILE, carrying_over, grade_the_ungraded
from searcharena.runs.writing import save_skipped, writing
from searcharena.tasks.mixes import Mix, Source, load_mix
from searcharena.tasks.reading import read_questions
from searcharena.tasks.selection import part_of, selected, split_to_read
from searcharena.tasks.sources import NoCorpus, first_of

NO_TASK, NO_ROW = "the row matches no task", "the task has no row, and counts as unanswered"

_NAMED = 3

log = logging.getLogger(__name__)

Note = dict[str, str]
"""Something that matched nothing: `where` it is, the `reason`, and the `detail`."""


class _Attempt(NamedTuple):
    task: Task
    rollout: int
    row: AnswerRow | None


def score(
    path: Path,
    arguments: Mapping[str, Any],
    out: Path,
    named_columns: Mapping[str, str],
    resume: bool = False,
    watch: Callable[[int, int], None] = lambda done, total: None,
) -> Run:
    """`arguments` are those of the tasks, the corpus and the grader."""
    config = ElsewhereConfig.parse(arguments)
    if not (config.tasks or config.sources):
        raise UsageError("score needs the questions with their right answers. Pass --tasks.")
    answers = read_answers(path, named_columns, config.question_column, config.encoding)
    env = _env_for(arguments, answers)
    rows, notes = _rows_by_task(env.tasks, answers, path)
    attempts = list(_attempts(env.tasks, rows))

    digest = hashlib.sha256(ascii([attempt.row and attempt.row.output for attempt in attempts]).encode())
    origin = {"file": str(path), "fingerprint": digest.hexdigest()[:24]}
    if (out / "summary.json").exists() and resume:
        earlier = Run(out).summary.get("made_elsewhere", {})
        if earlier.get("fingerprint") != origin["fingerprint"]:
            raise UsageError(f"{out} was not scored from these answers. Choose another --out.")
    rollouts = min(map(len, rows.values()))
    header = describe(env, {"name": path.name}, rollouts, None)
    header |= {"env_class": None, "made_elsewhere": origin}

    with writing(out, header, with_quotes(env, env.tasks), carrying_over(env) if resume else None) as writer:
        save_skipped(out, env.skipped)
        grade_the_ungraded(out, env, writer)
        left = [each for each in attempts if each.rollout not in writer.done.get(each.task.id, ())]
        threads = GRADED_AT_ONCE if config.judge else 1
        for record in concurrently(lambda attempt: _scored(env, attempt), left, threads):
            writer.add(record)
            watch(writer.tally.episodes, len(attempts))
    run = Run(out)
    _list_the_unmatched(out, [*notes, *_evidence_notes(run, rows)])
    return run


def _env_for(arguments: Mapping[str, Any], answers: AnswerFile) -> Elsewhere:
    """Unless a reward is named, it pays for all that both the rows and the tasks have."""
    outputs = [row.output for row in answers.rows]
    fullest = "outcome" if not answers.has_evidence else "strict" if answers.has_answers else "evidence"
    found = {
        "has_answers": answers.has_answers,
        "has_evidence": answers.has_evidence,
        "has_both": any(output.sources and output.has_contexts for output in outputs),
    }
    config = ElsewhereConfig.parse({"reward": fullest, **arguments, **found})
    mix = _load(config)
    if "reward" not in arguments and config.has_answers and not any(task.facts for task in mix.tasks):
        config = config.model_copy(update={"reward": "outcome"})
    env = Elsewhere(config)
    env.scoring.check_labels(mix.tasks)
    env.mix = mix
    _ = env.grading  # a judge with no key is refused before the folder is made
    return env


def _load(config: ElsewhereConfig) -> Mix:
    try:
        return load_mix(config.tasks, config, keep_unlabelled=config.reward == "outcome", bundle=1)
    except NoCorpus:
        if config.has_evidence or not config.tasks:
            raise UsageError("Sources and contexts are located in the documents. Pass --corpus.") from None
    split = config.task_dataset_split
    found = read_questions(config.tasks, config, split_to_read(config, split), config.encoding)
    tasks = part_of(found.questions(), config, split)
    tasks = with_difficulty(tasks, config.difficulty) if config.difficulty else tasks
    tasks = first_of(selected(tasks, config), config.max_examples)
    return Mix({"": Source("", config, tasks, None, skipped=found.skipped)}, tasks)


def _rows_by_task(
    tasks: Sequence[Task], answers: AnswerFile, path: Path
) -> tuple[dict[str, list[AnswerRow]], list[Note]]:
    index, notes = TaskIndex(tasks), list(answers.unreadable)
    rows: dict[str, list[AnswerRow]] = {}
    reworded = []
    for row in answers.rows:
        task = index.with_question(row.question, row.task_id)
        if not task and (task := index.with_id(row.task_id)) and row.question:
            reworded.append(row.where)
        if task:
            rows.setdefault(task.id, []).append(row)
        else:
            notes.append({"where": row.where, "reason": NO_TASK, "detail": row.question[:200] or row.task_id})
    if not rows:
        raise UsageError(
            f"No row of {path} matches a task, by its question or its id. {_in_words(notes[0])}. The first "
            f"task has the id {tasks[0].id!r}, and asks {tasks[0].headline!r}."
        )
    if reworded:
        log.warning("Rows that have a task's id, but another question, count for it: %s.", _some(reworded))
    missing = (task for task in tasks if task.id not in rows)
    return rows, notes + [{"where": task.id, "reason": NO_ROW, "detail": task.headline} for task in missing]


def _attempts(tasks: Sequence[Task], rows: Mapping[str, list[AnswerRow]]) -> Iterator[_Attempt]:
    """A task with no row weighs as much as most others do."""
    unanswered: list[AnswerRow | None] = [None] * mode(map(len, rows.values()))
    for task in tasks:
        for rollout, row in enumerate(rows.get(task.id) or unanswered):
            yield _Attempt(task, rollout, row)


def _scored(env: Elsewhere, attempt: _Attempt) -> Record:
    episode = env.start(attempt.task)
    if attempt.row:
        env.hand_in(episode, attempt.row.output)
    else:
        episode.end(Stop.ABANDONED)
    return record_of(episode, attempt.rollout)


def _evidence_notes(run: Run, rows: Mapping[str, list[AnswerRow]]) -> Iterator[Note]:
    for record in run.records():
        for note in record["steps"][0].get("data", {}).get(UNMATCHED, ()):
            yield {"where": rows[record["task_id"]][record["rollout"]].where, **note}


def _list_the_unmatched(folder: Path, notes: Sequence[Note]) -> None:
    path = folder / UNMATCHED_FILE
    if not notes:
        path.unlink(missing_ok=True)
        return
    with replacing(path) as scratch:
        scratch.write_text("".join(json.dumps(note) + "\n" for note in notes), encoding="utf-8")
    for reason, count in Counter(note["reason"] for note in notes).items():
        cases = [_in_words(note) for note in notes if note["reason"] == reason]
        log.warning("%s (%d): %s.", reason.capitalize(), count, _some(cases))
    log.info("All that matched nothing is listed in %s.", path)


def _in_words(note: Note) -> str:
    return f"{note['where']}: {note['detail']!r}"


def _some(cases: Sequence[str]) -> str:
    more = f"; and {len(cases) - _NAMED} more" if len(cases) > _NAMED else ""
    return "; ".join(cases[:_NAMED]) + more
