"""SQuAD and the sets in its layout, as a file or as the hub's rows: the fact is the answer's sentence."""

from collections.abc import Mapping

from searcharena.common.sentences import sentence_ends
from searcharena.files.rows import Row
from searcharena.tasks.cells import texts_in
from searcharena.tasks.columns import QUESTION
from searcharena.tasks.draft import Draft, Label, Need, Skip
from searcharena.tasks.row_reader import RowReader

NAME = "SQuAD"


def rows_in(row: Row) -> list[Row]:
    """A file's questions as the hub's rows. Any other row stays as it is."""
    articles = row.data.get("data")
    if not (isinstance(articles, list) and articles and isinstance(articles[0], dict)):
        return [row]
    if "paragraphs" not in articles[0] or "question" in articles[0]:
        return row.under("data")
    rows = []
    for a, article in enumerate(articles):
        for p, paragraph in enumerate(article["paragraphs"]):
            shared = {"title": article.get("title"), "context": paragraph["context"]}
            for q, question in enumerate(paragraph["qas"]):
                rows.append(Row({**shared, **question}, f"{row.where}, data[{a}].paragraphs[{p}].qas[{q}]"))
    return rows


def fits(row: Row) -> bool:
    answers = row.data.get("answers")
    has_offsets = isinstance(answers, Mapping) or (
        isinstance(answers, list) and all(isinstance(answer, Mapping) for answer in answers)
    )
    return has_offsets and isinstance(row.data.get("context"), str) and row.has(*QUESTION)


def read(row: Row, reader: RowReader) -> list[Draft]:
    context, title = row.get("context"), (row.get("title") or "").replace("_", " ")
    doc_id = reader.pool.add_paragraph(title, context)
    answers = row.get("answers")
    if isinstance(answers, Mapping):
        answers = [
            {"text": t, "answer_start": s}
            for t, s in zip(answers["text"], answers["answer_start"], strict=True)
        ]
    if row.get("is_impossible") or not answers:
        raise Skip("marked as unanswerable")
    sentences = dict.fromkeys(_sentence(context, a["answer_start"], a["text"]) for a in answers)
    labels = [Label(doc_id, (sentence,), title, is_passage=True) for sentence in sentences]
    texts = texts_in([answer["text"] for answer in answers])
    return [reader.draft(row, [Need(labels, bears_answer=True)], answers=texts)]


def _sentence(context: str, start: int, answer: str) -> str:
    if not context.startswith(answer, start):  # translated sets have offsets that are off
        start = context.find(answer)
    if start < 0:
        return context
    ends = [0, *sentence_ends(context)]
    begin = max(end for end in ends if end <= start)
    return context[begin : min(end for end in ends if end >= start + len(answer))].strip()
