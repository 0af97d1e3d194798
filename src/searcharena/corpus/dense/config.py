"""The arguments that choose a retriever. Every environment loads this file, so it imports nothing heavy."""

import re
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from searcharena.config import Config
from searcharena.errors import unknown

RETRIEVERS = ("bm25", "dense", "hybrid")

_ADDRESS = re.compile(r"https?://[^/\s]+\S*")


class RetrieverConfig(Config):
    retriever: str = "bm25"
    embedding_model: str = Field("sentence-transformers/all-MiniLM-L6-v2", min_length=1)
    embedding_base_url: str | None = None
    embedding_key_var: str | None = None
    embedding_query_prefix: str = ""
    embedding_document_prefix: str = ""
    reranker: str | None = Field(None, min_length=1)
    rerank_candidates: int = Field(50, ge=1, le=1000)
    chroma: str | None = Field(None, min_length=1)
    """A folder, a server's URL, or "cloud"."""
    chroma_key_var: str | None = None
    collection_name: str | None = None
    """Switches nothing on, because the data-gen bootstrap names its own collection by it too."""

    def retrieval(self) -> dict[str, Any]:
        """These arguments alone, less those at their defaults. Plain BM25 has none."""
        fields = RetrieverConfig.model_fields
        given = {name: getattr(self, name) for name in fields if getattr(self, name) != fields[name].default}
        return {name: value for name, value in given.items() if name != "collection_name" or self.chroma}

    @field_validator("retriever")
    @classmethod
    def _known_retriever(cls, value: str) -> str:
        if (name := value.strip().lower()) not in RETRIEVERS:
            raise ValueError(unknown("retriever", value, RETRIEVERS))
        return name

    @field_validator("embedding_base_url")
    @classmethod
    def _an_address(cls, value: str | None) -> str | None:
        if value is not None and not _ADDRESS.fullmatch(value):
            raise ValueError("must look like http://localhost:8000/v1")
        return value

    @field_validator("chroma")
    @classmethod
    def _a_store(cls, value: str | None) -> str | None:
        if value is None or _ADDRESS.fullmatch(value):
            return value
        # A mistyped address must not become a folder.
        if re.search(r"://|^[\w.-]+:\d+/?$", value):
            raise ValueError('must be a folder, "cloud", or an address like http://localhost:8000')
        return "cloud" if value.strip().lower() == "cloud" else value

    @field_validator("embedding_key_var", "chroma_key_var")
    @classmethod
    def _a_variable(cls, value: str | None) -> str | None:
        if value is not None and not re.fullmatch(r"[A-Za-z_]\w*", value):
            raise ValueError("takes the name of the environment variable that holds the key, not the key")
        return value

    @model_validator(mode="after")
    def _none_is_ignored(self) -> Self:
        given = self.retrieval()
        dense = [name for name in given if name.startswith(("embedding_", "chroma"))]
        if dense and self.retriever == "bm25":
            raise ValueError(f'{dense[0]} needs retriever="hybrid" or "dense".')
        for name, needed in (("embedding_key_var", "embedding_base_url"), ("rerank_candidates", "reranker")):
            if name in given and needed not in given:
                raise ValueError(f"{name} needs {needed}.")
        if self.chroma_key_var and not (self.chroma == "cloud" or _ADDRESS.fullmatch(self.chroma or "")):
            raise ValueError('chroma_key_var needs chroma to be an address or "cloud".')
        return self
