import signal
import subprocess
import sys
import time

import pytest

# Without the limit on work, and with a costly part before its first gap, this grep would take minutes.
ENDLESS_GREP = """
import random, signal
from searcharena import Corpus
from searcharena.corpus.grep import search as grep

signal.signal(signal.SIGINT, signal.default_int_handler)
grep.MAX_WORK = 10**15
letters = random.Random(0)
corpus = Corpus.open([{"id": n, "text": "".join(letters.choices("abcdef ", k=1100))} for n in range(4000)])
corpus.grep("warm")
print("ready", flush=True)
corpus.grep("[a-c](.?){300}a.{9}b.{9}c.{9}d.{9}e.{9}f.{9}a.{9}b.{9}c")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stops_a_grep():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", ENDLESS_GREP], **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            traceback = process.communicate(timeout=5)[1]
            assert "KeyboardInterrupt" in traceback and "in grep" in traceback
        finally:
            process.kill()
