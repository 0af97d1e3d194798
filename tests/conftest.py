import logging
import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from searcharena.cli import main
from tests.support import ROOT, ModelServer, result

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    os.environ["SEARCHARENA_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["HF_DATASETS_CACHE"] = str(tmp_path_factory.mktemp("datasets"))
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def data():
    """Public data sets, which are read in place and are no part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture
def model_server():
    """model_server(script) starts a scripted model, which stops with the test."""
    servers = []
    yield lambda script: servers.append(ModelServer(script)) or servers[-1]
    for server in servers:
        server.close()


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """cli("eval", ...) runs the command in this process, in tmp_path: .returncode, .stdout, .stderr."""
    monkeypatch.chdir(tmp_path)
    log = logging.getLogger("searcharena")

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["searcharena", *map(str, args)])
        capsys.readouterr()
        try:
            with pytest.raises(SystemExit) as stopped:
                main()
        finally:
            log.handlers, log.propagate = [], True
            log.setLevel(logging.NOTSET)
        return result(stopped.value.code or 0, *capsys.readouterr())

    return run
