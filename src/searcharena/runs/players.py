"""Who plays a run: a model, one of the environment's own agents, or a user's function."""

import inspect
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from searcharena.common.loops import wait_for
from searcharena.common.references import InMemory, is_reference, name_of, resolve_function
from searcharena.core.env import Agent, Env
from searcharena.core.episode import Episode
from searcharena.core.errors import EpisodeEnded, Fault, UsageError, unknown
from searcharena.core.steps import Stop
from searcharena.models.model import Model
from searcharena.runs.outputs import returned_output

if TYPE_CHECKING:
    from searcharena.models.chat import ChatModel

DEFAULT_AGENT = "heuristic"


@dataclass(frozen=True)
class Player:
    agent: str | None = None
    """One of the environment's agents by name, or `module:name`."""
    model: Model | None = None
    seed: int | None = None
    """Seeds the model's sampling, apart for each episode."""

    def __post_init__(self) -> None:
        if self.agent and self.model:
            raise UsageError("Pass either --agent or -m, not both.")

    @classmethod
    def of(cls, player: Model | Agent | str | None) -> "Player":
        if isinstance(player, Model):
            return cls(model=player)
        if player is None or isinstance(player, str):
            return cls(player)
        if not callable(player):
            raise UsageError(f"A player is a Model, a function or an agent's name, not {player!r:.60}.")
        return cls(InMemory(name_of(player), player))

    def describe(self) -> dict[str, Any]:
        return self.model.describe() if self.model else {"name": str(self.agent or DEFAULT_AGENT)}

    @cached_property
    def chat(self) -> "ChatModel":
        from searcharena.models.chat import ChatModel

        assert self.model
        return ChatModel(self.model)

    def check(self, env: Env) -> None:
        """Refuse a missing key or an unknown agent before any data is loaded."""
        _ = self.chat if self.model else self._agent_for(env)

    def play(self, episode: Episode, rollout: int = 0) -> None:
        if self.model:
            seed = zlib.crc32(ascii((self.seed, episode.task.id, rollout)).encode()) >> 1
            self.chat.play(episode, None if self.seed is None else seed)
        else:
            play_out(self._agent_for(episode.env), episode)

    @cached_property
    def _own_agent(self) -> Agent:
        agent: Agent = resolve_function(self.agent or "", "--agent")
        return agent

    def _agent_for(self, env: Env) -> Agent:
        if self.agent and is_reference(self.agent):
            return self._own_agent
        agents, name = env.agents(), self.agent or DEFAULT_AGENT
        if name in agents:
            return agents[name]
        if name in (DEFAULT_AGENT, "oracle"):
            others = "".join(f"--agent {other}, " for other in list(agents)[:2])
            raise UsageError(
                f"{env.name} has no {name}. Pass a model (-m MODEL -b URL -k KEY_VAR), {others}"
                "or an agent of your own as --agent module:name."
            )
        raise UsageError(f"{unknown('agent', name, agents)} Your own is module:name.")


def play_out(agent: Agent, episode: Episode) -> None:
    """Run an agent, and see that the episode ends. One with a loop of its own may run past the turn limit."""
    try:
        reply: Any = agent(episode)
        if inspect.isawaitable(reply):
            reply = wait_for(reply, "agents")
        if isinstance(reply, str):
            episode.act({"content": reply})
        elif not episode.done and (output := returned_output(reply)):
            episode.env.hand_in(episode, output)
    except Exception as error:
        # Agent frameworks wrap what a tool raises in errors of their own.
        ours = error if isinstance(error, EpisodeEnded | Fault) else error.__cause__
        if isinstance(ours, Fault):
            raise ours from ours.__cause__
        if not isinstance(ours, EpisodeEnded):
            raise
    if not episode.done:
        episode.end(Stop.ABANDONED)
