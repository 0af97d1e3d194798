"""`/web`: the page, and the routes that are its own.

The browser keeps a person's actions, and sends all of them with each new one. The server plays those that
it hasn't played yet. So sending twice spends no step, and a reload or a restarted server loses nothing.
"""

import hashlib
import json
import re
import unicodedata
from functools import cache
from importlib.resources import files
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from searcharena.core.episode import Episode
from searcharena.core.task import DIFFICULTIES, Task
from searcharena.server.actions import Payload, SearchAction
from searcharena.server.review import board, review
from searcharena.server.sessions import Session, Sessions
from searcharena.server.wire import Refusal, ResetRequest, read_json, respond, validate

TASKS_A_PAGE = 20

_LISTED_CHARS = 300
_ACCENTS_AND_THOUSANDS = re.compile(r"[\u0300-\u036f]|(?<=\d),(?=\d{3}\b)")
_PLAIN_MARKS = str.maketrans("‘’“”–—", "''\"\"--")
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:", "Cache-Control": "no-cache"}

Call = tuple[str, str]


class Leave(Payload):
    episode_id: str = Field(pattern=r"^web-", max_length=255)


class Play(Leave):
    setup: str
    task_id: str
    actions: list[SearchAction]


class _Replayer:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._played: WeakKeyDictionary[Episode, list[Call]] = WeakKeyDictionary()
        """An episode is missing here while it is being played, and after a fault."""

    async def play(self, request: Play) -> Episode:
        calls = [action.as_call() for action in request.actions]
        session = self._to_go_on_with(request, calls) or self._begin(request)
        for call in calls[len(session.episode.steps) :]:
            if session.episode.done:
                break
            await self._sessions.step(session, *call)
        self._played[session.episode] = calls[: len(session.episode.steps)]
        return session.episode

    def _to_go_on_with(self, request: Play, calls: list[Call]) -> Session | None:
        try:
            session = self._sessions.find(self._sessions.http, request.episode_id)
        except Refusal:
            return None
        played = self._played.pop(session.episode, None)
        same_task = session.episode.task.id == request.task_id
        return session if same_task and played is not None and calls[: len(played)] == played else None

    def _begin(self, request: Play) -> Session:
        sessions = self._sessions
        sessions.reset(
            sessions.http, ResetRequest.parse(request.model_dump(include={"episode_id", "task_id"}))
        )
        return sessions.find(sessions.http, request.episode_id)


def router(sessions: Sessions) -> APIRouter:
    routes, replayer = APIRouter(include_in_schema=False), _Replayer(sessions)

    @cache
    def setup() -> str:
        """A digest of the tasks, the corpus and the rules. Saved actions are good only under the same."""
        env = sessions.env
        stated = [env.version, env.fingerprints, env.config.model_dump(mode="json")]
        return hashlib.sha256(json.dumps(stated, sort_keys=True).encode()).hexdigest()[:16]

    @routes.get("/")
    async def home() -> Response:
        return RedirectResponse("web")

    @routes.get("/web")
    async def page() -> Response:
        return await asset("playground", "html")

    # These two may go through a million tasks, so they are plain functions, which run on threads.
    @routes.get("/web/tasks")
    def tasks(words: str = "", difficulty: str = "", offset: Annotated[int, Query(ge=0)] = 0) -> Response:
        """A page of the tasks whose question or id has all the `words`. A number finds that task."""
        env, wanted = sessions.env, _words_of(words)
        fitting = [
            (number, task) for number, task in enumerate(env.tasks, 1) if _has_words(number, task, wanted)
        ]
        found = [(number, task) for number, task in fitting if difficulty in ("", task.difficulty)]
        found.sort(key=lambda pair: words.strip() not in (str(pair[0]), pair[1].id))
        present = {task.difficulty for task in env.tasks} - {""}
        return respond(
            {
                "tasks": [_listed(number, task) for number, task in found[offset : offset + TASKS_A_PAGE]],
                "found": len(found),
                "hidden": len(fitting) - len(found) if wanted else 0,
                "difficulties": [
                    *(d for d in DIFFICULTIES if d in present),
                    *sorted(present - {*DIFFICULTIES}),
                ],
                "chunks": sum(corpus.num_chunks for corpus in env.mix.corpora.values()),
                "may_lack_answers": any(task.labels.get("unanswerable") for task in env.tasks),
                "setup": setup(),
            }
        )

    @routes.get("/web/next")
    def next_task(after: str, difficulty: str = "") -> Response:
        """The next task of that difficulty. After the last comes the first."""
        tasks = list(sessions.env.tasks)
        start = next((number for number, task in enumerate(tasks, 1) if task.id == after), 0)
        later = (task.id for task in tasks[start:] + tasks[:start] if difficulty in ("", task.difficulty))
        return respond({"id": next(later, after)})

    @routes.post("/web/play")
    async def play(request: Request) -> Response:
        body = validate(Play, await read_json(request))
        if body.setup != setup():
            raise Refusal(409, "OTHER_SETUP", "The server now has other tasks, documents or rules.")
        return respond(board(sessions.env, await replayer.play(body)))

    @routes.post("/web/leave")
    async def leave(request: Request) -> Response:
        sessions.drop(validate(Leave, await read_json(request)).episode_id)
        return respond({})

    @routes.get("/web/review")
    async def review_episode(episode_id: str) -> Response:
        session = sessions.find(sessions.http, episode_id)
        if session.fault:
            raise session.fault
        if not session.episode.done:
            raise Refusal(409, "EXECUTION_ERROR", "The evidence is shown only after the episode's end.")
        return respond(review(sessions.env, session.episode))

    @routes.get("/web/{name}.{suffix}")
    async def asset(name: str, suffix: str) -> Response:
        known = {file.name: file for file in files(__package__).joinpath("static").iterdir()}
        if suffix not in _TYPES or f"{name}.{suffix}" not in known:
            return Response(status_code=404)
        return Response(known[f"{name}.{suffix}"].read_bytes(), media_type=_TYPES[suffix], headers=_HEADERS)

    return routes


def _plain(text: str) -> str:
    """Case, accents, the shape of quotes and dashes, and the commas in a number make no difference."""
    return (
        _ACCENTS_AND_THOUSANDS.sub("", unicodedata.normalize("NFKD", text)).translate(_PLAIN_MARKS).casefold()
    )


def _words_of(query: str) -> list[str]:
    words = (word.strip("'.?!:()[]-") for word in re.split(r'[\s,;"]+', _plain(query)))
    return [word for word in words if word]


def _has_words(number: int, task: Task, words: list[str]) -> bool:
    text = _plain(f"{task.id} {task.question}") if words else ""
    return words == [str(number)] or all(word in text for word in words)


def _listed(number: int, task: Task) -> dict[str, Any]:
    question = task.question if len(task.question) <= _LISTED_CHARS else f"{task.question[:_LISTED_CHARS]}…"
    return {"number": number, "id": task.id, "question": question, "difficulty": task.difficulty}
