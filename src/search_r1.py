"""`search-r1` for verifiers, which finds an environment by its top-level module."""

from typing import Any

from searcharena.hosts import verifiers as _host

__all__ = ["Env", "Harness", "Taskset"]  # noqa: F822


def load_environment(**arguments: Any) -> Any:
    return _host.load_environment("search-r1", arguments)


def __getattr__(name: str) -> type:
    return _host.plugin("search-r1", name)
