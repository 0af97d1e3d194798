"""A run's tasks with the labels of a corrected sheet. What was asked stays as it was asked."""

import json
import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from typing import Any

from searcharena.core.context import OWN_PROMPT
from searcharena.core.env import Env
from searcharena.core.errors import UsageError
from searcharena.core.task import Place, Task
from searcharena.corpus.stored import index_with_fingerprint
from searcharena.envs.shared.handed_in import source_folder
from searcharena.envs.shared.quotes import quote
from searcharena.retrieval.config import RetrieverConfig
from searcharena.retrieval.corpus import Corpus
from searcharena.runs.folder import Run
from searcharena.runs.matching import TaskIndex
from searcharena.runs.records import without_quotes
from searcharena.tasks.bundles import is_bundle
from searcharena.tasks.config import ColumnConfig, QuestionConfig
from searcharena.tasks.corpora import CorpusConfig, open_corpus
from searcharena.tasks.formats.verl import ROW_PROMPT
from searcharena.tasks.reading import TaskReader, read_questions
from searcharena.tasks.selection import split_to_read
from searcharena.tasks.sources import SourceConfig
from searcharena.tasks.task_file import TaskFile
from searcharena.worlds.builtin import is_builtin

OF_THE_SHEET = frozenset({"tasks", "encoding", *ColumnConfig.model_fields})
"""The arguments that may change along with the tasks."""

_NAMED = 20

_REWORDED = 0.4

log = logging.getLogger(__name__)


@dataclass
class Corrected:
    tasks: list[Task] = field(default_factory=list)
    """As a run folder keeps them, under their old ids. Those that the sheet no longer has are left out."""
    relabelled: set[str] = field(default_factory=set)
    """The ids of the tasks whose answers, or whose way of grading them, changed."""
    skipped: Sequence[Mapping[str, str]] = ()


def names_a_sheet(run: Run, arguments: Mapping[str, Any]) -> bool:
    """A file may have been corrected under its old name. A world is the same as long as its name is."""
    source = arguments.get("tasks")
    return bool(source) and not (is_builtin(str(source)) and source == run.summary["config"].get("tasks"))


def correct(run: Run, env: Env, arguments: Mapping[str, Any]) -> Corrected:
    """`env` has loaded nothing, and its config has the user's `arguments` over the run's."""
    old, source = without_quotes(run.tasks()), str(arguments["tasks"])
    _refuse_what_no_sheet_describes(run, env, old, source)
    sheet, new, corpus = _read(run, env, source, arguments)
    pairs = _paired(old, new)
    if not pairs:
        raise UsageError(f"No task of {source} has the question or the id of one that the run asked.")

    done, moved = Corrected(skipped=sheet.skipped), []
    for task in (task for task in old if task.id in pairs):
        now = _as_asked(task, pairs[task.id])
        if (now.answers, now.labels) != (task.answers, task.labels):
            done.relabelled.add(task.id)
        if _places(now) != _places(task):
            moved.append(task.id)
        quotes = [quote(fact.places[0], corpus) for fact in now.facts] or env.quotes(now)
        done.tasks.append(replace(now, labels={**now.labels, "quotes": quotes}))

    def report(ids: Collection[str], what: str) -> None:
        if ids:
            named = [f"{task.id} ({task.headline[-60:]})" for task in old if task.id in ids]
            more = f"; and {len(named) - _NAMED} more" if len(named) > _NAMED else ""
            log.warning("%s (%d): %s%s.", what, len(named), "; ".join(named[:_NAMED]), more)

    reworded = {task.id for task in old if task.id in pairs and pairs[task.id].question != task.question}
    report(done.relabelled, "Tasks with other answers")
    report(moved, "Tasks with other evidence")
    report(reworded, "Tasks whose question is reworded, which the run keeps as it was asked")
    report({task.id for task in old} - pairs.keys(), "Tasks that are gone, and left out with their episodes")
    if unasked := len(new) - len(pairs):
        log.info("%d tasks of %s were not asked in the run.", unasked, source)
    if not (done.relabelled or moved):
        log.info("No task's labels have changed.")
    return done


