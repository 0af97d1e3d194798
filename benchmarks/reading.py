"""What reading a file costs beside its library alone, and how often a line-end hyphen is judged rightly.

uv run --with pyphen python benchmarks/reading.py [FOLDER OF PUBLIC DATA]
"""

import io
import re
import sys
import time
from collections import Counter
from pathlib import Path

import pyphen
import xlsxwriter
from python_calamine import CalamineWorkbook

from searcharena.documents.pdf import bare_text
from searcharena.documents.pdf.hyphens import BREAK, join_broken_words
from searcharena.documents.readers import read_file

LINE_CHARS = 70


def compare(name, data, library):
    """The least CPU time of five turns each, taken in alternation."""
    ours, theirs = [], []
    for _ in range(5):
        for times, read in ((ours, lambda data: read_file(name, data)), (theirs, library)):
            start = time.process_time()
            read(data)
            times.append(time.process_time() - start)
    print(f"{name}: {min(ours):.2f} s, {min(ours) / min(theirs):.1f} times the library's {min(theirs):.2f} s")


def workbook(rows):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet, money = book.add_worksheet(), book.add_format({"num_format": "$#,##0.00"})
        for row in range(rows):
            sheet.write_row(row, 0, [f"Part {row}", f"Depot {row % 40}", row, row % 7])
            sheet.write(row, 4, row * 1.37, money)
    return file.getvalue()


def values_alone(data):
    return (
        CalamineWorkbook.from_filelike(io.BytesIO(data))
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )


def typeset(text, syllables):
    """Each word, and the same as PDFium would give it if the word reached a line's end."""
    column = 0
    for word in text.split():
        room = LINE_CHARS - column - 1
        own = [found.start() for found in re.finditer(r"(?<=[a-z])-(?=[a-z])", word[: max(room, 0) + 1])]
        breaks = syllables.positions(word) if syllables and word.isalpha() else []
        fitting = [at for at in breaks if at < room]
        if len(word) <= room:
            yield word, word, ""
        elif own:
            yield word, word[: own[-1]] + BREAK + word[own[-1] + 1 :], "own"
        elif fitting:
            yield word, word[: fitting[-1]] + BREAK + word[fitting[-1] :], "typesetter's"
        else:
            yield word, word, ""
        column = column + len(word) + 1 if len(word) <= room else len(word)


def judge_hyphens(texts, syllables):
    right, total = Counter(), Counter()
    for text in texts:
        words = list(typeset(text, syllables))
        (mended,) = join_broken_words(["\t".join(broken for _, broken, _ in words)])
        for (word, _, kind), read in zip(words, mended.split("\t"), strict=True):
            total[kind] += 1
            right[kind] += read == word
    scores = (f"{kind} {right[kind]:,} of {total[kind]:,}" for kind in total if kind)
    print("Hyphenated text:" if syllables else "Unhyphenated text:", "; ".join(scores))


def main():
    data = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data")
    for path in sorted((data / "financebench" / "pdfs").iterdir()):
        compare(path.name, path.read_bytes(), bare_text)
    compare("250,000 cells.xlsx", workbook(50_000), values_alone)
    pages = [read_file(path.name, path.read_bytes()).text for path in sorted((data / "wikipedia").iterdir())]
    for syllables in (None, pyphen.Pyphen(lang="en_US", left=2, right=3)):
        judge_hyphens(pages, syllables)


if __name__ == "__main__":
    main()
