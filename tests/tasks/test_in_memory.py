import math

import numpy as np
import pytest

import searcharena
from searcharena import Task, UsageError

DOCUMENTS = [{"id": "k", "text": "Oda Brun built it."}, {"id": "a", "text": "Snow fell."}]


def load(tasks):
    return searcharena.load("context-1", tasks=tasks, corpus=DOCUMENTS).tasks


def test_a_data_frames_arrays_and_empty_cells_are_read_as_in_a_file():
    row = {"question": "Who?", "answers": ["Oda", "Brun"], "gold_doc_ids": ["k", "a"]}
    arrays = {name: np.array(row[name], dtype=object) for name in ("answers", "gold_doc_ids")}
    assert load([{**row, **arrays, "id": math.nan}]) == load([row])


def test_a_task_whose_answers_are_one_text_is_refused():
    with pytest.raises(UsageError, match="tuple of texts"):
        load([Task("1", "Where?", "Paris")])


def test_an_empty_cell_of_a_data_frame_is_no_title_or_text():
    rows = [{"id": "k", "title": math.nan, "text": "Snow fell."}, {"id": "a", "text": math.nan}]
    corpus = searcharena.Corpus.open(rows)
    assert (corpus.document("k").title, corpus.document("a")) == ("", None)
