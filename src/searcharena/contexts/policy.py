"""A context policy is its tools, and the edits that follow a turn.

It only decides which edits to log. `core/context.py` makes the prompts from those.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from searcharena.contexts.handles import Handles
from searcharena.core import context
from searcharena.core.episode import Episode
from searcharena.core.steps import Edit, Passage, Step, held
from searcharena.core.tools import Tool
from searcharena.grading.citations import resolve

SEARCH = "search_corpus"
CURATED = "curated"
"""The key in a step's `data` of the chunks that `f_beta` judges from then on, in place of those cited."""

_NOTES_OF_A_RESULT = "word " * 50
"""As long as the notes and the footer that may end a result."""
_AFTER_OVERFLOW = 0.75
"""Dropping only just enough would mean another edit at the next turn."""
_TOO_LONG = "[A reply of yours was too long for your context, and was dropped.]"


@dataclass
class Context:
    """As it stands, this drops the oldest turns when the context is full. A subclass does something better.

    One policy serves all episodes at once, so it keeps no state: what has happened is in `episode.steps`.
    """

    budget: int
    """The most that may follow the question in a prompt, in the units of `count`."""
    count: Callable[[str], int] = len
    unit: str = "characters"
    keep_turns: int = 3
    short_ids: bool = False

    instructions: ClassVar[str] = "Your context holds {budget}. When it is full, the oldest turns leave it."
    """For the system prompt. `{budget}` stands for the budget with its unit."""
    when_full: ClassVar[str] = "Write less and make fewer calls in a turn, or call submit_answer."
    """What the model is told to do when no chunk fits."""
    rewrites_prompt: ClassVar[bool] = True

    # What a policy decides.

    def tools(self) -> Sequence[Tool]:
        return []

    def edit(self, episode: Episode) -> Edit | None:
        """The change that follows a turn. If the prompt is still too long after it, the oldest turns go."""
        return None

    def room(self, episode: Episode) -> int:
        """How much the next result may take. Earlier turns take none of that, since they can be dropped."""
        return self.budget - self._size_of_note(episode.steps) - self.size_of_turn_in_play(episode)

    def citable(self, episode: Episode) -> Mapping[str, Passage]:
        return episode.shown()

    def left_out(self, episode: Episode, query: str, within: str | None = None) -> Collection[str]:
        """The chunks that a search doesn't give again. Another query can find one that has left."""
        context = held(episode.steps)
        return {
            name
            for step in episode.steps
            if step.tool == SEARCH
            for name in step.chunk_ids
            if name in context or (step.arguments["query"], step.arguments.get("within")) == (query, within)
        }

    def footer(self, episode: Episode, step: Step) -> str:
        """A line that ends each result. `step` is not in the log yet."""
        return ""

    # What it can ask.

    def used(self, episode: Episode, edit: Edit | None = None) -> int:
        """The size of all that follows the question in the next prompt, with `edit` if one is given."""
        steps = _edited(episode.steps, edit)
        return self._size_of_note(steps) + sum(self._sizes_by_turn(episode, steps).values())

    def first_turn_within(self, episode: Episode, size: float, edit: Edit | None = None) -> int:
        """The oldest turn that can stay if the context is to be no larger than `size`. The latest stays."""
        steps = _edited(episode.steps, edit)
        sizes = self._sizes_by_turn(episode, steps)
        total = self._size_of_note(steps) + sum(sizes.values())
        for turn in list(sizes)[:-1]:
            if total <= size:
                return turn
            total -= sizes[turn]
        return steps[-1].turn

    def handles(self, episode: Episode) -> Handles:
        return Handles(episode.steps, self.short_ids)

    def resolve(
        self, episode: Episode, names: Iterable[str], among: Mapping[str, Passage]
    ) -> tuple[tuple[str, ...], list[str]]:
        """The chunks of `among` that a model's ids stand for, and the ids that stand for none."""
        return resolve(names, among, self.handles(episode).full_id)

    def size_of_turn_in_play(self, episode: Episode) -> int:
        """Its message, its results so far, and room for the notes that end each result to come."""
        if not (turn := episode.in_play):
            return 0
        results = [step.text for step in episode.steps[turn.first_step :]]
        to_come = (turn.calls - len(results)) * self.count(_NOTES_OF_A_RESULT)
        return context.size([turn.message], self.count) + sum(map(self.count, results)) + to_come

    def size_of_earlier_turns(self, episode: Episode) -> int:
        """With the note, and without the turn in play."""
        sizes = self._sizes_by_turn(episode, episode.steps)
        if episode.in_play:
            sizes.pop(episode.in_play.number, None)
        return self._size_of_note(episode.steps) + sum(sizes.values())

    def size_with(self, episode: Episode, step: Step) -> int:
        """The size of the context once `step`, of the turn in play, has joined it."""
        turn = episode.in_play
        is_unlogged = turn is not None and turn.first_step == len(episode.steps)
        message = context.size([turn.message], self.count) if turn and is_unlogged else 0
        return self.used(episode) + message + self.count(step.text)

    # What the environment calls.

    def described(self) -> str:
        return self.instructions.replace("{budget}", f"{self.budget} {self.unit}")

    def cost_of_heading(self, heading: str) -> int:
        return self.count(heading)

    def after_turn(self, episode: Episode) -> Edit | None:
        """The policy's edit, and whatever more it takes to keep the next prompt within the budget."""
        edit = self.edit(episode)
        if self.used(episode, edit) <= self.budget:
            return edit
        edit = edit or Edit()
        oldest = max(edit.first_turn, self.first_turn_within(episode, _AFTER_OVERFLOW * self.budget, edit))
        edit = edit._replace(first_turn=oldest)
        if self.used(episode, edit) <= self.budget:
            return edit
        note = context.pinned_note(_edited(episode.steps, edit)).removesuffix(_TOO_LONG)
        note = f"{note.rstrip()}\n{_TOO_LONG}".lstrip()
        while note and self._size_of_text(note) > self.budget:
            note = note[: len(note) * 9 // 10]
        return edit._replace(first_turn=episode.steps[-1].turn + 1, note=note)

    def _sizes_by_turn(self, episode: Episode, steps: Sequence[Step]) -> dict[int, int]:
        sizes: dict[int, int] = {}
        for turn, message in context.history(episode.env.dialect, steps):
            sizes[turn] = sizes.get(turn, 0) + context.size([message], self.count)
        return sizes

    def _size_of_note(self, steps: Sequence[Step]) -> int:
        return self._size_of_text(context.pinned_note(steps))

    def _size_of_text(self, note: str) -> int:
        return self.count(f"\n\n{note}") if note else 0


def curated(steps: Sequence[Step]) -> list[str] | None:
    """The chunks that a policy has set apart as the evidence, or None if it never has."""
    return next((list(step.data[CURATED]) for step in reversed(steps) if CURATED in step.data), None)


def _edited(steps: Sequence[Step], edit: Edit | None) -> Sequence[Step]:
    return [*steps[:-1], context.with_edit(steps[-1], edit, steps[:-1])] if edit else steps
