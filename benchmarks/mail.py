"""Time to index mail, beside the time that the standard library's modern parser takes only to read it.

python benchmarks/mail.py [MESSAGES]
"""

import base64
import email
import email.policy
import itertools
import random
import resource
import string
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from searcharena import Corpus


def messages(count: int) -> Iterator[bytes]:
    """Threads of four that quote each other. Half the messages have HTML, and a tenth a 50 kB file."""
    draw = random.Random(0)
    words = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(3, 9))) for _ in range(20_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    lines: list[str] = []
    for n in range(count):
        quoted = [f"> {line}" for line in lines] if n % 4 else []
        lines = [" ".join(draw.choices(words, cum_weights=weights, k=11)) + "." for _ in range(20)]
        body = "Content-Type: text/plain; charset=utf-8\n\n" + "\n".join(lines + quoted)
        if n % 2:
            html = "Content-Type: text/html\n\n" + "".join(f"<p>{line}</p>\n" for line in lines + quoted)
            body = f"Content-Type: multipart/alternative; boundary=a\n\n--a\n{body}\n--a\n{html}\n--a--"
        if n % 10 == 0:
            file = "Content-Type: image/png; name=a.png\nContent-Transfer-Encoding: base64\n\n"
            file += base64.encodebytes(draw.randbytes(50_000)).decode()
            body = f"Content-Type: multipart/mixed; boundary=m\n\n--m\n{body}\n--m\n{file}\n--m--"
        reply = f"In-Reply-To: <{n - 1}@example.com>\n" if n % 4 else ""
        yield (
            f"From: =?utf-8?q?Ren=C3=A9?= <p{n % 97}@example.com>\nTo: Team <p{n % 89}@example.com>\n"
            f"Date: {n // 4 % 28 + 1} Mar 2031 1{n % 4}:00:00 +0000\nSubject: Matter {n // 4}\n"
            f"Message-ID: <{n}@example.com>\n{reply}{body}\n"
        ).encode()


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        (root / "eml").mkdir()
        with (root / "all.mbox").open("wb") as box:
            for n, data in enumerate(messages(count)):
                (root / "eml" / f"{n}.eml").write_bytes(data)
                box.write(b"From - Mon Mar  3 10:00:00 2031\n" + data + b"\n")
        print(f"{count:,} messages, {(root / 'all.mbox').stat().st_size / 1e6:.0f} MB")

        start = time.process_time()
        for path in (root / "eml").iterdir():
            parsed = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
            _ = parsed.items(), parsed.get_body(("plain",)).get_content()
        peer = time.process_time() - start
        print(f"email.policy.default, reading only: {peer:.1f} s of CPU")

        for name in ("all.mbox", "eml"):
            wall, start = time.perf_counter(), time.process_time()
            threads = Corpus.open(root / name, out=root / f"index-{name}").num_documents
            wall, cpu = time.perf_counter() - wall, time.process_time() - start
            print(f"{name}: {threads:,} threads, {wall:.1f} s, {cpu:.1f} s of CPU, {cpu / peer:.2f}x")
        print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
