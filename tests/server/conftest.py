import pytest

from tests.server.support import Served


@pytest.fixture(scope="session")
def starter():
    """One server for the tests that change nothing of its own."""
    served = Served()
    yield served
    served.close()


@pytest.fixture
def serve():
    """serve(args, **settings) starts a server, which stops with the test."""
    servers = []
    yield lambda *args, **settings: servers.append(Served(*args, **settings)) or servers[-1]
    for served in servers:
        served.close()
