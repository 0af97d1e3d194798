"""Grep's CPU time on a seeded set of costly patterns, beside a plain scan. It fails if one takes too long.

python benchmarks/costly_patterns.py [--chunks 100000] [--patterns 1000] [--seed 0]
"""

import argparse
import random
import statistics
import sys
import time
from pathlib import Path

from scale import corpora

from searcharena import Corpus, UsageError
from searcharena.core.config import cache_dir

PLAIN_SCAN = r"\b[A-Z]{9}-\d{7}\b"
ANY_LETTER = f"({'|'.join('abcdefghijklmnoprstuvwy ')})"
KNOWN = [
    r"[A-Z].{0,100}\d{12}",
    r"(?s)[a-m].{300}\d{12}",
    f"(?i)(e|t|a| |s|r){ANY_LETTER * 18}qz.?x{'.' * 30}q",
    rf"{ANY_LETTER}.{{0,5}}\pL{{20}}e{'.' * 40}x",
    rf"(qz|zq).{{0,5}}\pL{{300}}e{'.' * 40}x",
]

CLASSES = r". [a-m] [a-z] [A-Z] [aeiou] [^e] [^.] \w \W \s \S \d \D \pL \p{Ll} \PN [[:alpha:]] e t \C".split()
PLACES = r"\b \B ^ $ the \Qe\E".split()
WORDS = ["e", " ", "the", "tion", "(e|t|a|o)", r"\b(in|of)\b"]
NEVER = [r"\d{12}", r"\x00", "[#~]{3}", r"\p{Han}{9}", r"\z.", "qq", r"[\x01\x02]"]
COUNTS = [2, 5, 8, 10, 12, 15, 20, 50, 100, 300, 1000]


def repeat(rng):
    count = rng.choice(COUNTS)
    return rng.choice([f"{{{count}}}", f"{{0,{count}}}", f"{{{count},}}", f"{{1,{count}}}?", "*", "+", "?"])


def piece(rng, depth):
    roll = rng.random()
    if roll < 0.15:
        return rng.choice(PLACES)
    if roll < 0.35 and depth:
        group = "|".join(sequence(rng, depth - 1) for _ in range(rng.randint(1, 3)))
        return f"({group}){rng.choice(['', '*', '+', '{3}', '{0,10}'])}"
    return rng.choice(CLASSES) + rng.choice(["", repeat(rng), repeat(rng)])


def sequence(rng, depth):
    return "".join(piece(rng, depth) for _ in range(rng.randint(1, 4)))


def pattern(rng):
    """Most end in something that never matches, so that no scan ends early."""
    start, gap, never = rng.choice(CLASSES + PLACES), rng.choice(CLASSES), rng.choice(NEVER)
    shapes = [
        f"{start}{gap}{repeat(rng)}{never}",
        f"{start}{sequence(rng, 2)}{never}",
        f"{start}{gap * rng.choice(COUNTS[:-2])}{never}",
        f"{start}{(gap + '?') * rng.choice(COUNTS[:-2])}{never}",
        "|".join(f"{letter}{gap}*{rng.choice(NEVER)}" for letter in "etaoinshrdlu"[: rng.randint(4, 12)]),
        "|".join(f"{letter}{gap}{repeat(rng)}{never}" for letter in "etaoinshrdlu"[: rng.randint(2, 12)]),
        f"{start}{gap}{repeat(rng)}{never}|{rng.choice(CLASSES)}q",
        f"{rng.choice(WORDS)}{gap}{repeat(rng)}{rng.choice(WORDS)}{rng.choice(['', gap + '{9}'])}[xz]y",
        f"{never}{gap}{repeat(rng)}{start}$",
        f"{start}{gap}{repeat(rng)}e{{2}}[a-f]{{5}}$",  # loosened, it matches many chunks
        f"{rng.choice(WORDS)}{ANY_LETTER * rng.randint(1, 16)}{never}{gap}?x{'.' * 30}q",
        f"{rng.choice([ANY_LETTER, '(qz|zq)'])}.{{0,5}}{gap}{repeat(rng)}e{'.' * 40}{never}",
        f"{start}(({gap}{gap}?)+{rng.choice(WORDS)})*{'.' * 30}{never}",
    ]
    return rng.choice(["", "(?s)", "(?i)", "(?ms)"]) + rng.choice(shapes)


def timed(corpus, pattern):
    began = time.process_time()
    try:
        outcome = "stopped" if corpus.grep(pattern, 8).advice else "whole"
    except UsageError:
        outcome = "refused"
    return time.process_time() - began, outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--chunks", type=int, default=100_000)
    parser.add_argument("--patterns", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data")
    parser.add_argument("--cache", type=Path, default=cache_dir() / "benchmarks")
    args = parser.parse_args()
    source, _ = corpora.prepare("text", args.chunks, 0, args.data, args.cache)
    corpus = Corpus.open(source, out=args.cache / f"text-{args.chunks}-searcharena")
    rng, patterns = random.Random(args.seed), dict.fromkeys(KNOWN)
    while len(patterns) < args.patterns:
        patterns[pattern(rng)] = None

    scans, results = [], []
    for number, text in enumerate(patterns):
        if number % 50 == 0:
            scans.append(timed(corpus, f"{PLAIN_SCAN}{number}")[0])
        results.append((*timed(corpus, text), text))
    scan = statistics.median(scans)
    outcomes = [outcome for _, outcome, _ in results]
    print(f"A plain scan of {corpus.num_chunks:,} chunks takes {scan:.3f} s of CPU.")
    print(", ".join(f"{outcomes.count(name)} {name}" for name in ("whole", "stopped", "refused")))
    print(f"{sum(seconds > 3 * scan for seconds, _, _ in results)} took over three plain scans.")
    for seconds, outcome, text in [*results[: len(KNOWN)], *sorted(results, reverse=True)[:8]]:
        print(f"{seconds:6.3f} s {seconds / scan:5.1f} scans  {outcome:8} {text[:100]}")
    sys.exit(max(results)[0] > max(3 * scan, 2))


if __name__ == "__main__":
    main()
