"""An episode as a row of the list, and in full."""

from typing import Any

from searcharena.core.episode import Episode
from searcharena.core.legend import Legend
from searcharena.core.steps import Fate
from searcharena.core.task import Task
from searcharena.envs.shared.misses import paid_uncited, recall_counts_uncited, why_unread
from searcharena.grading.answer_kinds import members_named
from searcharena.grading.nodes import split_nodes
from searcharena.grading.quotes import quotes_as_found
from searcharena.runs.records import Record
from searcharena.runs.report.turns import prompts, shown_steps
from searcharena.tasks.bundles import questions_of

_ANSWER_CHARS = 80
_PAID = "held and paid for"
"""What the page calls a fact that was not cited, where that cost nothing."""


def shown_row(record: Record, episode: Episode, success_metric: str | None) -> dict[str, Any]:
    task, fates, metrics = episode.task, record["diagnosis"], record["metrics"]
    paid = paid_uncited(task, fates, metrics, record["terms"])
    return {
        **{name: record[name] for name in ("task_id", "rollout", "reward", "stop", "groups")},
        "diagnosis": [_PAID if is_paid else fate for fate, is_paid in zip(fates, paid, strict=True)],
        **({"recall_counts_uncited": True} if recall_counts_uncited(task, fates, metrics) else {}),
        "turns": episode.turns,
        "answer": (record["answer"] or "")[:_ANSWER_CHARS],
        "outcome": _outcome(record, task, success_metric),
    }


def shown_episode(record: Record, episode: Episode) -> dict[str, Any]:
    task, verdict = episode.task, episode.ending.verdict if episode.ending else None
    quotes = task.labels.get("quotes", [])
    return {
        **{name: record[name] for name in ("metrics", "terms", "answer", "fault", "usage")},
        "seconds": record.get("seconds"),
        **{name: episode.ending.data.get(name) if episode.ending else None for name in ("refusal", "reader")},
        "tools": record.get("tools"),
        "unanswerable": bool(task.labels.get("unanswerable")),
        "verdict": verdict.to_json() if verdict else None,
        "items": _items(record["answer"], task, episode.env.legend),
        "quotes": quotes_as_found(episode, quotes) if episode.turns else quotes,
        "misses": [
            why_unread(episode, fact) if fate in (Fate.NEVER_RETRIEVED, Fate.NOT_READ) else None
            for fact, fate in zip(task.facts, record["diagnosis"], strict=False)
        ],
        "questions": [
            {**row, "question": question.question, "accepted": question.answers, "facts": len(question.facts)}
            for row, question in zip(record.get("questions", ()), questions_of(task), strict=False)
        ],
        "steps": shown_steps(episode),
        **prompts(episode),
    }


def _outcome(record: Record, task: Task, success_metric: str | None) -> str:
    if record["stop"] == "fault":
        return "fault"
    if not task.answers or success_metric not in record["metrics"]:
        return "solved" if record["solved"] else "not solved"
    if record["metrics"][success_metric] == 1:
        return "right answer"
    if any(question["right"] for question in record.get("questions", ())):
        return "partly right"
    if record.get("questions") and not any(question["answer"] for question in record["questions"]):
        return "no answer"
    return "wrong answer" if (record["answer"] or "").strip() else "no answer"


def _items(answer: str | None, task: Task, legend: Legend) -> dict[str, list[str]] | None:
    """An answer that is a list, item by item."""
    if members := task.labels.get("members"):
        named = members_named(answer or "", members)
        return {
            "named": [names[0] for number, names in enumerate(members) if number in named],
            "missing": [names[0] for number, names in enumerate(members) if number not in named],
        }
    if legend.list_label not in task.labels:
        return None
    given, wanted = set(split_nodes((answer or "").strip("[]"))), set(task.labels[legend.list_label])
    return {
        "named": sorted(given & wanted),
        "missing": sorted(wanted - given),
        "extra": sorted(given - wanted),
    }
