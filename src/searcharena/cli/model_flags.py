"""The flags that describe a model or a judge, stated once for every command that takes one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from searcharena.cli.options import json_object
from searcharena.core.errors import UsageError
from searcharena.models.model import Model

Command = Callable[..., None]

_BODY = '{"reasoning_effort": "low"}'


def model_from_flags(
    model: Annotated[
        str | None, Option("--model", "-m", help="A model on an OpenAI-compatible server.")
    ] = None,
    base_url: Annotated[
        str | None, Option("--base-url", "-b", metavar="URL", help="The server's address.")
    ] = None,
    key_var: Annotated[
        str | None, Option("--key-var", "-k", metavar="KEY_VAR", help="The variable that holds the key.")
    ] = None,
    max_tokens: Annotated[
        int | None, Option("--max-tokens", "-t", min=1, help="The limit on each reply; 32,768.")
    ] = None,
    temperature: Annotated[float | None, Option("--temperature", "-T", min=0)] = None,
    timeout: Annotated[float, Option(min=0.01, help="Seconds to wait for one reply.")] = Model.timeout,
    retries: Annotated[int, Option(min=0, help="Further tries after a failed request.")] = Model.retries,
    api: Annotated[
        str | None,
        Option(metavar="chat|responses", help="The default is chat, unless the server asks for responses."),
    ] = None,
    extra_body: Annotated[
        str | None,
        Option(metavar="JSON", help="Further fields for each request, such as reasoning_effort or top_p."),
    ] = None,
) -> Model | None:
    if not model:
        if base_url or key_var:
            raise UsageError("-b and -k need a model: pass -m MODEL too.")
        if api or extra_body:
            raise UsageError("--api and --extra-body need a model: pass -m MODEL too.")
        return None
    return Model(
        model,
        base_url,
        key_var,
        max_tokens=max_tokens,
        temperature=temperature,
        timeout=timeout,
        retries=retries,
        api=api,
        extra_body=json_object(extra_body, "--extra-body", _BODY) if extra_body else None,
    )


def judge_from_flags(
    judge: Annotated[
        str | None, Option(metavar="MODEL", help="A model to ask about the answers that the matcher refuses.")
    ] = None,
    judge_url: Annotated[str | None, Option(metavar="URL", help="The judge's server.")] = None,
    judge_key: Annotated[
        str | None, Option(metavar="KEY_VAR", help="The variable that holds the judge's key.")
    ] = None,
    judge_api: Annotated[str | None, Option(metavar="chat|responses", help="The judge's API.")] = None,
    judge_extra_body: Annotated[
        str | None, Option(metavar="JSON", help="Further fields for the judge's requests.")
    ] = None,
) -> dict[str, Any]:
    """The judge's flags as arguments of an environment."""
    body = json_object(judge_extra_body, "--judge-extra-body", _BODY) if judge_extra_body else None
    return {
        "judge": judge,
        "judge_url": judge_url,
        "judge_key_var": judge_key,
        "judge_api": judge_api,
        "judge_extra_body": body,
    }


def from_flags(parameter: str, build: Callable[..., Any]) -> Callable[[Command], Command]:
    """Gives a command the flags of `build`, in the place of its `parameter`, which gets what they build."""
    flags = inspect.signature(build).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**given: Any) -> None:
            built = build(**{name: given.pop(name) for name in flags})
            command(**given, **{parameter: built})

        shown: list[inspect.Parameter] = []
        for own in inspect.signature(command).parameters.values():
            shown += flags.values() if own.name == parameter else [own]
        shown = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in shown]
        with_flags.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {each.name: each.annotation for each in shown}
        return with_flags

    return decorate


with_model = from_flags("model", model_from_flags)
with_judge = from_flags("judging", judge_from_flags)
