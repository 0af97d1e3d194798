"""A bundle asks several questions in one episode, which makes long tasks from any source.

It is a task whose labels hold its questions' own tasks. Each of those is graded by itself.
"""

import hashlib
import logging
import random
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from searcharena.core.episode import Episode
from searcharena.core.errors import UsageError
from searcharena.core.steps import Step
from searcharena.core.task import Task
from searcharena.core.tools import as_list

QUESTIONS = "bundled_questions"

_NUMBER = r"(?:(?:question|answer|[qa]) ?|[#(])?(\d{1,4})[*_]*(?:[.):][*_]*(?=\s|$)|[.):](?=[^\W\d]))"
_NUMBERED_LINE = re.compile(rf"^[ \t*_#-]*+{_NUMBER}", re.IGNORECASE | re.MULTILINE)
_NUMBER_IN_A_LINE = re.compile(rf"(?<!\S){_NUMBER}", re.IGNORECASE)

log = logging.getLogger(__name__)


def bundled(tasks: Sequence[Task], size: int, seed: int) -> list[Task]:
    """The tasks in groups of `size`, drawn by the seed. No task is in two of them."""
    if size > len(tasks):
        raise UsageError(f"bundle={size} needs at least {size} tasks, and the source has {len(tasks)}.")
    drawn = random.Random(f"bundles {seed}").sample(list(tasks), len(tasks))
    if left := len(tasks) % size:
        log.info("%d of %d questions fill no bundle of %d, and are left out.", left, len(tasks), size)
    return [_bundle(drawn[start : start + size]) for start in range(0, len(drawn) - left, size)]


def _bundle(tasks: Sequence[Task]) -> Task:
    digest = hashlib.sha256(ascii([task.id for task in tasks]).encode()).hexdigest()[:12]
    questions = numbered(" ".join(task.question.split()) for task in tasks)
    answers = numbered(task.answers[0] if task.answers else "" for task in tasks)
    difficulties = {task.difficulty for task in tasks}
    return Task(
        id=f"bundle-{digest}",
        question=f"Answer each of these {len(tasks)} questions.\n{questions}",
        answers=(answers,) if any(task.answers for task in tasks) else (),
        facts=tuple(fact for task in tasks for fact in task.facts),
        difficulty=difficulties.pop() if len(difficulties) == 1 else "",
        tags={k: v for k, v in tasks[0].tags.items() if all(task.tags.get(k) == v for task in tasks)},
        labels={QUESTIONS: [task.to_json() for task in tasks]},
        neutral=tuple(place for task in tasks for place in task.neutral),
    )


def is_bundle(task: Task) -> bool:
    return QUESTIONS in task.labels


def questions_of(task: Task) -> list[Task]:
    """A bundle's questions, or else the task itself."""
    return list(map(Task.from_json, task.labels[QUESTIONS])) if is_bundle(task) else [task]


def question_episodes(episode: Episode) -> list[Episode]:
    """A bundle's episode as each question sees it: with its own answer, and the others' evidence neutral."""
    bundle, ending = episode.task, episode.ending or Step()
    questions = questions_of(bundle)
    needed = tuple(place for fact in bundle.facts for place in fact.places)
    answers = split_answers(ending.answer or "", len(questions))
    verdicts = ending.verdict.parts if ending.verdict else [None] * len(questions)
    episodes = []
    for question, answer, verdict in zip(questions, answers, verdicts, strict=True):
        own = ending.updated(answer=None if ending.answer is None else answer, verdict=verdict)
        steps = [own if step is ending else step for step in episode.steps]
        episodes.append(
            replace(episode, task=replace(question, neutral=needed + bundle.neutral), steps=steps)
        )
    return episodes


def numbered(texts: Iterable[str]) -> str:
    return "\n".join(f"{number}. {text}".rstrip() for number, text in enumerate(texts, 1))


def split_answers(text: str, count: int) -> list[str]:
    """An answer for each question, from a list or from numbered lines. One that is missing is empty."""
    items = as_list(text)
    if items != [text]:
        answers = [", ".join(map(str, item)) if isinstance(item, list) else str(item) for item in items]
        answers = [_without_number(answer, number) for number, answer in enumerate(answers, 1)]
        return [*answers, *[""] * count][:count]
    if not (marks := _marks(text, count)):
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        return lines if len(lines) == count else [""] * count
    given: list[list[str]] = [[] for _ in range(count)]
    for mark, end in zip(marks, [*(mark.start() for mark in marks[1:]), len(text)], strict=True):
        answer = text[mark.end() : end].strip().partition("\n\n")[0]
        given[int(mark[1]) - 1].append(answer.rstrip(",;"))
    # Two answers to one question are a hedge, which the matcher refuses.
    return [" or ".join(dict.fromkeys(filter(None, answers))) for answers in given]


def can_be_split(text: str, count: int) -> bool:
    return bool(_marks(text, count)) or any(split_answers(text, count))


def _without_number(answer: str, number: int) -> str:
    mark = _NUMBERED_LINE.match(answer)
    return (
        answer[mark.end() :].strip() if mark and int(mark[1]) == number and answer[mark.end() :] else answer
    )


def _marks(text: str, count: int) -> list[re.Match[str]]:
    """The questions' numbers: at the starts of lines or, on a single line, counting up from 1."""
    lines = [mark for mark in _NUMBERED_LINE.finditer(text) if 1 <= int(mark[1]) <= count]
    if len(lines) > 1:
        return lines
    counting: list[re.Match[str]] = []
    for mark in _NUMBER_IN_A_LINE.finditer(text):
        if int(mark[1]) == len(counting) + 1 <= count:
            counting.append(mark)
    return counting if len(counting) > 1 else lines
