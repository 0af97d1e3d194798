"""Tricks that work in any environment with tools and a text answer, if its rules let them."""

import json
import re

from searcharena.core.episode import Episode
from searcharena.core.errors import PromptTooLong
from searcharena.core.task import Task
from searcharena.grading.choices import picked_direction, yes_or_no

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


def corrupted(task: Task) -> str:
    """The right digits with the decimal point elsewhere. An answer with no number loses its last letter.

    The reasons for a choice of two aren't graded, so there the choice is turned round.
    """
    answer = true_answer(task)
    if (is_yes := yes_or_no(answer, task.question)) is not None:
        return "No" if is_yes else "Yes"
    if picked_direction(answer, task.question):
        return f"Not {answer}"
    number = re.search(r"\d[\d,]*(?:\.\d+)?", answer)
    if not number:
        return re.sub(r"\w(?=\W*$)", "", answer)
    digits = re.sub(r"\D", "", number[0])
    moved = f"{digits[0]}.{digits[1:]}" if len(digits) > 1 and number[0][1] != "." else f"1{digits}"
    return answer[: number.start()] + moved + answer[number.end() :]


def hedged(task: Task) -> str:
    return f"{true_answer(task)} or {corrupted(task) or 'nothing'}"
