"""`/mcp`: the four actions as MCP tools, on an episode that was reset over HTTP.

It answers a bare request, with no handshake and no Accept header, and beside OpenEnv's older SDK. The
SDK's own HTTP transport does none of that, so only `searcharena mcp` is built on it.
"""

import json
from typing import Any

from fastapi import Request, Response

from searcharena import __version__
from searcharena.core.errors import unknown
from searcharena.server.sessions import Sessions
from searcharena.server.wire import Refusal, read_json, respond

VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26")

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS = -32700, -32600, -32601, -32602
SERVER_ERROR = -32000


async def handle(request: Request, sessions: Sessions) -> Response:
    try:
        message = await read_json(request)
    except Refusal as refusal:
        return _error(None, PARSE_ERROR, str(refusal))
    if not isinstance(message, dict):
        return _error(None, INVALID_REQUEST, "Expected one JSON-RPC request, as an object.")
    number, method, params = message.get("id"), message.get("method"), message.get("params") or {}
    if message.get("jsonrpc") != "2.0" or not isinstance(method, str) or not isinstance(params, dict):
        shape = '{"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {}}'
        return _error(number, INVALID_REQUEST, f"Expected a request such as {shape}.")
    if method.startswith("notifications/"):
        return Response(status_code=202)
    try:
        result = await _result(method, params, request.query_params.get("episode_id"), sessions)
    except Refusal as refusal:
        code = INVALID_PARAMS if refusal.code == "VALIDATION_ERROR" else SERVER_ERROR
        return _error(number, code, str(refusal), data={"code": refusal.code, "fault": refusal.fault})
    if result is None:
        return _error(number, METHOD_NOT_FOUND, f"Unknown method {method[:100]!r}. Try tools/list.")
    return respond({"jsonrpc": "2.0", "id": number, "result": result})


async def _result(
    method: str, params: dict[str, Any], episode_id: str | None, sessions: Sessions
) -> dict[str, Any] | None:
    match method:
        case "initialize":
            asked = params.get("protocolVersion")
            return {
                "protocolVersion": asked if asked in VERSIONS else VERSIONS[0],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "search-rl", "version": __version__},
                "instructions": sessions.env.system_prompt,
            }
        case "ping":
            return {}
        case "tools/list":
            functions = (tool["function"] for tool in sessions.env.tools)
            return {
                "tools": [
                    {"name": f["name"], "description": f["description"], "inputSchema": f["parameters"]}
                    for f in functions
                ]
            }
        case "tools/call":
            name, named = str(params.get("name")), params.get("episode_id")
            if name not in sessions.env.toolbox:
                raise Refusal(422, "VALIDATION_ERROR", unknown("tool", name, sessions.env.toolbox))
            # A malformed request is the client's error. Wrong values are the model's, which is told.
            if not isinstance(arguments := params.get("arguments"), dict | None):
                raise Refusal(422, "VALIDATION_ERROR", "arguments must be a JSON object.")
            session = sessions.find(sessions.http, episode_id if named is None else str(named))
            reply = await sessions.step(session, name, json.dumps(arguments or {}))
            step = session.episode.steps[-1]
            content = [{"type": "text", "text": step.text}]
            return {"content": content, "structuredContent": reply, "isError": step.error}
    return None


def _error(number: Any, code: int, message: str, **more: Any) -> Response:
    return respond({"jsonrpc": "2.0", "id": number, "error": {"code": code, "message": message, **more}})
