"""What a server is started with, from SEARCHARENA_* variables and from flags, which win."""

import os
from typing import Any, Self

from pydantic import Field, Json, SecretStr

from searcharena.core.config import Config
from searcharena.core.errors import UsageError
from searcharena.envs.search_rl.config import SearchEnvConfig
from searcharena.envs.search_rl.env import SearchRL
from searcharena.retrieval.corpus import Corpus
from searcharena.tasks.corpora import CorpusConfig, open_corpus


class Settings(Config):
    tasks: str | None = None
    corpus: str | None = None
    args: Json[dict[str, Any]] | None = None
    token: SecretStr | None = None
    host: str = "127.0.0.1"
    """What the server listens on. `serve` sets it, and under another program its `--host` does."""
    max_episodes: int = Field(10_000, ge=1)
    idle_seconds: float = Field(3600, gt=0)
    workers: int = Field(1, ge=1, le=256)

    @classmethod
    def from_environment(cls, **flags: Any) -> Self:
        values = {}
        for name in cls.model_fields:
            variable = f"SEARCHARENA_{name.upper()}"
            if flags.get(name) is not None:
                values[name] = flags[name]
            elif text := os.environ.get(variable, "").strip():
                try:
                    cls.parse({name: text})
                except UsageError as error:
                    raise UsageError(variable + str(error).removeprefix(name)) from None
                values[name] = text
        return cls.parse(values)

    def load(self) -> tuple[SearchRL | None, Corpus | None]:
        """A corpus with no tasks has no environment; a retriever, or a mix, has no one corpus."""
        sources = {name: source for name in ("tasks", "corpus") if (source := getattr(self, name))}
        arguments = {**(self.args or {}), **sources}
        if arguments.get("corpus") and not {"tasks", "task_dataset_name", "sources"}.intersection(arguments):
            source = str(arguments.pop("corpus"))
            return None, open_corpus(source, CorpusConfig.parse(arguments))
        env = SearchRL(SearchEnvConfig.parse(arguments))
        env.prepare()
        return env, env.corpus if env.has_corpus and len(env.mix.sources) == 1 else None
