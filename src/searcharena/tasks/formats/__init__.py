"""One module a layout. Each has a NAME, `fits(row)`, and `read(row, reader)`, which gives drafts."""

from types import ModuleType

from searcharena.files.rows import Row
from searcharena.tasks.columns import GOLD
from searcharena.tasks.config import ColumnConfig
from searcharena.tasks.formats import (
    bfcl,
    browsecomp_plus,
    chroma,
    crag,
    dpr,
    financebench,
    flashrag,
    frames,
    gaia,
    hotpot,
    multihop_rag,
    musique,
    plain,
    promptfoo,
    ragas,
    simpleqa,
    squad,
    stored,
    verl,
)

_WITH_OWN_LABELS = (stored, chroma, hotpot, musique)
_OTHERS = (
    *(verl, flashrag, browsecomp_plus, dpr, squad, multihop_rag, financebench, frames, ragas, simpleqa),
    *(crag, gaia),
)


def format_of(row: Row, config: ColumnConfig) -> ModuleType | None:
    if promptfoo.fits(row):
        return promptfoo
    if config.question_column or config.source_column is not None:
        return plain
    # Gold ids that a user has added to a benchmark's rows take the place of its own labels.
    others = () if row.has(*GOLD) and plain.fits(row) else _OTHERS
    return next((layout for layout in (*_WITH_OWN_LABELS, *others, bfcl, plain) if layout.fits(row)), None)
