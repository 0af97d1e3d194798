"""The CPU time of `searcharena index --out` on a folder, first and after one edit.

python benchmarks/updates.py [--files 1000] [--kinds mixed text] [-a '{"retriever": "dense"}']

The files hold SciFact's abstracts, ten each. Mixed files are text, HTML, Word, PDF and Excel in equal parts.
"""

import argparse
import itertools
import json
import os
import resource
import subprocess
import sys
import tempfile
import textwrap
from html import escape
from pathlib import Path

from searcharena import Corpus

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))

from tests.documents import made  # noqa: E402

PARAGRAPHS = 10


def as_pdf(texts: list[str]) -> bytes:
    plain = ("".join(c for c in text if c.isascii() and c not in "()\\") for text in texts)
    return made.pdf(*(textwrap.fill(text, 90) for text in plain))


WRITERS = {
    "txt": lambda texts: "\n\n".join(texts).encode(),
    "html": lambda texts: "".join(f"<p>{escape(text)}</p>" for text in texts).encode(),
    "docx": lambda texts: made.docx("".join(made.paragraph(escape(text)) for text in texts)),
    "pdf": as_pdf,
    "xlsx": lambda texts: made.xlsx(
        {"Notes": {f"A{n}": text.split(". ") for n, text in enumerate(texts, 1)}}
    ),
}


def index(folder: Path, out: Path, arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [Path(sys.executable).with_name("searcharena"), "index", folder, "--out", out, "-a", arguments]
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(kind: str, abstracts: list[str], args: argparse.Namespace, scratch: Path) -> None:
    (folder := scratch / kind).mkdir()
    texts, suffixes = itertools.cycle(abstracts), itertools.cycle(WRITERS if kind == "mixed" else ["txt"])
    for number, suffix in zip(range(args.files), suffixes, strict=False):
        (folder / f"{number}.{suffix}").write_bytes(
            WRITERS[suffix](list(itertools.islice(texts, args.paragraphs)))
        )
    out, fresh = scratch / f"{kind}-index", scratch / f"{kind}-fresh"
    first = index(folder, out, args.arguments)
    (folder / "0.txt").write_text("The cells of the mouse were edited.")
    update = index(folder, out, args.arguments)
    index(folder, fresh, args.arguments)
    updated, rebuilt = (Corpus.open(path, **json.loads(args.arguments)) for path in (out, fresh))
    queries = ["edited mouse cells", *(text[:80] for text in abstracts[:99])]
    same = sum(updated.search(query) == rebuilt.search(query) for query in queries)
    print(
        f"{kind}: {updated.num_chunks:,} chunks, first {first:.1f} s, update {update:.1f} s "
        f"({update / first:.2f}), the same hits as a fresh build for {same} of {len(queries)} queries"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--paragraphs", type=int, default=PARAGRAPHS)
    parser.add_argument("--kinds", nargs="+", choices=["mixed", "text"], default=["mixed", "text"])
    parser.add_argument("-a", dest="arguments", default="{}")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    args = parser.parse_args()
    with (args.data / "scifact/corpus.jsonl").open(encoding="utf-8") as file:
        abstracts = [json.loads(line)["text"] for line in file]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SEARCHARENA_CACHE"] = str(Path(scratch, "cache"))
        for kind in args.kinds:
            measure(kind, abstracts, args, Path(scratch))


if __name__ == "__main__":
    main()
