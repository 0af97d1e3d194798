"""The arguments that say how a corpus is read and searched, and opening it by them."""

from typing import Self

from pydantic import Field, model_validator

from searcharena.corpus.build import Settings
from searcharena.corpus.corpus import Corpus
from searcharena.corpus.dense.config import RetrieverConfig
from searcharena.corpus.document import Document, Source
from searcharena.envs.builtin import is_builtin, open_world


class CorpusConfig(RetrieverConfig):
    corpus_dataset_split: str = "train"
    corpus_dataset_config: str | None = None
    corpus_id_field: str = "id"
    corpus_text_field: str = "text"
    chunk_size_chars: int = Field(1200, ge=1)
    chunk_overlap_chars: int = Field(200, ge=0)
    max_corpus_docs: int = Field(-1, ge=-1)

    @model_validator(mode="after")
    def _chunks_advance(self) -> Self:
        Settings(self.chunk_size_chars, self.chunk_overlap_chars)
        return self


def open_corpus(
    source: str | Source | list[Document], config: CorpusConfig, out: str | None = None
) -> Corpus:
    """Like `Corpus.open`, and takes `builtin:` names too."""
    if isinstance(source, str) and is_builtin(source):
        source = open_world(source, config.corpus_dataset_split).documents
    return Corpus.open(
        source,
        chunk_size_chars=config.chunk_size_chars,
        chunk_overlap_chars=config.chunk_overlap_chars,
        id_field=config.corpus_id_field,
        text_field=config.corpus_text_field,
        split=config.corpus_dataset_split,
        config=config.corpus_dataset_config,
        max_docs=config.max_corpus_docs,
        out=out,
        **config.retrieval(),
    )
