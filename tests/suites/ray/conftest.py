"""A real cluster of two nodes. This process and all that it starts have no network but loopback."""

import ctypes
import fcntl
import os
import secrets
import shutil
import socket
import struct
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

ADDRESS = "127.0.0.1:6379"
CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1
START = """ray start --block --disable-usage-stats --node-ip-address 127.0.0.1 --include-log-monitor false \
--object-store-memory 200000000"""


@pytest.fixture(scope="session", autouse=True)
def loopback_only():
    if ctypes.CDLL(None).unshare(CLONE_NEWNET):
        pytest.skip("a network namespace needs root; try: unshare --map-root-user .ci/suite ray")
    with socket.socket() as probe:
        fcntl.ioctl(probe, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    assert [name for name, stat in psutil.net_if_stats().items() if stat.isup] == ["lo"]
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_TOKEN": secrets.token_hex(32)}


@pytest.fixture(scope="session")
def cluster(loopback_only):
    """The head has one CPU. The other node has two, a cache of its own, and no sight of `driver`."""
    root = Path(tempfile.mkdtemp(prefix="ray"))  # Ray's sockets need a short path
    driver, far_cache, nodes = root / "driver", root / "far", []
    driver.mkdir()
    os.environ |= {"SEARCHARENA_CACHE": str(driver / "cache"), "RAY_TMPDIR": str(root)}

    def start(command, **variables):
        """Ray gives a node 30 s to start, which a busy machine may miss."""
        log, variables = root / "node.log", {**os.environ, "PYTHONUNBUFFERED": "1", **variables}
        for _ in range(3):
            with log.open("w") as file:
                nodes.append(psutil.Popen(command, env=variables, stdout=file, stderr=file, cwd=root))
            deadline = time.monotonic() + 180
            while nodes[-1].poll() is None and time.monotonic() < deadline:
                if "Ray runtime started" in log.read_text():
                    return log.rename(root / f"node-{len(nodes)}.log")
                time.sleep(0.2)
        pytest.fail(log.read_text()[-1000:])

    try:
        start(f"{START} --head --include-dashboard false --num-cpus 1 --max-worker-port 10999".split())
        ports = "--min-worker-port 11000 --dashboard-agent-listen-port 0"
        far = f"{START} --address {ADDRESS} --num-cpus 2 {ports}"
        hidden = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs none "$0" && exec {far}', driver]
        start(hidden, SEARCHARENA_CACHE=str(far_cache))
        yield SimpleNamespace(address=ADDRESS, root=root, driver=driver, far_cache=far_cache, far=nodes[-1])
    finally:
        for node in nodes:
            with suppress(psutil.NoSuchProcess):
                for process in [*node.children(recursive=True), node]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            node.wait()
        shutil.rmtree(root, ignore_errors=True)
