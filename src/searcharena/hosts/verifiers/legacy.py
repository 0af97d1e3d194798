"""verifiers 0.3: a MultiTurnEnv whose prompts and rewards are the Episode's."""

import itertools
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from statistics import fmean
from typing import Any, Self

import verifiers as vf
from datasets import Dataset
from pydantic import Field, model_validator
from verifiers.types import AssistantMessage, State, SystemMessage, TimeSpan, ToolMessage, UserMessage

from searcharena.core.config import Config
from searcharena.core.env import Env
from searcharena.core.episode import Episode
from searcharena.core.errors import Fault, PromptTooLong
from searcharena.core.steps import Message, Stop
from searcharena.hosts.common import (
    Draw,
    find,
    for_training,
    in_order,
    load_splits,
    off_loop,
    over_file,
    source_of,
)
from searcharena.hosts.refusals import NEUTRAL_TOKENS, end_late, reply_or_end
from searcharena.models.history import parseable
from searcharena.models.overflow import is_overflow


class StepCounting(Config):
    """verifiers tells no training step, so steps are counted from the tasks handed out."""

    tasks_per_step: int | None = Field(None, ge=1)
    num_training_steps: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.tasks_per_step is None) != (self.num_training_steps is None):
            raise ValueError("tasks_per_step and num_training_steps go together. Give both.")
        return self


def load(name: str | type[Env], arguments: Mapping[str, Any]) -> "Environment":
    rest = dict(arguments)
    rest = over_file(rest.pop("arguments_file", None), rest)
    counting = StepCounting.parse({key: rest.pop(key) for key in StepCounting.model_fields if key in rest})
    return Environment(load_splits(name, rest), counting)


class Environment(vf.MultiTurnEnv):
    def __init__(self, splits: dict[str, Env], counting: StepCounting) -> None:
        self.splits = splits
        train, held_out = splits["train"], "eval" if "eval" in splits else "train"
        length = (counting.tasks_per_step or 0) * (counting.num_training_steps or 0) or None
        super().__init__(
            dataset=lambda: self._rows(
                "train", itertools.islice(for_training(train, counting.tasks_per_step), length)
            ),
            eval_dataset=lambda: self._rows(held_out, in_order(splits[held_out])),
            tool_defs=[tool["function"] for tool in train.tools],
        )
        # The parent puts a rubric in a group, which writes zeros for the metrics that a fault lacks.
        self.rubric = Rubric(funcs=[scored_reward, num_turns], weights=[1.0, 0.0])

    def _rows(self, split: str, draws: Iterable[Draw]) -> Dataset:
        def row(position: int, task: Any, step: int | None, epoch: int) -> dict[str, Any]:
            info = {"task_id": task.id, "difficulty": task.difficulty, "split": split, "position": position}
            prompt = Episode(self.splits[split], task).messages()
            return {
                "prompt": prompt,
                "answer": " | ".join(task.answers),
                "info": {
                    **info,
                    "training_step": step,
                    "epoch": epoch,
                    "source": source_of(self.splits[split], task),
                },
            }

        return Dataset.from_list([row(*draw) for draw in draws])

    async def setup_state(self, state: State) -> None:
        info = state["info"]
        env = await off_loop(self.splits[info["split"]].in_epoch, info.get("epoch") or 0)
        task = await off_loop(find, env, info["position"], info["task_id"])
        state["episode"] = env.start(task, training_step=info.get("training_step"))
        state["replies"] = {}
        if stop := env.dialect.stop_strings:
            given = state["sampling_args"] or {}
            own = given.get("stop") or []
            state["sampling_args"] = {**given, "stop": [*([own] if isinstance(own, str) else own), *stop]}

    async def get_prompt_messages(self, state: State) -> list[Any]:
        """The episode's prompt, with the model's own messages as they came, but cut or closed at a tag."""
        episode = state["episode"]

        def reply(turn: int, logged: Message) -> Any:
            own = state["replies"].get(turn, AssistantMessage(content=""))
            has_tags = episode.env.dialect.stop_strings
            return own.model_copy(update={"content": logged["content"]}) if has_tags else own

        return [
            reply(turn, message) if message["role"] == "assistant" else _typed(message)
            for turn, message in episode.prompt()
        ]

    async def get_model_response(self, state: State, prompt: list[Any], *args: Any, **kwargs: Any) -> Any:
        episode = state["episode"]

        async def ask() -> Any:
            try:
                return await self._ask(state, prompt, *args, **kwargs)
            except Fault as fault:
                mended = parseable(episode.messages())
                if _status(fault) not in (400, 422, 500) or mended == episode.messages():
                    raise
            repaired = [_with_arguments(old, new) for old, new in zip(prompt, mended, strict=True)]
            return await self._ask(state, repaired, *args, **kwargs)

        try:
            response = await reply_or_end(episode, ask, partial(self._ask_briefly, state))
        except Fault as fault:
            raise vf.ModelError(str(fault)) from fault.__cause__
        if response is None:
            raise vf.OverlongPromptError if episode.stop is Stop.CONTEXT_LIMIT else _Refused
        return response

    async def _ask(self, state: State, prompt: list[Any], *args: Any, **kwargs: Any) -> Any:
        """verifiers knows the wording of fewer servers for a prompt that is too long."""
        try:
            return await super().get_model_response(state, prompt, *args, **kwargs)
        except (vf.ModelError, vf.OverlongPromptError) as error:
            if _is_silence(error):
                raise
            cause = error.__cause__ or error
            is_too_long = is_overflow(getattr(cause, "status_code", 0), str(cause))
            kind = PromptTooLong if is_too_long or isinstance(error, vf.OverlongPromptError) else Fault
            raise kind(str(cause)) from cause

    async def _ask_briefly(self, state: State, messages: list[Message]) -> None:
        given = state["sampling_args"] or {}
        limit = "max_completion_tokens" if "max_completion_tokens" in given else "max_tokens"
        # With no trajectory, since a token client would take the prompt for the rollout's next one.
        apart = State({**state, "trajectory": []})
        with suppress(vf.EmptyModelResponseError):
            await self._ask(
                apart, list(map(_typed, messages)), sampling_args={**given, limit: NEUTRAL_TOKENS}
            )

    async def add_model_response(self, state: State, prompt_messages: list[Any], response: Any) -> None:
        """Act at once: the parent would skip a turn that a limit makes the last."""
        await super().add_model_response(state, prompt_messages, response)
        began = time.time()
        await self.env_response(state["trajectory"][-1]["completion"], state)
        state["timing"].env.spans.append(TimeSpan(start=began, end=time.time()))

    async def env_response(self, messages: list[Any], state: State, **kwargs: Any) -> list[Any]:
        """The results go into the episode, from which every prompt is made anew."""
        steps = state["episode"].steps
        state["replies"][steps[-1].turn + 1 if steps else 1] = messages[-1]
        reply = messages[-1].model_dump(exclude_none=True)
        calls = [
            {
                "id": call["id"],
                "type": "function",
                "function": {key: call[key] for key in ("name", "arguments")},
            }
            for call in reply.get("tool_calls", ())
        ]
        truncated = bool(state["trajectory"][-1]["response"].message.is_truncated)
        try:
            await off_loop(state["episode"].act, {**reply, "tool_calls": calls}, truncated=truncated)
        except Fault as fault:
            raise vf.InfraError(str(fault)) from fault
        return []

    @vf.stop(priority=200)
    async def episode_ended(self, state: State) -> bool:
        if isinstance(state["error"], _Refused):
            state["error"] = None
        if _is_silence(state["error"]):
            # Saying nothing is a reply. As an error, it would be a way out of a low score.
            state["error"] = None
            state["episode"].act({"content": ""})
        return state["error"] is None and state["episode"].done

    async def render_completion(self, state: State) -> None:
        messages = await self.get_prompt_messages(state) if "episode" in state else []
        state["completion"] = messages[len(state["prompt"]) :]

    @vf.cleanup
    async def end_if_late(self, state: State) -> None:
        """verifiers would score a time-out as it stands, even if the server hangs for every request."""
        if state["error"] is not None or not state.get("timed_out"):
            return
        try:
            if "episode" not in state:
                raise Fault("The rollout ran out of time before it began.")
            await end_late(state["episode"], partial(self._ask_briefly, state), self.timeout_seconds)
        except Fault as fault:
            state["error"] = vf.InfraError(str(fault))


