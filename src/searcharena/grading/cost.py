"""What an episode cost in tokens, and the reward once that is charged.

Tokens are estimated from the log's text. A server's own counts differ between hosts, and some hosts have
none. Each text counts once, when it enters the context, so a prune takes nothing back.
"""

import re
from collections.abc import Iterator, Sequence

from pydantic import Field

from searcharena.core.config import Config
from searcharena.core.episode import Episode, Score
from searcharena.core.messages import reasoning_of, respelled
from searcharena.core.steps import Message, Step, text_of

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
        description="The most that an episode can lose for its tokens, as a share of what its right answer "
        "earned. 0 turns this off.",
    )


def check_cost_applies(cost_weight: float, reward: str, name: str, answer_weight: float) -> None:
    """For a config's validator. `name` is the argument that sets `answer_weight` in the default reward."""
    if cost_weight and reward == "default" and not answer_weight:
        raise ValueError(
            f"cost_weight would have no effect: it takes from what a right answer earns, and with {name}=0 "
            f"that is nothing. Raise {name}, or use reward='strict'."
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


def with_cost(episode: Episode, score: Score, weight: float, answer_term: str, share: float = 1.0) -> Score:
    """The score less a part of what its right answer earned, which is the term `answer_term`.

    So a cost never raises a score, and never puts a right answer below the same episode with a wrong one.
    A wrong answer pays nothing: if it did, giving up would beat trying. A question of a bundle is charged
    for its `share` of the tokens.
    """
    if not weight:
        return score
    tokens = tokens_used(episode.steps)
    if_wrong = max(sum(score.terms.values()) - score.terms[answer_term], 0.0)
    lead = score.reward - if_wrong if score.terms[answer_term] else 0.0
    cost = lead * weight * tokens * share / (tokens * share + HALF_COST_TOKENS)
    terms = {**score.terms, "token_cost": 0.0 - cost}
    return Score(score.reward - cost, {**score.metrics, "tokens": tokens}, terms)


def _written(message: Message) -> Iterator[str]:
    """A turn's texts, without what servers add or drop as they parse it."""
    for text in (reasoning_of(message), text_of(message)):
        yield from (part.strip() for part in _THINK_TAGS.split(text, maxsplit=2))
    for call in message.get("tool_calls") or ():
        function = call.get("function") or {}
        yield str(function.get("name") or "")
        yield respelled(function.get("arguments"))
