"""An episode's steps and prompts, as the page shows them."""

import json
from typing import Any

from searcharena.contexts.policy import CURATED
from searcharena.core.episode import Episode
from searcharena.core.steps import Message, Step, held, seen, text_of
from searcharena.grading.evidence import carries
from searcharena.grading.rewards import PRUNE_TOOLS
from searcharena.runs.report.results import pieces_of


def shown_steps(episode: Episode) -> list[dict[str, Any]]:
    steps, shown = episode.steps, []
    places = [place for fact in episode.task.facts for place in fact.places]
    needed = {name for name, passage in seen(steps).items() if any(carries(passage, p) for p in places)}
    for number, step in enumerate(steps):
        context = held(steps[: number + 1]).values()
        shown.append(
            {
                "turn": step.turn,
                "tool": step.tool,
                "arguments": step.arguments,
                "error": step.error,
                "slip": step.slip,
                "message": step.message,
                "said": text_of(step.message or {}),
                "pieces": pieces_of(episode, number),
                "edit": _edit(step),
                "curated": step.data.get(CURATED),
                "gold": sum(passage.cost for passage in context if passage.chunk_id in needed),
                "used": sum(passage.cost for passage in context),
            }
        )
    return shown


def _edit(step: Step) -> dict[str, Any] | None:
    """What a step changed in the prompt, besides the prune that its own call shows."""
    dropped = 0 if step.tool in PRUNE_TOOLS else len(step.pruned)
    if not (dropped or step.first_turn or step.drops_snippets or step.note is not None):
        return None
    return {
        "chunks": dropped,
        "first_turn": step.first_turn,
        "snippets": step.drops_snippets,
        "note": step.note,
    }


def prompts(episode: Episode) -> dict[str, Any]:
    """What the model was sent. A turn's prompt is the first so many messages of one segment.

    Most messages are the same in many segments, so each is stored once. The page has the question with
    the task, so the message that asks it keeps only the texts before and after it.
    """
    numbers: dict[str, int] = {}
    segments: list[list[int]] = []
    turns: list[tuple[int, int]] = []
    question = episode.task.question
    for segment in episode.segments():
        shown = list(map(_with_plain_content, segment.messages[:-1]))
        for message in shown[:2]:
            if question and message["role"] == "user" and question in message["content"]:
                message["content"] = message["content"].rsplit(question, 1)
        turns += [(len(segments), length) for length in segment.turns]
        segments.append([numbers.setdefault(json.dumps(message), len(numbers)) for message in shown])
    return {"messages": list(map(json.loads, numbers)), "segments": segments, "prompts": turns}


def _with_plain_content(message: Message) -> Message:
    """Content that came in parts may have some that are not text, such as thinking."""
    parts = message["content"] if isinstance(message.get("content"), list) else []
    others = [part for part in parts if not text_of({"content": [part]})]
    return {**message, "content": text_of(message), **({"other parts": others} if others else {})}
