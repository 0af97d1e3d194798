"""One module a layout. Each has a NAME, `fits(row)`, and `read(row, reading)`, which gives drafts."""

from types import ModuleType

from searcharena.files.rows import Row
from searcharena.tasks.columns import ColumnConfig
from searcharena.tasks.formats import (
    browsecomp_plus,
    chroma,
    dpr,
    financebench,
    flashrag,
    frames,
    hotpot,
    multihop_rag,
    musique,
    plain,
    ragas,
    simpleqa,
    squad,
    verl,
)

_WITH_OWN_LABELS = (chroma, hotpot, musique)
_OTHERS = (verl, flashrag, browsecomp_plus, dpr, squad, multihop_rag, financebench, frames, ragas, simpleqa)


def format_of(row: Row, config: ColumnConfig) -> ModuleType | None:
    if config.question_column or config.source_column is not None:
        return plain
    # Gold ids that a user has added to a benchmark's rows take the place of its own labels.
    others = () if row.has(*plain.GOLD) and plain.fits(row) else _OTHERS
    return next((layout for layout in (*_WITH_OWN_LABELS, *others, plain) if layout.fits(row)), None)
