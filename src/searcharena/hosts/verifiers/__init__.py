"""What the top-level modules give to verifiers: `load_environment` up to 0.3, and plugin classes from 0.4."""

import importlib.util
from collections.abc import Mapping
from typing import Any

from searcharena.core.errors import UsageError, require


def load_environment(name: str, arguments: Mapping[str, Any]) -> Any:
    require("verifiers", "verifiers")
    if not importlib.util.find_spec("verifiers.legacy"):
        raise UsageError(
            f"verifiers 0.4 has no load_environment. Run: vf-eval {name} --env.taskset.tasks SOURCE "
            "--no-push -m MODEL --client.base-url URL. Or install verifiers==0.3.1."
        )
    from searcharena.hosts.verifiers.legacy import load

    return load(name, arguments)


def plugin(name: str, kind: str) -> type:
    if kind not in ("Taskset", "Harness", "Env"):
        raise AttributeError(f"The module of {name} has no attribute {kind!r}")
    require("verifiers.v1", "verifiers")
    try:
        from searcharena.hosts.verifiers import harness, taskset

        return taskset.taskset_type(name) if kind == "Taskset" else getattr(harness, kind)
    except (ModuleNotFoundError, AttributeError, TypeError) as error:
        # verifiers takes these for "no such plugin", and would go on with a shell in a remote sandbox.
        raise RuntimeError(f"Can't load the {kind} of {name}: {error}") from error
