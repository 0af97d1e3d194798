"""The arguments that say where tasks and their corpus come from, and loading both by them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field, model_validator

from searcharena.common.references import InMemory, OrData
from searcharena.core.config import with_synonyms
from searcharena.core.errors import UsageError
from searcharena.core.task import Task, with_difficulty
from searcharena.corpus.manifest import is_index
from searcharena.corpus.sources import source_of
from searcharena.documents.tables import Fields
from searcharena.retrieval.corpus import Corpus
from searcharena.tasks.bundles import bundled
from searcharena.tasks.config import ColumnConfig
from searcharena.tasks.corpora import CorpusConfig, open_corpus
from searcharena.tasks.reading import TaskReader
from searcharena.tasks.selection import SelectionConfig, part_of, selected, split_to_read
from searcharena.tasks.task_file import TaskFile
from searcharena.worlds.builtin import is_builtin, open_world

_WIKIPEDIA = (
    "Papers search Wikipedia of 2018 in passages of 100 words: wiki-18.jsonl.gz from the hub's "
    "PeterJinGo/wiki-18-corpus, or DPR's psgs_w100.tsv."
)
_USUAL_CORPUS = {
    "verl": _WIKIPEDIA,
    "FlashRAG": _WIKIPEDIA,
    "FRAMES": "FRAMES needs the Wikipedia pages under wiki_links, with their titles or addresses.",
    "SimpleQA": "SimpleQA has no corpus of its own. To search the web, run it in bfcl-v4-web-search.",
    "FinanceBench": "FinanceBench needs its folder of filings: --corpus pdfs.",
}

log = logging.getLogger(__name__)


class SourceConfig(CorpusConfig, ColumnConfig, SelectionConfig):
    tasks: Annotated[str | None, OrData] = Field(
        None,
        description="A file, a folder, a hub id or `builtin:NAME`. In Python, also a list of rows or of "
        "`Task` objects.",
    )
    corpus: Annotated[str | None, OrData] = Field(
        None,
        description="The documents, where the tasks bring none: a file, a folder, an index or a hub id. "
        "In Python, also a `Corpus` or a list of rows.",
    )
    task_dataset_name: str | None = Field(None, exclude=True, description="Another name for `tasks`.")
    corpus_dataset_name: str | None = Field(None, exclude=True, description="Another name for `corpus`.")
    task_dataset_split: str = Field(
        "train", description="The split of a hub data set, a BEIR folder, a folder of splits or a world."
    )
    task_dataset_config: str | None = Field(None, description="The configuration of tasks on the hub.")
    difficulty: str | list[str] | None = Field(
        None,
        description="Keep only tasks of this difficulty, or of several, as in `easy,medium`. A world gives "
        "its `expert` and `wide` tasks only when they are asked for.",
    )
    max_examples: int = Field(
        -1,
        ge=-1,
        description="Take the first so many tasks, or -1 for all. `-n` sets it. It never shrinks the corpus.",
    )
    disguise: int | None = Field(
        None,
        description="A seed. Replaces proper names and shifts years, in the corpus and the tasks alike, "
        "so that a model can't answer from memory.",
    )
    reseed: bool = Field(
        False,
        description="In training, give a world or a disguise a new seed in each pass over the tasks.",
    )

    @model_validator(mode="before")
    @classmethod
    def _synonyms(cls, values: Any) -> Any:
        return with_synonyms(values, {"task_dataset_name": "tasks", "corpus_dataset_name": "corpus"})


class Loaded(NamedTuple):
    tasks: Sequence[Task]
    corpus: Corpus | None
    """None where the user's own retriever takes its place."""
    skipped: Sequence[Mapping[str, str]] = ()
    """Each row that gave no task, with where it is and why."""


class NoCorpus(UsageError):
    """The tasks bring no documents, and none were named."""


def load_sources(source: str, config: SourceConfig, keep_unlabelled: bool = False, bundle: int = 1) -> Loaded:
    """`keep_unlabelled` keeps the rows of a labelled set that name no gold documents."""
    load = _as_given if config.disguise is None else _disguised
    loaded = load(source, config, keep_unlabelled)
    tasks = with_difficulty(loaded.tasks, config.difficulty) if config.difficulty else loaded.tasks
    tasks = selected(tasks, config)
    if bundle > 1:
        tasks = bundled(tasks, bundle, config.seed)
    return loaded._replace(tasks=first_of(tasks, config.max_examples))


def first_of(tasks: list[Task], limit: int) -> list[Task]:
    if limit == 0:
        raise UsageError("max_examples is 0, which leaves no task. Use -1 for all.")
    if not 0 < limit < len(tasks):
        return tasks
    log.info("Taking the first %d of %d tasks (max_examples, or -n).", limit, len(tasks))
    return tasks[:limit]


