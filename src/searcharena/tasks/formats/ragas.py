"""Ragas's and LlamaIndex's test sets: a fact is a reference context, in whichever document has it."""

import re

from searcharena.files.rows import Row
from searcharena.tasks.cells import answers_in
from searcharena.tasks.columns import QUESTION
from searcharena.tasks.draft import Draft, Label, Need
from searcharena.tasks.row_reader import RowReader

NAME = "Ragas or LlamaIndex"

_HOP = re.compile(r"\A<\d+-hop>\s*")


def fits(row: Row) -> bool:
    is_early = row.has("contexts") and row.has("ground_truth", "ground_truths")
    return (is_early or row.has("reference_contexts")) and row.has(*QUESTION)


def read(row: Row, reader: RowReader) -> list[Draft]:
    """`answer`, `response` and the contexts beside them are a system's output, and no labels."""
    reader.pool.has_only_quotes = True
    is_output = row.has("answer") and not row.has("reference_contexts")
    contexts = [] if is_output else answers_in(row.get("reference_contexts", "contexts"))
    needs = []
    for text in (_HOP.sub("", context) for context in contexts):
        needs.append(Need([Label(reader.pool.add_paragraph("", text), (text,), is_passage=True)]))
    truth = ("reference", "ground_truth", "ground_truths", "reference_answer")
    answers = answers_in(row.get(*truth) if row.has(*truth) else row.get("answer"))
    draft = reader.draft(row, needs, answers=answers, expects_evidence=False, is_open_domain=True)
    if kind := row.get("synthesizer_name", "evolution_type"):
        draft.tags.setdefault("question_type", str(kind))
    return [draft]
