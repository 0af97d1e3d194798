"""verifiers 0.4: the loop around an Episode, run in this process so that it can send a pruned history."""

from typing import Any

import aiohttp
import verifiers.v1 as vf
from verifiers.v1.runtimes import ProgramResult

from searcharena.episode import Episode
from searcharena.errors import Fault, PromptTooLong
from searcharena.hosts.common import off_loop
from searcharena.models.chat import parseable
from searcharena.models.overflow import is_overflow
from searcharena.retries import Transient, is_transient, with_retries_async
from searcharena.steps import Message
from searcharena.text import tidy_json

RETRIES = 3


class Harness(vf.Harness[vf.HarnessConfig]):
    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: Any,
        trace: vf.Trace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: vf.TaskData,
    ) -> ProgramResult:
        """If a limit of verifiers refuses a turn, this raises, and the episode is scored as it stands."""
        episode: Episode = trace.state.episode
        # The environment's own instructions are in its messages already, wherever its dialect puts them.
        is_replaced = data.system_prompt != episode.env.system_prompt
        system = [{"role": "system", "content": data.system_prompt}] if data.system_prompt else []
        request = {"model": ctx.model, **({"tools": episode.tools} if episode.tools else {})}
        if stop := episode.env.dialect.stop_strings:
            request["stop"] = list(stop)
        # aiohttp, because a session costs next to nothing; verifiers sets the time limits.
        async with aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {secret}"}, timeout=aiohttp.ClientTimeout()
        ) as session:
            while not episode.done:
                history = episode.messages()
                if is_replaced:
                    history = system + [m for m in history if m["role"] != "system"]
                try:
                    choice = await _complete(session, f"{endpoint}/chat/completions", request, history)
                except PromptTooLong as refusal:
                    episode.overflow(refusal)
                    break
                await off_loop(
                    episode.act, choice["message"], truncated=choice.get("finish_reason") == "length"
                )
        return ProgramResult(exit_code=0, stdout="", stderr="")


async def _complete(
    session: aiohttp.ClientSession, url: str, request: dict[str, Any], history: list[Message]
) -> dict[str, Any]:
    async def post() -> dict[str, Any]:
        nonlocal history
        async with session.post(url, json={**request, "messages": history}) as response:
            if response.ok:
                choice: dict[str, Any] = tidy_json((await response.json())["choices"][0])
                if choice.get("finish_reason") in ("error", "abort"):
                    raise Fault("The model server broke off its reply")
                return {**choice, "message": {"content": None, **choice["message"]}}
            status, words = response.status, await response.text()
        if is_overflow(status, words):
            raise PromptTooLong(f"The model server answered {status}: {words[:300]}")
        if status in (400, 422, 500) and (mended := parseable(history)) != history:
            history = mended
            return await post()
        raise (Transient if is_transient(status) else Fault)(
            f"The model server answered {status}: {words[:300]}"
        )

    return await with_retries_async(post, RETRIES)


class EnvConfig(vf.EnvConfig):
    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())
    """Runs here. verifiers' default is a remote sandbox, which needs a login."""


class Env(vf.Env[EnvConfig]):
    async def run(self, task: vf.Task, agents: vf.Agents) -> None:
        await agents.agent.run(task)
