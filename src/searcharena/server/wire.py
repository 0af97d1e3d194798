"""Reading requests and writing replies, alike over HTTP, sockets and MCP."""

import logging
from typing import Any, TypeVar

from fastapi import Request, Response
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json, to_json

from searcharena.core.config import Config, explain
from searcharena.core.errors import Fault
from searcharena.server.actions import Payload, SearchAction

MAX_MESSAGE_BYTES = 4 * 2**20

log = logging.getLogger(__name__)

Model = TypeVar("Model", bound=BaseModel)


class Refusal(Exception):
    """A request that gets an error in place of a result: an HTTP status, and a code for sockets."""

    def __init__(self, status: int, code: str, message: str, *, fault: bool = False) -> None:
        super().__init__(message)
        self.status, self.code, self.fault = status, code, fault

    def data(self) -> dict[str, Any]:
        return {"message": str(self), "code": self.code, "fault": self.fault}

    def response(self) -> Response:
        return respond({"detail": str(self), "code": self.code, "fault": self.fault}, self.status)


def failure(error: Exception) -> Refusal:
    """The refusal for a failure on our side. Only a Fault's text is fit to be sent."""
    known = isinstance(error, Fault)
    log.error("A request failed: %s: %s", type(error).__name__, error, exc_info=None if known else error)
    cause = str(error) if known else f"{type(error).__name__}; see the server's log"
    return Refusal(503, "EXECUTION_ERROR", f"The server failed, so nothing is scored: {cause}", fault=True)


class ResetRequest(Config, coerce_numbers_to_str=True):
    seed: int | None = Field(None, ge=-(2**128), le=2**128)
    episode_id: str | None = Field(None, min_length=1, max_length=255)
    task_id: str | None = None
    difficulty: str | None = Field(None, max_length=255)
    training_step: int | None = Field(None, ge=0, le=2**63)


class StepRequest(Payload):
    action: SearchAction
    episode_id: str | None = None
    timeout_s: float | None = Field(None, description="Part of OpenEnv's request; not used")
    request_id: str | None = Field(None, description="Part of OpenEnv's request; not used")


def check_size(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise Refusal(413, "VALIDATION_ERROR", f"A message may have {MAX_MESSAGE_BYTES:,} bytes at most.")


def decode(raw: str | bytes) -> Any:
    check_size(len(raw))
    try:
        return from_json(raw, allow_inf_nan=False, cache_strings="keys")
    except ValueError as error:
        hint = " A \\u escape must not be half of a surrogate pair." if "escape" in str(error) else ""
        raise Refusal(422, "INVALID_JSON", f"This is not valid JSON: {error}.{hint}") from None


def validate(model: type[Model], value: Any) -> Model:
    if not isinstance(value, dict):
        raise Refusal(422, "VALIDATION_ERROR", "Expected a JSON object.")
    try:
        return model.model_validate(value)
    except ValidationError as error:
        # Spelling out a hundred thousand errors would hold up every other caller.
        count = error.error_count()
        message = explain(error)[:1000] if count <= 1000 else f"{count:,} fields are unknown or invalid."
        raise Refusal(422, "VALIDATION_ERROR", message) from None


async def read_body(request: Request) -> bytes:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        check_size(len(body))
    return bytes(body)


async def read_json(request: Request) -> Any:
    """The body, whatever its stated type, since `curl -d` calls JSON a form. None or null is `{}`."""
    value = decode((await read_body(request)).strip() or b"null")
    return {} if value is None else value


def respond(value: Any, status: int = 200) -> Response:
    return Response(to_json(value), status, media_type="application/json")
