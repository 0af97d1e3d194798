"""Who plays a run: a model, one of the environment's own agents, or a user's function."""

import asyncio
import inspect
import threading
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from searcharena.env import Agent, Env
from searcharena.episode import Episode
from searcharena.errors import EpisodeEnded, Fault, UsageError, unknown
from searcharena.references import is_reference, resolve_function
from searcharena.steps import Stop

if TYPE_CHECKING:
    from searcharena.models.chat import ChatModel

DEFAULT_AGENT = "heuristic"

_starting_the_loop = threading.Lock()


@dataclass(frozen=True)
class Player:
    agent: str | None = None
    """One of the environment's agents by name, or `module:name`."""
    model: str | None = None
    base_url: str | None = None
    key_var: str | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    timeout: float = 300
    retries: int = 3
    seed: int | None = None
    api: str | None = None
    extra_body: Mapping[str, Any] | None = None
    shares_openai_key: bool = True
    """Whether OPENAI_API_KEY goes to a server other than OpenAI's without being named."""

    def __post_init__(self) -> None:
        if self.agent and self.model:
            raise UsageError("Pass either --agent or -m, not both.")
        if not self.model and (self.base_url or self.key_var):
            raise UsageError("-b and -k need a model: pass -m MODEL too.")
        if not self.model and (self.api or self.extra_body):
            raise UsageError("--api and --extra-body need a model: pass -m MODEL too.")

    def describe(self) -> dict[str, Any]:
        """What decides the results. The address is left out, so that a run can resume on a new server."""
        if not self.model:
            return {"name": str(self.agent or DEFAULT_AGENT)}
        sampling = {"model": self.model, "max_tokens": self.max_tokens, "temperature": self.temperature}
        return {**sampling, **{name: value for name, value in self.chat.request_settings.items() if value}}

    @cached_property
    def chat(self) -> "ChatModel":
        from searcharena.models.chat import ChatModel

        names = ("max_tokens", "temperature", "timeout", "retries", "api", "extra_body", "shares_openai_key")
        options = {name: getattr(self, name) for name in names}
        return ChatModel(self.model or "", self.base_url, self.key_var, **options)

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
        if inspect.iscoroutine(reply):
            with _starting_the_loop:
                loop = _loop()
            reply = asyncio.run_coroutine_threadsafe(reply, loop).result()
        if isinstance(reply, str):
            episode.act({"content": reply})
    except Exception as error:
        # Agent frameworks wrap what a tool raises in errors of their own.
        ours = error if isinstance(error, EpisodeEnded | Fault) else error.__cause__
        if isinstance(ours, Fault):
            raise ours from ours.__cause__
        if not isinstance(ours, EpisodeEnded):
            raise
    if not episode.done:
        episode.end(Stop.ABANDONED)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """Async agents share one loop, since a client that they share is bound to the loop of its first use."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
