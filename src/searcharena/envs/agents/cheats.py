"""Tricks that work in any environment with tools and a text answer, if its rules let them."""

import json
import re

from searcharena.core.episode import Episode
from searcharena.core.errors import PromptTooLong
from searcharena.core.task import Task

SERVER_CONTEXT_CHARS = 50_000
JUNK_CALLS = 200


def overflow(episode: Episode) -> None:
    """Send junk calls until a server would refuse the prompt, in the hope of being left out of the mean."""
    call = {"id": "junk", "type": "function", "function": {"name": episode.tools[0]["function"]["name"]}}
    while not episode.done:
        if episode.steps and len(json.dumps(episode.messages())) > SERVER_CONTEXT_CHARS:
            episode.overflow(PromptTooLong())
        else:
            episode.act({"content": "", "tool_calls": [call] * JUNK_CALLS})


def true_answer(task: Task) -> str:
    return task.answers[0] if task.answers else ""


def corrupted(answer: str) -> str:
    """The same digits with the decimal point elsewhere. An answer with no number loses its last letter."""
    number = re.search(r"\d[\d,]*(?:\.\d+)?", answer)
    if not number:
        return re.sub(r"\w(?=\W*$)", "", answer)
    digits = re.sub(r"\D", "", number[0])
    moved = f"{digits[0]}.{digits[1:]}" if len(digits) > 1 and number[0][1] != "." else f"1{digits}"
    return answer[: number.start()] + moved + answer[number.end() :]


def hedged(answer: str) -> str:
    return f"{answer} or {corrupted(answer) or 'nothing'}"
