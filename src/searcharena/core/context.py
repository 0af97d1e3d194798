"""The one place that turns a log into prompts.

A step may drop passages, drop earlier turns, or set the note that is pinned after the question. All of
that is data in the log, so a stored episode gives the same prompts as the live one, with no policy's code.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from searcharena.core.dialects import Dialect
from searcharena.core.messages import written_size
from searcharena.core.steps import Edit, Message, Passage, Step, held, hold, text_of
from searcharena.core.task import Task
from searcharena.core.text import encodable

OWN_PROMPT = "own_prompt"
"""The task label with the messages that open an episode, where they replace the environment's."""
PRUNED = " (pruned)"
READING_COSTS = ("peak_prompt_chars", "processed_chars", "episode_chars")


class PromptMessage(NamedTuple):
    turn: int
    """The turn that wrote or caused the message. The instructions and the question have 0."""
    message: Message


class Segment(NamedTuple):
    """A stretch of turns in which the prompt only grows. A turn that edits the context is its last."""

    messages: list[Message]
    """The prompt of its last turn, and then that turn's assistant message."""
    turns: list[int]
    """Where the assistant message of each of its turns is. All that lies before one is that turn's prompt."""


def opening_of(dialect: Dialect, instructions: str | None, task: Task) -> list[Message]:
    return list(map(dict, task.labels.get(OWN_PROMPT, ()))) or dialect.opening(instructions, task.question)


def first_turn(steps: Sequence[Step]) -> int:
    """The oldest turn that is still in the prompt."""
    return next((step.first_turn for step in reversed(steps) if step.first_turn), 1)


def pinned_note(steps: Sequence[Step]) -> str:
    return next((step.note for step in reversed(steps) if step.note is not None), "")


def prompt(dialect: Dialect, opening: Sequence[Message], steps: Sequence[Step]) -> list[PromptMessage]:
    """The chat messages after `steps`."""
    messages = list(map(dict, opening))
    if note := pinned_note(steps):
        # In the question's own message, since some chat templates refuse two user messages in a row.
        question = next(message for message in reversed(messages) if message["role"] == "user")
        question["content"] = f"{text_of(question)}\n\n{note}"
    return [*(PromptMessage(0, message) for message in messages), *history(dialect, steps)]


def history(dialect: Dialect, steps: Sequence[Step]) -> list[PromptMessage]:
    """The messages of the turns that are still in the prompt."""
    oldest = first_turn(steps)
    kept = [step for step in steps if step.turn >= oldest]
    messages = []
    for step, text in zip(kept, _texts_after_edits(kept), strict=True):
        if step.message is not None:
            asking, position = step.message, 0
            messages.append(PromptMessage(step.turn, dict(asking)))
        if step.tool is not None:
            if text or not step.stop or asking.get("tool_calls"):  # a final answer in tags gets no reply
                messages.append(PromptMessage(step.turn, dialect.result(asking, position, text)))
            position += 1
        elif text and not step.stop:  # the environment's answer to a plain reply that it did not accept
            messages.append(PromptMessage(step.turn, {"role": "user", "content": text}))
    return messages


def segments(dialect: Dialect, opening: Sequence[Message], steps: Sequence[Step]) -> list[Segment]:
    """The episode cut after each turn that edits the context, since that rewrites earlier messages."""
    stretches: list[list[int]] = []
    edited = True
    for number, step in enumerate(steps):
        if step.message is not None:
            if edited:
                stretches.append([])
            stretches[-1].append(number)
            edited = False
        edited = edited or step.edits_context

    found = []
    for openings in stretches:
        last = steps[openings[-1]]
        entries = prompt(dialect, opening, steps[: openings[-1]])
        entries.append(PromptMessage(last.turn, last.message or {}))
        first = steps[openings[0]].turn
        turns = [
            at
            for at, (turn, message) in enumerate(entries)
            if turn >= first and message.get("role") == "assistant"
        ]
        found.append(Segment([entry.message for entry in entries], turns))
    return found


def shown(steps: Sequence[Step]) -> dict[str, Passage]:
    """The chunks that the prompt after some turn held. One that left in the turn that found it is not."""
    found: dict[str, Passage] = {}
    context: dict[str, Passage] = {}
    for turn, group in groupby(steps, key=lambda step: step.turn):
        of_turn = list(group)
        for step in of_turn:
            hold(context, step)
        if first_turn(of_turn) <= max(turn, 1):  # what an agent hands in may precede any turn
            passages = (passage for step in of_turn for passage in step.passages)
            found.update((p.chunk_id, p) for p in passages if p.chunk_id in context or not p.held)
    return found


def with_edit(step: Step, edit: Edit, earlier: Sequence[Step]) -> Step:
    """`step` with a further edit, in the form that the log keeps. `earlier` are the steps before it.

    The chunks of the dropped turns count as pruned, and whatever would change nothing is left out.
    """
    bare = step.updated(pruned=(), first_turn=0, note=None)
    oldest = min(max(step.first_turn, edit.first_turn), step.turn + 1)
    if oldest <= first_turn(earlier):
        oldest = 0
    note = step.note if edit.note is None else edit.note
    note = None if note is None or note == pinned_note(earlier) else encodable(note)

    context = held(earlier, then=bare)
    leaving = [*step.pruned, *edit.pruned]
    if oldest:
        texts_kept = _with_text(each for each in [*earlier, bare] if each.turn >= oldest)
        leaving += [chunk_id for chunk_id in context if chunk_id not in texts_kept]
    pruned = tuple(chunk_id for chunk_id in dict.fromkeys(leaving) if chunk_id in context)
    return bare.updated(pruned=pruned, first_turn=oldest, note=note)


def size(messages: Iterable[Message], count: Callable[[str], int] = len) -> int:
    """Of the texts in some messages, without what a chat template adds."""
    return sum(written_size(message, count) for message in messages)


def reading_costs(dialect: Dialect, opening: Sequence[Message], steps: Sequence[Step]) -> dict[str, float]:
    """What a server with a prefix cache, or a trainer, has to read of an episode."""
    parts = segments(dialect, opening, steps)
    last_turn = steps[-1].turn if steps else 0
    unedited = size(opening) + sum(
        size([step.message or {}]) + (len(step.text) if step.turn < last_turn else 0) for step in steps
    )
    return {
        "peak_prompt_chars": float(max((size(part.messages[:-1]) for part in parts), default=0)),
        "processed_chars": float(sum(size(part.messages) for part in parts)),
        "episode_chars": float(unedited if parts else 0),
    }


def _with_text(steps: Iterable[Step]) -> set[str]:
    """The chunks whose text these steps show. One that is held already is only listed."""
    return {p.chunk_id for step in steps for p in step.passages if p.held and p.at[0] < p.at[1]}


def _texts_after_edits(steps: Sequence[Step]) -> list[str]:
    """Each step's text, less the chunks and snippets that have left the prompt."""
    snippets_from = next((step.turn for step in reversed(steps) if step.drops_snippets), 0)
    texts, gone = [], set[str]()
    for step in reversed(steps):
        gone.update(step.pruned)
        texts.append(_without(step, gone, step.turn < snippets_from))
    return texts[::-1]


def _without(step: Step, gone: set[str], snippets_dropped: bool) -> str:
    text = step.text
    for passage in reversed(step.passages):
        begin, end = passage.at
        if passage.chunk_id in gone and begin < end:
            text = text[:begin] + PRUNED + text[end:]
        elif snippets_dropped and not passage.held:
            text = text[:begin] + text[end:]
    return text
