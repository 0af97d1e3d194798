"""An episode played token by token, for trainers that sample token ids.

Sampled tokens are never rendered again while the prompt only grows, so a trainer learns from the very tokens
that the policy chose. An edit of the context rewrites the prompt, and begins a new sequence.
"""

import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from searcharena.core.episode import Episode, Score
from searcharena.core.errors import Fault, PromptRefused, PromptTooLong, UsageError
from searcharena.core.steps import Stop
from searcharena.grading.cost import SAMPLED_BYTES
from searcharena.hosts.common import off_loop
from searcharena.hosts.rendering import Rendering

__all__ = ["Sampled", "TokenRollout", "TokenSequence"]

log = logging.getLogger(__name__)


class Sampled(NamedTuple):
    ids: Sequence[int]
    logprobs: Sequence[float] | None = None
    cut_off: bool | None = None
    """Whether the token limit ended the turn. Left out, that is told from its length."""


Sampler = Callable[[list[int]], Awaitable[Sampled]]
"""Samples one turn after a prompt. It may raise PromptTooLong, another PromptRefused, or Fault."""


@dataclass
class TokenSequence:
    """One training sample. The three lists are of one length."""

    ids: list[int] = field(default_factory=list)
    mask: list[int] = field(default_factory=list)
    """1 for a sampled token, and 0 for one that the model only read."""
    logprobs: list[float] = field(default_factory=list)
    """As at sampling, and 0 where the mask is, or where the sampler gave none."""

    def add(self, prompt: list[int], turn: Sampled) -> None:
        read = len(prompt) - len(self.ids)
        self.ids = [*prompt, *turn.ids]
        self.mask += [0] * read + [1] * len(turn.ids)
        self.logprobs += [0.0] * read + list(turn.logprobs or [0.0] * len(turn.ids))


class TokenRollout:
    """Call `run` with a sampler. A trainer that samples by itself calls `take` while there is a `prompt`."""

    def __init__(
        self,
        episode: Episode,
        rendering: Rendering,
        *,
        max_turn_tokens: int,
        max_length: int,
        append_to: list[int] | None = None,
    ) -> None:
        """A trainer that takes one sequence an episode gives its own first prompt as `append_to`."""
        self.episode, self.rendering, self._only_appends = episode, rendering, append_to is not None
        self._max_turn_tokens, self._max_length = max_turn_tokens, max_length
        self.sequences: list[TokenSequence] = []
        """Empty after a fault, since nothing of such an episode may be trained on."""
        self.turn_lengths: list[int] = []
        self.score: Score | None = None
        """Set at the end, unless a fault ended the episode."""
        self.prompt: list[int] | None = None
        """What to sample after. None once the episode has ended."""
        self._offer(append_to or rendering.prompt(episode.messages()))

    @property
    def metrics(self) -> dict[str, float]:
        if self.score is None:
            return {"fault": 1.0}
        overflowed = self.episode.stop is Stop.CONTEXT_LIMIT
        shape = {"sequences": float(len(self.sequences)), "context_limit": float(overflowed)}
        return {"fault": 0.0, "reward": self.score.reward, **shape, **self.score.metrics}

    async def run(self, sample: Sampler) -> "TokenRollout":
        while self.prompt is not None:
            try:
                turn = await sample(self.prompt)
            except Fault as fault:
                self._stop_for(fault)
            else:
                await self.take(turn)
        return self

    async def take(self, turn: Sampled) -> None:
        """Play the tokens that were sampled after `prompt`."""
        prompt, rendering, episode = self.prompt, self.rendering, self.episode
        if prompt is None:
            raise UsageError("This rollout has ended.")
        if turn.logprobs is not None and len(turn.logprobs) != len(turn.ids):
            raise UsageError("A sampler must give one log-probability for each token, or none at all.")
        if len(turn.ids) == 0:
            self._stop_for(Fault("The sampler gave no token."))
            return

        ids = list(map(int, turn.ids))  # a sampler may give arrays or tensors
        length = rendering.turn_length(ids)
        del ids[length:]
        logprobs = None if turn.logprobs is None else list(map(float, turn.logprobs[:length]))
        self._record(prompt, Sampled(ids, logprobs))
        before = episode.messages()
        cut_off = length >= self._max_turn_tokens if turn.cut_off is None else turn.cut_off
        message = rendering.read(prompt, ids)
        usage = {SAMPLED_BYTES: rendering.sampled_bytes(ids, len(message.get("tool_calls", ())))}
        try:
            await off_loop(episode.act, message, truncated=rendering.is_unfinished(ids, cut_off), usage=usage)
        except Fault as fault:
            self._stop_for(fault)
            return
        if episode.done:
            self.prompt, self.score = None, episode.score()
            return

        messages = episode.messages()
        results = len(messages) - len(before) - 1
        only_grew = messages[: len(before)] == before
        goes_on = self._only_appends or (only_grew and results > 0)
        extended = rendering.extend(prompt, ids, messages, results) if goes_on else None
        self._offer(extended or rendering.prompt(messages))

    def _record(self, prompt: list[int], turn: Sampled) -> None:
        if not self.sequences or prompt[: len(self.sequences[-1].ids)] != self.sequences[-1].ids:
            self.sequences.append(TokenSequence())
        self.sequences[-1].add(prompt, turn)
        self.turn_lengths.append(len(turn.ids))

    def _offer(self, prompt: list[int]) -> None:
        self.prompt = prompt
        if len(prompt) + self._max_turn_tokens > self._max_length:
            self._stop_for(
                PromptTooLong(f"A prompt of {len(prompt)} tokens and a turn don't fit in {self._max_length}.")
            )

    def _stop_for(self, fault: Fault) -> None:
        """A prompt that is refused for what the model put in it, such as its length, is scored."""
        self.prompt = None
        if isinstance(fault, PromptRefused) and self.episode.steps and not self.episode.done:
            self.episode.overflow(fault)
            self.score = self.episode.score()
        else:
            log.warning("A rollout gets no reward: %s", fault)
            self.sequences = []
