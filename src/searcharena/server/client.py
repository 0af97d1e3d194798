"""The blocking client."""

import json
import re
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from searcharena.common.keys import without_secrets
from searcharena.core.errors import Fault, UsageError
from searcharena.server.actions import SearchAction, SearchObservation, State

if TYPE_CHECKING:
    from searcharena.envs.search_rl.config import SearchEnvConfig
    from searcharena.server.docker import Container


class SearchEnv:
    """Plays episodes on a `search-rl` server, one at a time. Use one SearchEnv for each thread.

    A call raises UsageError if the server refuses it, which leaves the episode as it was. It raises
    Fault if the server fails, is full or can't be reached; that episode has no reward.
    """

    def __init__(
        self, base_url: str = "http://localhost:8000", *, token: str | None = None, timeout: float = 120
    ) -> None:
        found = re.fullmatch(r"(?:(?:http|ws)(s?)://)?([^/\s]+(?<!:)(?:/\S*?)??)(?:/ws|/web)?/?", base_url)
        if not found:
            raise UsageError("base_url must look like http://localhost:8000.")
        self.base_url = without_secrets(f"http{found[1] or ''}://{found[2]}")
        self._address, self._token, self._timeout = f"ws{found[1] or ''}://{found[2]}/ws", token, timeout
        self._socket: ClientConnection | None = None
        self._container: Container | None = None
        self._opened = ExitStack()
        self._lost = False

    @classmethod
    def from_docker_image(
        cls,
        image: str,
        *,
        config: "SearchEnvConfig | None" = None,
        env_vars: Mapping[str, str] | None = None,
        volumes: Mapping[str, str] | None = None,
        timeout: float = 120,
    ) -> Self:
        """Start a container on a free loopback port, and wait until it is healthy. `close` removes it."""
        from searcharena.server.docker import Container

        variables = dict(env_vars or {})
        if config:
            variables["SEARCHARENA_ARGS"] = config.model_dump_json(exclude_unset=True)
        container = Container(image, variables, volumes or {}, timeout)
        env = cls(container.url, token=variables.get("SEARCHARENA_TOKEN"), timeout=timeout)
        env._container = container
        return env

    def reset(
        self,
        seed: int | None = None,
        episode_id: str | None = None,
        *,
        task_id: str | None = None,
        difficulty: str | None = None,
        training_step: int | None = None,
    ) -> SearchObservation:
        """Begin an episode: of `task_id`, or of the task that `seed` draws, or else of the next task."""
        request = {"seed": seed, "episode_id": episode_id, "task_id": task_id, "difficulty": difficulty}
        self._lost = False
        return _observation(self._exchange("reset", {**request, "training_step": training_step}))

    def step(self, action: SearchAction | Mapping[str, Any]) -> SearchObservation:
        data = action.model_dump(exclude_none=True) if isinstance(action, SearchAction) else action
        return _observation(self._exchange("step", data))

    def state(self) -> State:
        return State.model_validate(self._exchange("state", None))

    def close(self) -> None:
        self._hang_up()
        if self._container:
            self._container.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _exchange(self, kind: str, data: Any) -> Any:
        if self._lost:
            raise Fault(f"The episode was lost with the connection to {self.base_url}. Reset to go on.")
        # Seeds and steps are often NumPy's or torch's numbers.
        message = json.dumps({"type": kind, "data": data}, default=lambda value: value.tolist())
        socket = self._socket or self._connect()
        try:
            socket.send(message)
            answer = json.loads(socket.recv(self._timeout))
        except BaseException as error:
            # A reply that came late would be taken for the next call's.
            self._hang_up()
            self._lost = True
            if isinstance(error, OSError | WebSocketException):
                raise Fault(f"{self.base_url} gave no answer: {error}") from None
            raise
        data = answer["data"]
        if answer["type"] != "error":
            return data
        if data["code"] == "CAPACITY_REACHED":
            self._hang_up()
        raise (Fault if data.get("fault") else UsageError)(data["message"])

    def _connect(self) -> ClientConnection:
        try:
            local = urlsplit(self._address).hostname in ("localhost", "127.0.0.1", "::1")
            connection = connect(
                self._address,
                additional_headers={"Authorization": f"Bearer {self._token.strip()}"} if self._token else {},
                proxy=None if local else True,
                compression=None,
                max_size=None,
                open_timeout=self._timeout,
                ping_interval=None,
                close_timeout=1,
            )
            self._socket = self._opened.enter_context(connection)
        except InvalidStatus as error:
            status = error.response.status_code
            if status in (401, 403, 404):
                raise UsageError(f"{self.base_url} answered {status}. Check the address and token.") from None
            raise Fault(f"{self.base_url} answered {status}.") from None
        except ValueError:
            raise UsageError("base_url must look like http://localhost:8000.") from None
        except (OSError, WebSocketException) as error:
            raise Fault(f"Can't reach {self.base_url}: {error}. Is `searcharena serve` running?") from None
        return self._socket

    def _hang_up(self) -> None:
        self._socket = None
        self._opened.close()


def _observation(reply: dict[str, Any]) -> SearchObservation:
    return SearchObservation.model_validate({**reply, **reply["observation"]})
