"""The arguments that say how a corpus is read and searched, and opening it by them."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from searcharena.common.references import InMemory
from searcharena.corpus.build import Settings
from searcharena.documents.document import Document, Source
from searcharena.files.decoding import check_encoding
from searcharena.retrieval.config import RetrieverConfig
from searcharena.retrieval.corpus import Corpus
from searcharena.worlds.builtin import is_builtin, open_world


class CorpusConfig(RetrieverConfig):
    corpus_dataset_split: str = Field("train", description="The split of a corpus on the hub.")
    corpus_dataset_config: str | None = Field(None, description="The configuration of a corpus on the hub.")
    corpus_id_field: str = Field(
        "id",
        description="The column of a document's id. At its default, the usual other names are found too.",
    )
    corpus_text_field: str = Field(
        "text",
        description="The column of a document's text. At its default, the usual other names are found too.",
    )
    encoding: Annotated[str | None, AfterValidator(check_encoding)] = Field(
        None,
        description="The encoding of the text files, of the corpus and the tasks alike, that aren't UTF-8, "
        "such as `cp1252`. Without it, each one's is guessed and reported.",
    )
    chunk_size_chars: int = Field(
        1200,
        ge=1,
        description="The most characters in a chunk. It ends at a sentence in its second half, or else at"
        " a word.",
    )
    chunk_overlap_chars: int = Field(
        200,
        ge=0,
        description="The most characters that neighbouring chunks share. It must be below the chunk size.",
    )
    max_corpus_docs: int = Field(
        -1,
        ge=-1,
        description="Index only the first so many documents, or -1 for all. Tasks whose gold lies beyond "
        "are skipped.",
    )

    @model_validator(mode="after")
    def _chunks_advance(self) -> Self:
        Settings(self.chunk_size_chars, self.chunk_overlap_chars)
        return self


def open_corpus(
    source: str | Source | list[Document] | Corpus, config: CorpusConfig, out: str | None = None
) -> Corpus:
    """Like `Corpus.open`, and takes `builtin:` names and an open corpus too."""
    if isinstance(source, InMemory):
        source = source.value
    if isinstance(source, Corpus):
        return Corpus(source.path, config.retrieval()) if config.retrieval() else source
    if isinstance(source, str) and is_builtin(source):
        source = open_world(source, config.corpus_dataset_split).documents
    return Corpus.open(
        source,
        chunk_size_chars=config.chunk_size_chars,
        chunk_overlap_chars=config.chunk_overlap_chars,
        id_field=config.corpus_id_field,
        text_field=config.corpus_text_field,
        encoding=config.encoding,
        split=config.corpus_dataset_split,
        config=config.corpus_dataset_config,
        max_docs=config.max_corpus_docs,
        out=out,
        **config.retrieval(),
    )