class Rubric(vf.Rubric):
    """A rollout with an error gets no metrics and no advantage, so `scored_reward` leaves it out.

    It has to have a reward, since None and NaN both crash vf-eval's summary. It gets the mean of its group,
    which moves no baseline, in whatever way a trainer computes one.
    """

    async def score_rollout(self, state: State) -> None:
        if state["error"] is None:
            # Scored here, because the parent turns an exception in a reward function into 0.
            try:
                state["score"] = state["episode"].score()
            except Fault as fault:
                state["error"] = vf.InfraError(str(fault))
        if state["error"] is not None:
            state["reward"], state["metrics"] = 0.0, {}
            return
        await super().score_rollout(state)
        state["metrics"].update(state["score"].metrics)

    async def score_group(self, states: list[State]) -> None:
        for state in states:
            await self.score_rollout(state)
        baseline = fmean([state["reward"] for state in states if state["error"] is None] or [0.0])
        for state in states:
            if state["error"] is not None:
                state["reward"] = baseline
            state["advantage"] = state["reward"] - baseline
            for step in state["trajectory"]:
                step["reward"], step["advantage"] = state["reward"], state["advantage"]


def scored_reward(state: State) -> float:
    return float(state["score"].reward)


def num_turns(state: State) -> float:
    return len(state["trajectory"])


class _Refused(vf.Error):
    """Stops the parent's loop, once a refusal has ended the episode. It is no error of the rollout."""


def _is_silence(error: BaseException | None) -> bool:
    return isinstance(error, vf.EmptyModelResponseError) and "no content" in str(error)


def _status(fault: Fault) -> int:
    return getattr(fault.__cause__, "status_code", 0)


def _typed(message: Message) -> Any:
    kinds = {"system": SystemMessage, "user": UserMessage, "tool": ToolMessage, "assistant": AssistantMessage}
    if calls := message.get("tool_calls"):
        message = {**message, "tool_calls": [{"id": call["id"], **call["function"]} for call in calls]}
    return kinds[message["role"]](**message)


def _with_arguments(message: Any, source: Message) -> Any:
    if not source.get("tool_calls"):
        return message
    pairs = zip(message.tool_calls, source["tool_calls"], strict=True)
    calls = [call.model_copy(update=new["function"]) for call, new in pairs]
    return message.model_copy(update={"tool_calls": calls})
