"""Whose doing a failed request to the model's server is, for hosts that ask it through a framework.

If the server takes a neutral request, it failed on what the episode holds. That episode is scored as it
stands, since as a fault it would let a policy choose to be left out of the mean.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from searcharena.core.episode import Episode
from searcharena.core.errors import Fault, PromptRefused, PromptTooLong, ReplyTimedOut
from searcharena.core.steps import Message
from searcharena.models.history import neutral

NEUTRAL_TOKENS = 16

Reply = TypeVar("Reply")
AskBriefly = Callable[[list[Message]], Awaitable[object]]
"""Sends a prompt that is no part of the rollout, for `NEUTRAL_TOKENS` at most. Raises Fault."""


async def reply_or_end(
    episode: Episode, ask: Callable[[], Awaitable[Reply]], ask_briefly: AskBriefly
) -> Reply | None:
    """What `ask` gives, or None after ending the episode. Raises Fault if the failure is the server's own."""
    try:
        return await ask()
    except Fault as fault:
        failure = fault
    # No check is needed where the server says why it refuses, and has answered this episode before.
    has_said_why = isinstance(failure, PromptRefused if episode.steps else PromptTooLong)
    if not has_said_why:
        await _check_it_works(episode, ask_briefly, failure)
    if not isinstance(failure, PromptRefused):
        try:  # the server may have recovered just now
            return await ask()
        except Fault as again:
            await _check_it_works(episode, ask_briefly, again)
            failure = again if isinstance(again, PromptRefused) else PromptRefused(str(again))
    episode.overflow(failure, server_works=True)
    return None


async def end_late(episode: Episode, ask_briefly: AskBriefly, seconds: float | None) -> None:
    """End an episode that outlasted `seconds`. Raises Fault if a neutral request does so too."""
    late = ReplyTimedOut("The rollout ran out of time.")
    try:
        await asyncio.wait_for(_check_it_works(episode, ask_briefly, late), seconds)
    except TimeoutError:
        raise Fault(str(late)) from None
    if not episode.done:  # a turn that was running in its thread may have ended it meanwhile
        episode.overflow(late, server_works=True)


async def _check_it_works(episode: Episode, ask_briefly: AskBriefly, failure: Fault) -> None:
    try:
        await ask_briefly(neutral(episode.messages()))
    except Fault:
        raise Fault(str(failure)) from failure.__cause__
