"""Progress of a long build: a bar on a terminal, and otherwise a line in the log now and then."""

import logging
import sys
import time
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.progress import track

_LINE_EVERY_SECONDS = 15

log = logging.getLogger(__name__)


def tracked(steps: Sequence[int], label: str) -> Iterator[int]:
    log.info("%s.", label)
    if sys.stderr.isatty():
        yield from track(steps, "", console=Console(stderr=True), transient=True)
        return
    began = shown = time.monotonic()
    for done, step in enumerate(steps):
        if done and (now := time.monotonic()) - shown >= _LINE_EVERY_SECONDS:
            shown, left = now, (now - began) / done * (len(steps) - done)
            log.info("%s: %d%%, about %d min left.", label, 100 * done // len(steps), left // 60 + 1)
        yield step
