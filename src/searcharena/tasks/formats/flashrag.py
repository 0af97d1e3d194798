"""FlashRAG: `golden_answers`, with the original set's labels under `metadata`."""

from collections.abc import Mapping

from searcharena.files.rows import Row
from searcharena.tasks.draft import Draft
from searcharena.tasks.formats import hotpot, musique
from searcharena.tasks.row_reader import RowReader

NAME = "FlashRAG"

_LABELS = ("supporting_facts", "context", "answerable", "level", "type")


def fits(row: Row) -> bool:
    is_bare = row.data.keys() <= {"id", "question", "golden_answers", "metadata"} and row.is_typed
    return row.has("golden_answers") and (is_bare or isinstance(row.data.get("metadata"), Mapping))


def read(row: Row, reader: RowReader) -> list[Draft]:
    metadata = row.get("metadata") or {}
    lifted = {name: metadata[name] for name in _LABELS if metadata.get(name) is not None}
    if steps := metadata.get("question_decomposition"):
        paragraphs = filter(None, (step.get("support_paragraph") for step in steps))
        lifted["paragraphs"] = [{**paragraph, "is_supporting": True} for paragraph in paragraphs]
    whole = row._replace(data={**lifted, **row.data})
    layout = next((layout for layout in (hotpot, musique) if layout.fits(whole)), None)
    drafts = layout.read(whole, reader) if layout else [reader.draft(whole, [])]
    for draft in drafts:
        draft.is_open_domain, draft.expects_evidence = True, False
    return drafts
