"""An episode's steps, cut into the pieces that the page shows. Offsets stay in Python, which counts
characters differently from JavaScript."""

import json
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from searcharena.episode import Episode
from searcharena.grading.evidence import carries
from searcharena.steps import Passage, held, text_of
from searcharena.task import Fact


def shown_steps(episode: Episode) -> list[dict[str, Any]]:
    steps, facts, shown = episode.steps, episode.task.facts, []
    carried = {p.chunk_id: _facts_in(p, facts) for step in steps for p in step.passages}
    for number, step in enumerate(steps):
        pieces: list[Any] = []
        at = 0
        for passage in step.passages:
            begin, end = passage.at
            if begin < end:
                later = range(number + 1, len(steps))
                chunk = {
                    "id": passage.chunk_id,
                    "facts": carried[passage.chunk_id],
                    "runs": _marked(step.text[begin:end], passage, facts),
                    "pruned": next((n for n in later if passage.chunk_id in steps[n].pruned), None),
                }
                pieces += [step.text[at:begin], chunk]
                at = end
        context = held(steps[: number + 1]).values()
        shown.append(
            {
                "turn": step.turn,
                "tool": step.tool,
                "arguments": step.arguments,
                "error": step.error,
                "message": step.message,
                "said": text_of(step.message or {}),
                "pieces": [*pieces, step.text[at:]],
                "cited": step.cited,
                "gold": sum(passage.cost for passage in context if carried[passage.chunk_id]),
                "used": sum(passage.cost for passage in context),
            }
        )
    return shown


def prompts(episode: Episode) -> dict[str, Any]:
    """What the model was sent. A turn's prompt is the first so many messages of one segment.

    Most messages are the same in many segments, so each is stored once. The question is null, since the
    page has it with the task.
    """
    numbers: dict[str, int] = {}
    segments: list[list[int]] = []
    turns: list[tuple[int, int]] = []
    question = 1 if episode.env.system_prompt else 0
    for segment in episode.segments():
        shown: list[Any] = [{**message, "content": text_of(message)} for message in segment.messages[:-1]]
        shown[question] = None
        turns += [(len(segments), length) for length in segment.turns]
        segments.append([numbers.setdefault(json.dumps(message), len(numbers)) for message in shown])
    return {"messages": list(map(json.loads, numbers)), "segments": segments, "prompts": turns}


def _facts_in(passage: Passage, facts: Sequence[Fact]) -> list[int]:
    return [n for n, fact in enumerate(facts) if any(carries(passage, place) for place in fact.places)]


def _marked(block: str, passage: Passage, facts: Sequence[Fact]) -> list[tuple[str, bool]]:
    """The block's heading line, then its text in runs that are gold or not."""
    body = block.find("\n") + 1
    places = (place for fact in facts for place in fact.places if place.doc_id == passage.doc_id)
    shift = body - passage.start - passage.skipped
    spans = [(max(a + shift, body), b + shift) for place in places for a, b in place.spans]
    cuts = sorted({body, len(block), *(cut for span in spans for cut in span if body < cut < len(block))})
    runs = [(block[a:b], any(start <= a < end for start, end in spans)) for a, b in pairwise(cuts)]
    return [(block[:body], False), *runs]
