"""Search-R1's and verl's rows: a chat `prompt`, and the answers under `reward_model`."""

from collections.abc import Mapping

from searcharena.core.steps import text_of
from searcharena.files.rows import Row
from searcharena.tasks.cells import answers_in
from searcharena.tasks.draft import Draft, Skip
from searcharena.tasks.row_reader import RowReader

NAME = "verl"
ROW_PROMPT = "row_prompt"
"""The task label that keeps the row's own messages."""


def fits(row: Row) -> bool:
    return row.has("prompt") and isinstance(row.data.get("reward_model"), Mapping)


def read(row: Row, reader: RowReader) -> list[Draft]:
    truth = row.get("reward_model")["ground_truth"]
    answers = answers_in(truth["target"] if isinstance(truth, Mapping) else truth)
    answers += answers_in(row.get("golden_answers"))
    prompt = row.get("prompt")
    chat = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    messages = [{"role": message["role"], "content": text_of(message)} for message in chat]
    question = row.get("question") or (row.get("extra_info") or {}).get("question") or _asked(messages)
    labels = {ROW_PROMPT: messages}
    return [reader.draft(row, [], question=question, answers=answers, labels=labels, expects_evidence=False)]


def _asked(messages: list[dict[str, str]]) -> str:
    """Search-R1's instructions end with "Question:"."""
    asked = [message["content"] for message in messages if message["role"] == "user"]
    if not (question := asked[-1].rpartition("Question:")[2].strip()):
        raise Skip("the question is empty")
    return question
