"""`/web`: the page, and the two things it needs beyond the protocol. These routes are the page's own."""

from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from searcharena.envs.search_rl import SearchRL
from searcharena.episode import Episode
from searcharena.grading.rewards import STRICT_EVIDENCE_WEIGHT
from searcharena.server.sessions import Sessions
from searcharena.server.wire import Refusal, respond

LISTED_TASKS = 500

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:", "Cache-Control": "no-cache"}


def router(sessions: Sessions) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/")
    async def home() -> Response:
        return RedirectResponse("web")

    @routes.get("/web")
    async def page() -> Response:
        return await asset("html")

    @routes.get("/web/playground.{suffix}")
    async def asset(suffix: str) -> Response:
        if suffix not in _TYPES:
            return Response(status_code=404)
        content = files(__package__).joinpath("static", f"playground.{suffix}").read_bytes()
        return Response(content, media_type=_TYPES[suffix], headers=_HEADERS)

    @routes.get("/web/tasks")
    async def tasks() -> Response:
        env = sessions.env
        listed = [
            {"id": task.id, "question": task.question[:120], "difficulty": task.difficulty}
            for task in env.tasks[:LISTED_TASKS]
        ]
        chunks = env.corpus.num_chunks if env.has_corpus else 0
        return respond({"tasks": listed, "chunks": chunks, "reward": env.config.reward})

    @routes.get("/web/review")
    async def review(episode_id: str) -> Response:
        session = sessions.find(sessions.http, episode_id)
        if session.fault:
            raise session.fault
        if not session.episode.done:
            raise Refusal(409, "EXECUTION_ERROR", "The evidence is shown only after the episode's end.")
        return respond(_review(sessions.env, session.episode))

    return routes


def _review(env: SearchRL, episode: Episode) -> dict[str, Any]:
    """The score term by term, and how far each fact came."""
    score, config = episode.score(), env.config
    fates = env.diagnose(episode, env.solved(episode, score))
    most = {
        "f_beta": config.f_beta_weight,
        "trajectory_recall": config.trajectory_reward_weight,
        "evidence": STRICT_EVIDENCE_WEIGHT,
        "answer": 1 - STRICT_EVIDENCE_WEIGHT if config.reward == "strict" else config.answer_reward_weight,
    }
    return {
        "reward": score.reward,
        "terms": score.terms,
        "most": most,
        "metrics": score.metrics,
        "answer": episode.ending and episode.ending.answer,
        "accepted": episode.task.answers,
        "facts": [
            {"fate": fate.name, "quote": quote}
            for fate, quote in zip(fates, env.quotes(episode.task), strict=True)
        ],
    }
