"""Inspect: any environment as a task.

The solver is the runner's loop, with Inspect's model. It sends the episode's own prompt at each turn, so
dropped text is gone, and keeps the steps in the sample's store, from which the scorer scores them.
"""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from tenacity import RetryError

from searcharena import envs
from searcharena.core.env import Env
from searcharena.core.episode import Episode
from searcharena.core.errors import Fault, PromptTooLong, UsageError, require
from searcharena.core.steps import Message, Step, Stop
from searcharena.hosts.common import find, in_order, off_loop
from searcharena.hosts.refusals import NEUTRAL_TOKENS, reply_or_end
from searcharena.models.overflow import is_overflow

require("inspect_ai", "inspect")

from inspect_ai import Task, task  # noqa: E402
from inspect_ai import model as chat  # noqa: E402
from inspect_ai import scorer as scoring  # noqa: E402
from inspect_ai.dataset import MemoryDataset, Sample  # noqa: E402
from inspect_ai.solver import Generate, Solver, TaskState, solver  # noqa: E402
from inspect_ai.tool import ToolCall, ToolInfo  # noqa: E402
from inspect_ai.util import LimitExceededError  # noqa: E402

__all__ = ["arena"]

_STEPS = "searcharena_steps"


@task
def arena(env: str | type[Env] | Env = "context-1", **arguments: Any) -> Task:
    """`env` is a name, `module:Class` or a class, with its arguments, or an environment that is loaded."""
    if not isinstance(env, Env):
        env = envs.load(env, **{**envs.env_type(env).command_line_defaults(arguments), **arguments})
    elif arguments:
        raise UsageError("That environment is loaded already. Give its arguments to searcharena.load.")
    samples = [
        Sample(
            drawn.task.question,
            target=list(drawn.task.answers),
            id=drawn.task.id,
            metadata={**drawn.task.tags, "difficulty": drawn.task.difficulty, "position": drawn.position},
        )
        for drawn in in_order(env)
    ]
    return Task(
        MemoryDataset(samples, name=env.name),
        solver=_solver(env),
        scorer=_scorer(env),
        fail_on_error=False,  # a fault costs its own sample only
        display_name=env.name,
        version=env.version,
    )


def _start(env: Env, state: TaskState) -> Episode:
    return env.start(find(env, state.metadata["position"], str(state.sample_id)))


def _solver(env: Env) -> Solver:
    @solver
    def play() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            episode = _start(env, state)
            try:
                await _play(episode, state)
            except LimitExceededError as limit:
                # The model spends tokens and messages, but time also passes when a server hangs.
                if limit.type not in ("time", "working") and not episode.done:
                    episode.end(Stop.TOKEN_LIMIT)
                raise
            finally:
                state.store.set(_STEPS, [step.to_json() for step in episode.steps])
            return state

        return solve

    return play()


async def _play(episode: Episode, state: TaskState) -> None:
    tools = [ToolInfo(**tool["function"]) for tool in episode.tools]
    config = chat.GenerateConfig(stop_seqs=list(episode.env.dialect.stop_strings) or None)

    async def ask_briefly(messages: list[Message]) -> None:
        brief = config.merge(chat.GenerateConfig(max_tokens=NEUTRAL_TOKENS, max_retries=0))
        await _generate(await chat.messages_from_openai(messages), tools, brief)

    replies: list[chat.ChatMessageAssistant] = []
    state.messages = list(_prompt(episode, replies))
    while not episode.done:
        output = await reply_or_end(episode, partial(_generate, state.messages, tools, config), ask_briefly)
        if output is None:
            return
        state.output = output
        replies.append(output.message)
        await off_loop(episode.act, _as_openai(output.message), truncated=output.stop_reason == "max_tokens")
        state.messages = list(_prompt(episode, replies))


async def _generate(
    messages: list[chat.ChatMessage], tools: list[ToolInfo], config: chat.GenerateConfig
) -> chat.ModelOutput:
    try:
        output = await chat.get_model().generate(messages, tools, config=config)
    except (RuntimeError, RetryError) as error:
        # Inspect knows only some servers' words for a prompt that is too long.
        words = getattr(error, "provider_message", None) or ""
        if is_overflow(getattr(error, "status_code", None) or 0, words):
            raise PromptTooLong(words[:300]) from error
        raise Fault(f"The model server failed: {words[:300] or repr(error)[-300:]}") from error
    if output.stop_reason == "model_length":
        raise PromptTooLong(output.completion[:300])
    if output.error and output.stop_reason != "content_filter":
        raise Fault(f"The model server broke off its reply: {output.error[:300]}")
    return output


def _as_openai(reply: chat.ChatMessageAssistant) -> Message:
    calls = []
    for call in reply.tool_calls or ():
        # Inspect doesn't keep arguments that it can't parse. Any broken JSON gets the same answer.
        arguments = "{" if call.parse_error else json.dumps(call.arguments, default=str)
        function = {"name": call.function, "arguments": arguments}
        calls.append({"id": call.id, "type": "function", "function": function})
    parts = reply.content if isinstance(reply.content, list) else []
    thoughts = (part for part in parts if isinstance(part, chat.ContentReasoning) and not part.redacted)
    further = {"reasoning_content": "".join(part.reasoning for part in thoughts), "tool_calls": calls}
    return {"content": reply.text, **{name: value for name, value in further.items() if value}}


def _prompt(episode: Episode, replies: Sequence[chat.ChatMessageAssistant]) -> Iterator[chat.ChatMessage]:
    """The model's own turns go back as Inspect gave them, since some providers sign their reasoning."""
    calls: Iterator[ToolCall] = iter(())
    for turn, message in episode.prompt():
        role, content = message["role"], message["content"]
        if role == "system":
            yield chat.ChatMessageSystem(content=content)
        elif role == "user":
            yield chat.ChatMessageUser(content=content)
        elif role == "tool":
            call = next(calls)
            yield chat.ChatMessageTool(content=content, tool_call_id=call.id, function=call.function)
        else:
            reply = replies[turn - 1]
            if reply.text != content:  # a dialect of tags cuts a turn at its action, or closes its tag
                reply = reply.model_copy(deep=True)
                reply.text = content
            calls = iter(reply.tool_calls or ())
            yield reply


@scoring.metric(scores="unreduced")
def means() -> scoring.Metric:
    """The mean of each of the environment's metrics, over the episodes that have it."""

    def compute(scores: list[scoring.SampleScore]) -> scoring.Value:
        values = defaultdict(list)
        for sample in scores:
            for name, value in (sample.score.metadata or {}).get("metrics", {}).items():
                values[name].append(value)
        return {name: statistics.fmean(numbers) for name, numbers in values.items()}

    return compute


def _scorer(env: Env) -> scoring.Scorer:
    @scoring.scorer(metrics=[scoring.mean(), scoring.stderr(), means()])
    def reward() -> scoring.Scorer:
        async def score(state: TaskState, target: scoring.Target) -> scoring.Score:
            episode = _start(env, state)
            episode.steps += map(Step.from_json, state.store.get(_STEPS, []))
            if not episode.done:
                return scoring.Score.unscored(explanation="The episode was stopped before its end.")
            try:
                result = episode.score()
            except Fault as fault:
                return scoring.Score.unscored(explanation=str(fault))
            metrics = {name: float(value) for name, value in result.metrics.items()}
            return scoring.Score(
                value=float(result.reward),
                answer=episode.ending.answer if episode.ending else None,
                metadata={"stop": str(episode.stop), "metrics": metrics},
            )

        return score

    return reward()
