import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from searcharena import SearchEnv
from tests.server.support import SEARCH
from tests.support import COMMAND

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def workers_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [int(child) for child in children if b"spawn_main" in Path(f"/proc/{child}/cmdline").read_bytes()]


def open_files(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def test_workers_share_the_sockets_are_replaced_and_end_with_the_server():
    command = [*COMMAND, "serve", "--port", "0", "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.:]+", line)))
            refused = httpx.post(f"{url}/reset", trust_env=False, timeout=60)
            assert refused.status_code == 409 and "--workers 1" in refused.json()["detail"]
            os.kill(workers_of(server.pid)[0], signal.SIGKILL)
            assert any("Starting another" in line for line in server.stderr)

            with ExitStack() as stack:
                clients = [stack.enter_context(SearchEnv(url)) for _ in range(60)]
                assert len({client.reset(seed=1).question for client in clients}) == 1
                assert all(client.step(SEARCH).action_result["results"] for client in clients)
                assert [open_files(pid) > 20 for pid in workers_of(server.pid)] == [True, True]
            assert httpx.post(f"{url}/retrieve", json={"query": "Instagram"}, trust_env=False).json()[
                "result"
            ][0]

            server.kill()
            assert "Traceback" not in server.communicate(timeout=60)[1]  # the workers hold this pipe too
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