def _as_given(source: str, config: SourceConfig, keep_unlabelled: bool) -> Loaded:
    split = config.task_dataset_split
    whole = config.model_copy(update={"task_dataset_split": split_to_read(config, split)})
    loaded = Loaded(*_world(source, whole)) if is_builtin(source) else _rows(source, whole, keep_unlabelled)
    return loaded._replace(tasks=part_of(loaded.tasks, config, split))


def _disguised(source: str, config: SourceConfig, keep_unlabelled: bool) -> Loaded:
    from searcharena.tasks.disguise import disguise

    if config.has_own_retriever:
        raise UsageError(
            "disguise rewrites the corpus, and your own retriever would still search the original."
        )
    # Only the disguised corpus is searched, so the original needs no vectors.
    defaults = {name: SourceConfig.model_fields[name].default for name in config.retrieval()}
    tasks, corpus, skipped = _as_given(source, config.model_copy(update=defaults), keep_unlabelled)
    assert corpus is not None and config.disguise is not None
    tasks, documents = disguise(tasks, corpus, config.disguise)
    return Loaded(tasks, open_corpus(documents, config), skipped)


def _world(source: str, config: SourceConfig) -> tuple[Sequence[Task], Corpus]:
    if config.corpus not in (None, source):
        raise UsageError(f"{source} brings its own corpus. Leave out corpus, or give tasks that go with it.")
    world = open_world(source, config.task_dataset_split)
    offered = world.tasks_for(config.difficulty)
    corpus = open_corpus(world.documents, config)
    if config.max_corpus_docs < 0:
        return offered, corpus
    tasks = []
    for task in offered:
        facts = [
            replace(f, places=tuple(p for p in f.places if corpus.document(p.doc_id))) for f in task.facts
        ]
        if all(fact.places for fact in facts):
            tasks.append(replace(task, facts=tuple(facts)))
    if not tasks:
        raise UsageError(f"max_corpus_docs={config.max_corpus_docs} leaves no task of {source} its gold.")
    log.warning("Skipped %d tasks whose gold lies past max_corpus_docs.", len(offered) - len(tasks))
    return tasks, corpus


def _rows(source: str, config: SourceConfig, keep_unlabelled: bool) -> Loaded:
    found = TaskReader(config, config.task_dataset_split, config.task_dataset_config, config.encoding).read(
        source
    )
    if not (found.drafts or found.ready):
        raise found.none_left()
    corpus = _corpus_of(found, config)
    return Loaded(found.resolve(corpus, _folder_of(config), keep_unlabelled), corpus, found.skipped)


def _folder_of(config: SourceConfig) -> Path | None:
    if not config.corpus or isinstance(config.corpus, InMemory):
        return None
    folder = Path(config.corpus).expanduser()
    return folder if folder.is_dir() else None


def _corpus_of(found: TaskFile, config: SourceConfig) -> Corpus | None:
    if config.corpus:
        return _corpus_without(Path(found.source).expanduser(), config.corpus, config)
    if found.has_hub_corpus:
        named = {"corpus_dataset_split": "corpus", "corpus_dataset_config": "corpus"}
        return open_corpus(found.source, config.model_copy(update=named))
    prefers_companion = found.pool.has_only_quotes or Path(found.source).expanduser().is_dir()
    if found.pool.documents and not (found.companion and prefers_companion):
        return open_corpus(list(found.pool.documents.values()), config)
    if found.companion:
        log.info("Using the corpus in %s.", found.companion)
        return open_corpus(str(found.companion), config)
    if config.has_own_retriever:
        log.info("There is no corpus, so evidence is judged by document id, and only search is offered.")
        return None
    usual = "".join(f" {_USUAL_CORPUS[layout]}" for layout in sorted(found.layouts & _USUAL_CORPUS.keys()))
    raise NoCorpus(
        f"The tasks in {found.source} bring no documents. Name their corpus with --corpus, or a search "
        f"""service with -a '{{"retriever": "http://127.0.0.1:8000/retrieve"}}'.{usual}"""
    )


def _corpus_without(tasks: Path, name: str, config: SourceConfig) -> Corpus:
    """People keep their question sheet among their documents, where a search would find its answers."""
    if not tasks.is_file():
        return open_corpus(name, config)
    folder = _folder_of(config)
    if folder and not is_index(folder) and tasks.resolve().is_relative_to(folder.resolve()):
        fields = Fields(config.corpus_id_field, config.corpus_text_field)
        return open_corpus(source_of(name, fields, tasks=tasks.resolve(), encoding=config.encoding), config)
    corpus = open_corpus(name, config)
    if corpus.document(tasks.name):
        log.warning(
            "The corpus has a file called %s. If that is the tasks, a search finds their answers.", tasks.name
        )
    return corpus
