"""verifiers 0.4: the loop around an Episode, run in this process so that it can send a pruned history."""

import json
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp
import verifiers.v1 as vf
from verifiers.v1.clients import resolve_client
from verifiers.v1.dialects.chat import ChatDialect
from verifiers.v1.errors import ProviderError
from verifiers.v1.runtimes import ProgramResult

from searcharena.common.retries import Transient, is_transient, with_retries_async
from searcharena.core.episode import Episode
from searcharena.core.errors import Fault, PromptTooLong
from searcharena.core.steps import Message
from searcharena.hosts.common import off_loop
from searcharena.hosts.refusals import NEUTRAL_TOKENS, reply_or_end
from searcharena.models.answers import as_mistake, read_answer
from searcharena.models.apis import APIS
from searcharena.models.history import REPAIRS
from searcharena.models.overflow import is_overflow
from searcharena.models.refusals import Refusal
from searcharena.models.replies import Reply, Unreadable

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
        trace.state.ask_briefly = partial(_ask_briefly, ctx, trace, request)
        # aiohttp, because a session costs next to nothing; verifiers sets the time limits.
        async with aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {secret}"}, timeout=aiohttp.ClientTimeout()
        ) as session:
            while not episode.done:
                history = episode.messages()
                if is_replaced:
                    history = system + [m for m in history if m["role"] != "system"]
                ask = partial(_complete, session, f"{endpoint}/chat/completions", request, history)
                if reply := await reply_or_end(episode, ask, trace.state.ask_briefly):
                    await off_loop(episode.act, reply.message, truncated=reply.truncated)
        return ProgramResult(exit_code=0, stdout="", stderr="")


async def _ask_briefly(ctx: Any, trace: vf.Trace, request: dict[str, Any], messages: list[Message]) -> None:
    """Through a client of its own, since all that goes to the endpoint is in the trace, and is trained on."""
    if trace.stop_condition and not trace.is_timeout:
        raise Fault("A limit of verifiers refused the turn.")
    dialect, sampling = ChatDialect(), ctx.sampling.model_copy(update={"max_tokens": NEUTRAL_TOKENS})
    body = dialect.apply_overrides({**request, "messages": messages}, ctx.model, sampling)
    client = resolve_client(ctx.client)
    try:
        response = await client.get_response(dialect, body, sampling)
        with suppress(Unreadable):
            read_answer(json.dumps(response.raw).encode(), APIS["chat"])
    except (ProviderError, Refusal) as error:
        raise Fault(str(error)) from error
    finally:
        await client.close()


async def _complete(
    session: aiohttp.ClientSession, url: str, request: dict[str, Any], history: list[Message]
) -> Reply:
    async def post() -> Reply:
        nonlocal history
        try:
            async with session.post(url, json={**request, "messages": history}) as response:
                if not response.ok:
                    raise Refusal(response.status, await response.text())
                return read_answer(await response.read(), APIS["chat"])
        except Unreadable as output:
            return as_mistake(output, "tools" in request)
        except Refusal as error:
            refusal = error
        status, text = refusal.status, refusal.unreadable_output()
        problem = f"The model server answered {status}: {refusal.body[:300]}"
        if text is None and is_overflow(status, refusal.body):
            raise PromptTooLong(problem)
        # A 500 is no reason to drop the model's reasoning, which the last repair does.
        for repair in {400: REPAIRS, 422: REPAIRS, 500: REPAIRS[:1]}.get(status, ()):
            if (mended := repair(history)) != history:
                history = mended
                return await post()
        if text is not None:
            return as_mistake(Unreadable(text), "tools" in request)
        raise (Transient if is_transient(status) else Fault)(problem)

    return await with_retries_async(post, RETRIES)


class EnvConfig(vf.EnvConfig):
    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())
    """Runs here. verifiers' default is a remote sandbox, which needs a login."""


class Env(vf.Env[EnvConfig]):
    async def run(self, task: vf.Task, agents: vf.Agents) -> None:
        await agents.agent.run(task)
