"""Grep's CPU time on a seeded set of costly patterns, and how far it gets with ordinary ones.

It fails if a call takes over two seconds.

python benchmarks/costly_patterns.py [--chunks 100000] [--patterns 1000] [--seed 0]
"""

import argparse
import itertools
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
ORDINARY = [
    *r"\d{4}-\d{2}-\d{2} \d{3}-\d{3}-\d{4} \b[A-Z]{2,4}-\d{3,6}\b \b[A-Z]{9}-\d{7}\b \b\d{16}\b".split(),
    *r"[\w.+-]+@[\w-]+\.\w{2,} https?://\S+ \b(\d{1,3}\.){3}\d{1,3}\b [0-9a-f]{32} \p{Han}{4}".split(),
    *r"(?i)\b(ceo|cfo|cto|coo)\b (?i)\b(yak|emu|gnu|ibex|okapi|tapir|dodo|kiwi|elk)s?\b".split(),
    *r"(?i)founded.{0,50}\d{4} (?i)acquired.{0,200}billion (?i)\b(film|album).{0,100}Iceland".split(),
    *r"(?i)born.{0,30}18\d\d.{0,100}chemist \d{4}.{0,50}married.{0,50}\d{4} .{0,200}Zanzibar.{0,200}".split(),
    *r"(?i)university.{0,100}zebra (?i)first.{0,20}woman.{0,40}senate (?is)river.*bridge.*collapse".split(),
    *r"[A-Z].{0,100}\d{12} \d{4}.{0,80}\d{4}.{0,80}\$\d (?i)with.{0,15}that.{0,15}from".split(),
    r"\$[\d,.]+ (million|billion)",
    r"\(\d{3}\) \d{3}-\d{4}|\d{3}\.\d{3}\.\d{4}",
    r"(January|February|March) \d{1,2}, 17\d\d",
    r"\b[A-Z][a-z]+ [A-Z]\. [A-Z][a-z]+,? (Jr|Sr)\b",
    rf"\b({'|'.join(map(''.join, itertools.product('KQXZ', 'aeiou', 'jqvw')))})\b",
    r"(?i)Item\s+7A?\.\s+Management",
    r"(?i)nobel(\s+\w+){0,5}\s+refused",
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
        f"{start}{gap}{repeat(rng)}e{{2}}[a-f]{{5}}$",  # its pieces match many chunks
        f"{rng.choice(WORDS)}{ANY_LETTER * rng.randint(1, 16)}{never}{gap}?x{'.' * 30}q",
        f"{rng.choice([ANY_LETTER, '(qz|zq)'])}.{{0,5}}{gap}{repeat(rng)}e{'.' * 40}{never}",
        # These have no piece that is rare, so the whole pattern reads every chunk.
        f"{start}{gap}{repeat(rng)}{rng.choice(WORDS)}{gap}{{{rng.choice(COUNTS[:-2])}}}e.{{9}}z.{{9}}z.{{9}}z",
        f"{rng.choice(CLASSES)}({gap}?{rng.choice(PLACES)}?){{{rng.choice(COUNTS)}}}x.{{9}}x.{{9}}x.{{9}}x",
        "|".join(f"{rng.choice(CLASSES)}{gap * rng.randint(1, 5)}~" for _ in range(rng.choice(COUNTS[:7]))),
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
    for seconds, outcome, text in [*results[: len(KNOWN)], *sorted(results, reverse=True)[:8]]:
        print(f"{seconds:6.3f} s {seconds / scan:5.1f} scans  {outcome:8} {text[:100]}")
    ordinary = [(*timed(corpus, text), text) for text in ORDINARY]
    stopped = [text for _, outcome, text in ordinary if outcome != "whole"]
    print(f"Of {len(ordinary)} ordinary patterns, {len(stopped)} stop short of 8 matches or the end.")
    print(f"The median takes {statistics.median(seconds for seconds, _, _ in ordinary):.3f} s.")
    for text in stopped:
        print(f"{len(corpus.grep(text, 8))} matches of {text}. {corpus.grep(text, 8).advice}")
    sys.exit(max(results + ordinary)[0] > 2)


if __name__ == "__main__":
    main()
