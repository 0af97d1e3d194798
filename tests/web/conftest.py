from tests.web.standins import network, site, web  # noqa: F401
