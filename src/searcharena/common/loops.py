"""Runs a user's coroutines from plain code, which may itself be running on an event loop."""

import asyncio
import os
import threading
from collections.abc import Awaitable
from functools import cache
from typing import TypeVar

Result = TypeVar("Result")

_starting = threading.Lock()


def wait_for(awaitable: Awaitable[Result], loop_name: str) -> Result:
    """Calls that give one name share a loop, since a client is bound to the loop of its first use.

    What runs on a loop must not wait for the same loop, so agents and retrievers each have their own.
    """

    async def awaited() -> Result:
        return await awaitable

    with _starting:
        loop = _loop(loop_name, os.getpid())
    return asyncio.run_coroutine_threadsafe(awaited(), loop).result()


@cache
def _loop(name: str, process: int) -> asyncio.AbstractEventLoop:
    """A forked process inherits a loop without its thread, and so starts another."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=name, daemon=True).start()
    return loop