def _refuse_what_no_sheet_describes(run: Run, env: Env, tasks: Sequence[Task], source: str) -> None:
    config = run.summary["config"]
    if not isinstance(env.config, QuestionConfig) or is_builtin(source):
        raise UsageError("--tasks takes a corrected file, for a run whose questions are read from rows.")
    if config.get("disguise") is not None:
        raise UsageError("--tasks can't correct a disguised run, whose names and years are not the sheet's.")
    if any(map(is_bundle, tasks)):
        raise UsageError("--tasks can't correct a run of bundles, each of which asks several questions.")


def _read(
    run: Run, env: Env, source: str, arguments: Mapping[str, Any]
) -> tuple[TaskFile, list[Task], Corpus | None]:
    config, has_corpus = env.config, "corpus" in run.summary["fingerprints"]
    if not isinstance(config, SourceConfig):  # on the web, labels have no places
        split = getattr(config, env.split_argument or "", "train")
        sheet = read_questions(source, config, split, getattr(config, "encoding", None))
        return sheet, sheet.questions(), None
    # A file of qrels is one that the run folder names, so it is read only if the user names it too.
    if config.qrels and "qrels" not in arguments:
        raise UsageError(f"The run's labels came from the qrels in {config.qrels}. Give qrels again in -a.")
    split = split_to_read(config, config.task_dataset_split)
    sheet = TaskReader(config, split, config.task_dataset_config, config.encoding).read(source)
    if not (has_corpus or config.has_own_retriever):  # answers that were scored with no documents
        return sheet, sheet.questions(), None
    has_evidence = any(draft.has_evidence for draft in sheet.drafts)
    corpus = _own_corpus(run, config, arguments) if has_corpus and has_evidence else None
    keep_unlabelled = run.summary["config"].get("reward", "outcome") == "outcome"
    return sheet, sheet.resolve(corpus, source_folder(corpus) if corpus else None, keep_unlabelled), corpus


def _own_corpus(run: Run, config: SourceConfig, arguments: Mapping[str, Any]) -> Corpus:
    """Spans count characters, so no other text will do. The run's retriever is never opened."""
    wanted = run.summary["fingerprints"]["corpus"]
    if folder := index_with_fingerprint(wanted):
        return Corpus(folder)
    if not arguments.get("corpus"):
        raise UsageError(
            "Evidence is located in the run's own corpus, whose index is no longer in the cache. "
            "Name the same documents with --corpus."
        )
    reading = CorpusConfig.model_fields.keys() - RetrieverConfig.model_fields.keys()
    corpus = open_corpus(arguments["corpus"], CorpusConfig.parse(config.model_dump(include=reading)))
    if corpus.fingerprint != wanted:
        raise UsageError(f"The text of {arguments['corpus']} is not what the run had, so it needs a new run.")
    return corpus


def _paired(old: Sequence[Task], new: Sequence[Task]) -> dict[str, Task]:
    """The new task for each old id. One that has been taken for its question is not taken for its id."""
    index = TaskIndex(new)
    pairs = {task.id: found for task in old if (found := index.with_question(task.question, task.id))}
    taken = {task.id for task in pairs.values()}
    for task in old:
        if task.id not in pairs and task.id not in taken and (found := index.with_id(task.id)):
            words = task.question.casefold().split(), found.question.casefold().split()
            if SequenceMatcher(None, *words).ratio() >= _REWORDED:  # or else its row holds another question
                pairs[task.id] = found
    return pairs


def _places(task: Task) -> list[tuple[Place, ...]]:
    return [*(fact.places for fact in task.facts), task.neutral]


def _as_asked(old: Task, new: Task) -> Task:
    """Its labels are as they read back from JSON, so that they compare with the stored ones."""
    prompts = (OWN_PROMPT, ROW_PROMPT)
    labels = {
        name: value for name, value in json.loads(json.dumps(new.labels)).items() if name not in prompts
    }
    labels |= {name: old.labels[name] for name in prompts if name in old.labels}
    return replace(new, id=old.id, question=old.question, labels=labels)
