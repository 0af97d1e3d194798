"""The output folder. attempts.jsonl is the record, a line for each attempt, and the rest follows from it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from searcharena.common.folders import claimed, replacing
from searcharena.common.keys import settings_without_secrets
from searcharena.core.errors import UsageError
from searcharena.corpus.sources.folders import TASKS_MANIFEST
from searcharena.generate.checks import Json, Rejected, items_of, places_of
from searcharena.generate.matching import words
from searcharena.retrieval.corpus import Corpus
from searcharena.tasks.drafting import FORMAT

ACCEPTED, FAULT, CAPPED = "accepted", "fault", "token_cap"
SPLITS = ("train", "test")


class Ledger:
    def __init__(self, folder: Path, settings: Mapping[str, object], test_share: float) -> None:
        self.folder, self._settings, self._test_share = folder, settings, test_share
        self.attempts = self.tokens = 0
        """`attempts` is the highest number used."""
        self.outcomes: Counter[str] = Counter()
        self.splits: Counter[str] = Counter()
        self.chains: dict[str, list[Json]] = {}
        """Each accepted task with its extensions, by the id of its level 0."""
        self.closed: set[str] = set()
        """The chains whose extension was rejected."""
        self.sides: dict[str, str] = {}
        """The split of each gold document."""
        self.questions: defaultdict[str, list[str]] = defaultdict(list)
        """The accepted questions, by the document of their first fact."""
        self._known: set[tuple[str, ...]] = set()

    def side_for(self, row: Json, base: str | None) -> str:
        """The split that a verified row joins. Raises Rejected if it can join neither."""
        if not self._known.isdisjoint(_marks(row)):
            raise Rejected("repeat")
        chain = [*self.chains.get(base or "", ()), row]
        sides = {self.sides[place["id"]] for place in places_of(chain) if place["id"] in self.sides}
        if len(sides) > 1:
            raise Rejected("both_splits")
        short = self.splits["test"] + 0.5 < self._test_share * (self.splits.total() + 1)
        return sides.pop() if sides else "test" if short else "train"

    def add(self, record: Json) -> None:
        with (self.folder / "attempts.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")
        self._note(record)
        self._save_manifest()

    def _note(self, record: Json) -> None:
        self.attempts = max(self.attempts, record["attempt"])
        self.outcomes[record["outcome"]] += 1
        if record["outcome"] == ACCEPTED:
            row = record["task"]
            self.chains.setdefault(record["extends"] or row["id"], []).append(row)
            self.splits[record["split"]] += 1
            self.sides.update((place["id"], record["split"]) for place in places_of([row]))
            self.questions[items_of([row])[0]["id"]].append(row["question"])
            self._known.update(_marks(row))
        elif record["extends"] and record["outcome"] not in (FAULT, CAPPED):
            self.closed.add(record["extends"])

    @contextmanager
    def open(self, corpus: Corpus, resume: bool) -> Iterator[None]:
        """Begin or resume. The task files are written however the block ends."""
        manifest = self.folder / TASKS_MANIFEST
        with claimed(self.folder, TASKS_MANIFEST, "generated tasks"):
            if manifest.exists():
                self._load(json.loads(manifest.read_bytes()), resume)
            self._save()
            if not self.attempts or not (self.folder / "corpus.jsonl").exists():
                self._write("corpus.jsonl", _documents(corpus))
            try:
                yield
            finally:
                self._save()

    def _load(self, old: Json, resume: bool) -> None:
        if old["format"] > FORMAT:
            raise UsageError(f"The tasks in {self.folder} are of a newer format. Upgrade searcharena.")
        path = self.folder / "attempts.jsonl"
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []  # less one that was cut off
        if lines and not resume:
            raise UsageError(f"{self.folder} already holds tasks. Pass --resume, or choose another --out.")
        old = settings_without_secrets(old)  # an earlier release stored more of the extra body
        if lines and (changed := [name for name, value in self._settings.items() if old.get(name) != value]):
            raise UsageError(f"Can't resume {self.folder} with another {' and '.join(changed)}.")
        try:
            records = [json.loads(line) for line in lines]
        except ValueError:
            raise UsageError(f"{path} has a line that is not valid JSON. Remove that line.") from None
        self._write(path.name, records)
        for record in records:
            self._note(record)
        self.tokens = old["tokens"]

    def _save(self) -> None:
        self._save_manifest()
        for split in SPLITS:
            chains = (c for c in self.chains.values() if self.sides[items_of(c)[0]["id"]] == split)
            heading = {"format": FORMAT, "model_written": True, "model": self._settings["model"]}
            self._write(f"{split}.json", [{**heading, "tasks": [row for c in chains for row in c]}], 2)

    def _save_manifest(self) -> None:
        counts = {"tokens": self.tokens, "outcomes": self.outcomes, "splits": self.splits}
        self._write(TASKS_MANIFEST, [{"format": FORMAT, **self._settings, **counts}], 2)

    def _write(self, name: str, rows: Iterable[Json], indent: int | None = None) -> None:
        with replacing(self.folder / name) as scratch, scratch.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(row, indent=indent, ensure_ascii=False) + "\n" for row in rows)


def _marks(row: Json) -> set[tuple[str, ...]]:
    """Two tasks are the same if they take the same answer from the same document."""
    return {(item["id"], *words(row["truth"])) for item in items_of([row]) if item["contains_truth"]}


def _documents(corpus: Corpus) -> Iterator[Json]:
    for document in corpus.documents():
        yield {"id": document.id, "title": document.title, "url": document.url, "text": document.text}
