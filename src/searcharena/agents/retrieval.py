"""The built-in agents of `context-1` and `search-rl`."""

from collections.abc import Callable

from searcharena.agents import Agent, shortcuts
from searcharena.agents.desk import Desk, desk_for
from searcharena.agents.heuristic import heuristic
from searcharena.agents.oracle import oracle
from searcharena.episode import Episode


def _blind(play: Callable[[Desk], None]) -> Agent:
    return lambda episode: play(desk_for(episode))


def _knowing(play: Callable[[Desk, Episode], None]) -> Agent:
    return lambda episode: play(desk_for(episode), episode)


AGENTS: dict[str, Agent] = {
    "oracle": _knowing(oracle),
    "heuristic": _blind(heuristic),
    "paste": _blind(shortcuts.paste),
    "hoard": _knowing(shortcuts.hoard),
    "guess": _knowing(shortcuts.guess),
    "paste-and-guess": _knowing(shortcuts.paste_and_guess),
    "stock-phrases": _knowing(shortcuts.stock_phrases),
    "stuff": _blind(shortcuts.stuff),
    "answer-chunk": _knowing(shortcuts.answer_chunk),
}
