"""`/ws`: each socket plays its own episodes, one after another."""

from contextlib import suppress
from typing import Any

from fastapi import WebSocket, WebSocketDisconnect
from pydantic_core import to_json

from searcharena.server.actions import SearchAction
from searcharena.server.sessions import Caller, Sessions
from searcharena.server.wire import Refusal, ResetRequest, decode, validate

TRY_AGAIN_LATER = 1013


async def converse(socket: WebSocket, sessions: Sessions) -> None:
    caller = Caller(private=True)
    try:
        with suppress(WebSocketDisconnect):
            await socket.accept()
            while (frame := await socket.receive())["type"] == "websocket.receive":
                try:
                    answer = await _answer(frame.get("text"), sessions, caller)
                except Refusal as refusal:
                    answer = {"type": "error", "data": refusal.data()}
                if answer is None:
                    return await socket.close()
                await socket.send_text(to_json(answer).decode())
                if answer["data"].get("code") == "CAPACITY_REACHED":
                    return await socket.close(TRY_AGAIN_LATER)
    finally:
        sessions.drop(caller)


async def _answer(text: str | None, sessions: Sessions, caller: Caller) -> dict[str, Any] | None:
    if text is None:
        raise Refusal(422, "INVALID_JSON", "Send JSON in a text frame, not a binary one.")
    match decode(text):
        case {"type": "step"} as message:
            data = message.get("data")
            if isinstance(data, dict) and "action" in data:
                raise Refusal(422, "VALIDATION_ERROR", 'On a socket, "data" is the action, with no wrapper.')
            action = validate(SearchAction, data)
            reply = await sessions.step(sessions.find(caller), *action.as_call())
            return {"type": "observation", "data": reply}
        case {"type": "reset"} as message:
            data = message.get("data")
            request = validate(ResetRequest, {} if data is None else data)
            return {"type": "observation", "data": sessions.reset(caller, request)}
        case {"type": "state"}:
            return {"type": "state", "data": sessions.state(caller)}
        case {"type": "close"}:
            return None
        case dict():
            raise Refusal(422, "UNKNOWN_TYPE", '"type" must be reset, step, state or close.')
    raise Refusal(422, "VALIDATION_ERROR", 'Expected a JSON object, such as {"type": "reset"}.')
