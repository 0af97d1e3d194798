"""A server in a container, by way of the `docker` program."""

import os
import subprocess
import time
import weakref
from collections.abc import Mapping
from pathlib import Path

import httpx

from searcharena.core.errors import Fault, UsageError

PORT = 8000


class Container:
    """It is healthy once made. It is removed by `remove`, or else when Python exits."""

    def __init__(
        self, image: str, variables: Mapping[str, str], volumes: Mapping[str, str], timeout: float
    ) -> None:
        # Values go by the environment, since any user of the machine can read a command line.
        flags = [f"--env={name}" for name in variables]
        for outside, inside in volumes.items():
            if not (path := Path(outside).expanduser().resolve()).exists():
                raise UsageError(f"The volume {outside} does not exist.")
            flags.append(f"--volume={path}:{inside}")
        run = _docker("run", "--detach", f"--publish=127.0.0.1::{PORT}", *flags, "--", image, env=variables)
        if run.returncode:
            raise UsageError(f"Docker could not start {image}: {run.stderr.strip()}")
        self.id = run.stdout.split()[-1]
        self.remove = weakref.finalize(self, _docker, "rm", "--force", self.id)
        try:
            self.url = self._wait(timeout)
        except BaseException:
            self.remove()
            raise

    def _wait(self, timeout: float) -> str:
        deadline, problem = time.monotonic() + timeout, f"was not healthy after {timeout:g} s"
        while time.monotonic() < deadline:
            # A container that has stopped has no ports.
            if not (addresses := _docker("port", self.id, f"{PORT}/tcp").stdout.split()):
                problem = "stopped"
                break
            url = f"http://{addresses[0]}"
            try:
                httpx.get(f"{url}/health", timeout=2, trust_env=False).raise_for_status()
            except httpx.HTTPError:
                time.sleep(0.2)
            else:
                return url
        logs = _docker("logs", "--tail=20", self.id)
        raise Fault(f"The container {problem}. Its log ends:\n{logs.stdout}{logs.stderr}".strip())


def _docker(*arguments: str, env: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    command, variables = ["docker", *arguments], {**os.environ, **(env or {})}
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", env=variables)
    except FileNotFoundError:
        raise UsageError("There is no docker program on PATH. `searcharena serve` needs none.") from None
