"""What an episode cost in tokens, and the reward once that is charged.

Tokens are estimated from the log's text. A server's own counts differ between hosts, and some hosts have
none. Each text counts once, when it enters the context, so a prune takes nothing back.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import Field

from searcharena.core.config import Config
from searcharena.core.episode import Episode, Score
from searcharena.core.steps import Message, Step, text_of
from searcharena.grading.rewards import STRICT_EVIDENCE_WEIGHT

BYTES_PER_TOKEN = 4
"""Bytes, since scripts that take more of them a character also take more tokens."""
HALF_COST_TOKENS = 10_000
"""An episode of this size is charged half of `cost_weight`. No size is charged all of it."""

SAMPLED_BYTES = "sampled_bytes"
"""The key in a step's `usage` of its turn's size before parsing, where a host sees the sampled tokens."""

_THINK_TAGS = re.compile(r"</?think>")


class CostConfig(Config):
    cost_weight: float = Field(
        0.0,
        ge=0,
        le=1,
        description="The most that a solved episode can lose for its tokens, as a share of its lead over "
        "the best unsolved one. 0 turns this off.",
    )


def check_cost_applies(config: Any, answer_weight: str) -> None:
    """For a config's validator. `answer_weight` names what the default reward pays for a right answer."""
    if config.cost_weight and config.reward == "default" and not getattr(config, answer_weight):
        raise ValueError(
            f"cost_weight would have no effect: it charges solved episodes, and with {answer_weight}=0 the "
            f"default reward counts none as solved. Raise {answer_weight}, or use reward='strict'."
        )


def tokens_used(steps: Sequence[Step]) -> float:
    """All that the model wrote and all that it was shown in return."""
    total = 0
    for step in steps:
        parsed = sum(map(byte_length, _written(step.message or {})))
        total += max(parsed, step.usage.get(SAMPLED_BYTES, 0)) + byte_length(step.text)
    return total / BYTES_PER_TOKEN


def byte_length(text: str) -> int:
    return len(text.encode(errors="replace"))


def with_cost(
    episode: Episode, score: Score, default_term: str = "", default_weight: float = 0.0, most: float = 1.0
) -> Score:
    """The score under the environment's `cost_weight`.

    An episode is solved if its reward pays for the right answer. The default reward does that in
    `default_term`, with `default_weight` of its `most`. Solved episodes are placed above the best
    unsolved one, by their reward and their tokens. An unsolved one keeps its reward: if it paid too, giving
    up would beat trying.
    """
    weight = episode.env.config.cost_weight
    if not weight:
        return score
    is_strict_or_outcome = score.terms.keys() <= {"evidence", "answer"}
    if is_strict_or_outcome:
        most = 1.0
        solved = score.terms["answer"] > 0
        most_unsolved = STRICT_EVIDENCE_WEIGHT if "evidence" in score.terms else 0.0
    else:
        solved, most_unsolved = score.terms[default_term] > 0, most - default_weight

    tokens = tokens_used(episode.steps)
    metrics = {**score.metrics, "tokens": tokens}
    if not solved:
        return Score(score.reward, metrics, {**score.terms, "solved_floor": 0.0, "token_cost": 0.0})
    lead = (most - most_unsolved) * score.reward / most
    cost = lead * weight * tokens / (tokens + HALF_COST_TOKENS)
    terms = {**score.terms, "solved_floor": most_unsolved + lead - score.reward, "token_cost": -cost}
    return Score(most_unsolved + lead - cost, metrics, terms)


def _written(message: Message) -> Iterator[str]:
    """A turn's texts, without what servers add or drop as they parse it."""
    reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
    for text in (str(reasoning), text_of(message)):
        yield from (part.strip() for part in _THINK_TAGS.split(text, maxsplit=2))
    for call in message.get("tool_calls") or ():
        function = call.get("function") or {}
        yield str(function.get("name") or "")
        yield _respelled(function.get("arguments"))


def _respelled(arguments: Any) -> str:
    """JSON in one spelling. Repeated keys are kept, or text could be hidden under the first of them.

    It is no shorter than the way chat templates write it, so a plain call costs the same in every host.
    """
    try:
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, default=str)
        return json.dumps(json.loads(text, object_pairs_hook=list), ensure_ascii=False)
    except (ValueError, RecursionError):
        return arguments if isinstance(arguments, str) else ""
