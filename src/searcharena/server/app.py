"""The routes. One index serves every connection."""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fastapi import FastAPI, Request, Response, WebSocket
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.requests import ClientDisconnect

from searcharena import __version__
from searcharena.envs.search_rl.env import SearchRL
from searcharena.retrieval.corpus import Corpus
from searcharena.server import mcp, playground, sockets
from searcharena.server.actions import Observation, SearchAction, State
from searcharena.server.guard import Guard
from searcharena.server.retrieve import RetrieveRequest, retrieve
from searcharena.server.sessions import Sessions
from searcharena.server.settings import Settings
from searcharena.server.wire import Refusal, ResetRequest, StepRequest, read_json, respond, validate

DESCRIPTION = "Search a corpus, read chunks into a bounded context, prune it, and answer with the evidence."
PROTOCOL_VERSION = "1.0.0"
"""OpenEnv's validator reads the version of its HTTP protocol from the OpenAPI document."""
RETRIEVE_THREADS = 16


def create_app(env: SearchRL | None, corpus: Corpus | None, settings: Settings) -> FastAPI:
    # FastAPI's pages of API docs are off, because they load scripts from a CDN.
    app = FastAPI(
        title="search-rl", description=DESCRIPTION, version=PROTOCOL_VERSION, docs_url=None, redoc_url=None
    )
    token = settings.token.get_secret_value() if settings.token else None
    app.add_middleware(Guard, token=token, host=settings.host)
    sessions = Sessions(env, settings.max_episodes, settings.idle_seconds)
    # Batches have threads of their own, so that they can't take all of those that episodes need.
    batches = ThreadPoolExecutor(RETRIEVE_THREADS, "retrieve")

    @app.exception_handler(Refusal)
    async def refuse(request: Request, refusal: Refusal) -> Response:
        return refusal.response()

    @app.exception_handler(ClientDisconnect)
    async def hang_up(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=400)

    @app.post("/reset", openapi_extra=_takes(ResetRequest))
    async def reset(request: Request) -> Response:
        """Begin an episode."""
        if settings.workers > 1:
            message = "With several workers, the next request may reach another. Use /ws, or --workers 1."
            raise Refusal(409, "EXECUTION_ERROR", message)
        return respond(sessions.reset(sessions.http, validate(ResetRequest, await read_json(request))))

    @app.post("/step", openapi_extra=_takes(StepRequest))
    async def step(request: Request) -> Response:
        """Take one action."""
        body = validate(StepRequest, await read_json(request))
        named = request.query_params.get("episode_id") if body.episode_id is None else body.episode_id
        return respond(await sessions.step(sessions.find(sessions.http, named), *body.action.as_call()))

    @app.get("/state", response_model=State)
    async def state(episode_id: str | None = None) -> Response:
        return respond(sessions.state(sessions.http, episode_id))

    @app.websocket("/ws")
    async def socket(websocket: WebSocket) -> None:
        await sockets.converse(websocket, sessions)

    @app.post("/mcp")
    async def model_context_protocol(request: Request) -> Response:
        """The actions as MCP tools, by JSON-RPC 2.0."""
        return await mcp.handle(request, sessions)

    @app.post("/retrieve", openapi_extra=_takes(RetrieveRequest))
    async def retrieve_documents(request: Request) -> Response:
        """Search with no episode, as Search-R1 does."""
        if corpus is None:
            raise Refusal(409, "EXECUTION_ERROR", "This server has no corpus. Ask its retriever directly.")
        return await retrieve(request, corpus, batches)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "healthy"}

    @app.get("/schema")
    async def schema() -> dict[str, Any]:
        models: dict[str, type[BaseModel]] = {
            "action": SearchAction,
            "observation": Observation,
            "state": State,
        }
        return {name: model.model_json_schema() for name, model in models.items()}

    @app.get("/metadata")
    async def metadata() -> dict[str, Any]:
        return {
            "name": SearchRL.name,
            "description": DESCRIPTION,
            "version": __version__,
            "environment_version": SearchRL.version,
            "tasks": len(env.tasks) if env else 0,
            "documents": corpus.num_documents if corpus else 0,
            "chunks": corpus.num_chunks if corpus else 0,
            "reward": env and env.config.reward,
            "max_episodes": settings.max_episodes,
            "idle_seconds": settings.idle_seconds,
            "workers": settings.workers,
        }

    app.include_router(playground.router(sessions))
    _describe_bodies(app, ResetRequest, StepRequest, RetrieveRequest)
    return app


def app_from_environment() -> FastAPI:
    """For uvicorn, which doesn't tell an app where it listens."""
    flags = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    flags.add_argument("--host", default=os.environ.get("UVICORN_HOST"))
    settings = Settings.from_environment(host=flags.parse_known_args()[0].host)
    return create_app(*settings.load(), settings)


def _takes(model: type[BaseModel]) -> dict[str, Any]:
    """The routes read their own bodies, so FastAPI must be told what those hold."""
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"content": {"application/json": {"schema": schema}}}}


def _describe_bodies(app: FastAPI, *models: type[BaseModel]) -> None:
    template = "#/components/schemas/{model}"
    _, schemas = models_json_schema([(model, "validation") for model in models], ref_template=template)
    app.openapi()["components"]["schemas"].update(schemas["$defs"])
