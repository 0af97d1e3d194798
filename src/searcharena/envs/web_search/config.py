"""The arguments of `bfcl-v4-web-search`, and the web that they describe."""

from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from searcharena.common.references import OrData
from searcharena.core.config import with_synonyms
from searcharena.grading.config import GraderConfig
from searcharena.grading.cost import CostConfig
from searcharena.tasks.config import QuestionConfig
from searcharena.tasks.corpora import CorpusConfig
from searcharena.tasks.selection import SelectionConfig
from searcharena.web.browser import Browser, Search
from searcharena.web.cache import Cache
from searcharena.web.client import Client, Failed, web_url
from searcharena.web.closed import ClosedWeb
from searcharena.web.engines import Ddgs, RateLimit, Searxng
from searcharena.web.pages import download
from searcharena.worlds.builtin import is_builtin

HUB_ID = "arcee-ai/bfcl_v4_web_search"
BUILTIN = "builtin:web"


class WebSearchConfig(CorpusConfig, QuestionConfig, GraderConfig, CostConfig, SelectionConfig):
    tasks: Annotated[str | None, OrData] = Field(
        None,
        description="A hub id, a file, a folder or `builtin:NAME`. In Python, also a list of rows. The "
        "default is BFCL's questions on the hub.",
    )
    hf_dataset_name: str | None = Field(None, exclude=True, description="Another name for `tasks`.")
    use_hf_dataset: bool = Field(True, description="False, with no `tasks`, means `builtin:web`.")
    hf_split: str = Field("validation", description="The split of the data set or the world.")
    num_examples: int = Field(
        -1, ge=-1, description="Take the first so many tasks, or -1 for all. `-n` sets it."
    )
    max_turns: int = Field(20, ge=1, description="The most assistant messages in an episode.")
    system_prompt: str | None = Field(None, description="Replaces the built-in system prompt.")
    backend: Literal["ddgs", "searxng", "corpus"] | None = Field(
        None,
        description="Where searches go. The default is `searxng` with its URL, `corpus` with a corpus or "
        "a world, and otherwise `ddgs`.",
    )
    searxng_url: str | None = Field(
        None, description="A SearXNG server, such as `http://localhost:8080`. It may carry `user:password@`."
    )
    corpus: Annotated[str | None, OrData] = Field(None, description="The documents of a closed web.")
    show_snippets: bool = Field(
        True, description="False is the leaderboard's second variant, in which results have no `body`."
    )
    page_chars: int = Field(8000, ge=100, description="The size of one part of a page.")
    cache: str | None = Field(None, description="A file in which searches and pages are recorded.")
    offline: bool = Field(False, description="Replay `cache`, and never use the network.")
    failure_rate: float = Field(
        0,
        ge=0,
        le=1,
        description="The share of fetches that fail with a simulated 403, 429, 503 or time-out.",
    )
    seed: int = Field(0, description="Seeds the simulated failures, and the shuffle.")
    timeout: float = Field(15, gt=0, le=3600, description="Seconds for one request.")
    searches_per_second: float | None = Field(
        None,
        ge=0.001,
        description="A limit that the episodes of one process share. The default is 1 for ddgs, and "
        "otherwise none.",
    )
    allow_private_hosts: bool = Field(
        False, description="Let the model fetch private addresses, as on an intranet."
    )

    @model_validator(mode="before")
    @classmethod
    def _synonyms(cls, values: Any) -> Any:
        return with_synonyms(values, {"hf_dataset_name": "tasks"})

    @field_validator("backend", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        backend, builtin = self.chosen_backend, is_builtin(self.source)
        if self.offline and not self.cache:
            raise ValueError("offline=true replays a recording. Name it with cache.")
        if backend == "searxng" and not self.searxng_url and not self.offline:
            raise ValueError("The searxng backend needs searxng_url, such as http://localhost:8080.")
        if backend == "corpus" and not self.corpus and not builtin:
            raise ValueError("The corpus backend needs its documents. Name them with corpus.")
        if self.corpus and builtin and self.corpus != self.source:
            raise ValueError(f"{self.source} brings its own corpus. Leave out corpus, or give other tasks.")
        for name, user in {"searxng_url": "searxng", "corpus": "corpus"}.items():
            if getattr(self, name) and backend != user:
                raise ValueError(f"{name} is for the {user} backend, not for {backend}.")
        try:
            web_url(self.searxng_url or "http://unset")
        except Failed:
            raise ValueError("searxng_url must be a whole URL, such as http://localhost:8080.") from None
        return self

    @property
    def source(self) -> str:
        if self.tasks is None:
            return HUB_ID if self.use_hf_dataset else BUILTIN
        return HUB_ID if self.tasks == HUB_ID.partition("/")[2] else self.tasks

    @property
    def chosen_backend(self) -> str:
        closed = self.corpus or is_builtin(self.source)
        return self.backend or ("searxng" if self.searxng_url else "corpus" if closed else "ddgs")


def open_browser(config: WebSearchConfig, closed: ClosedWeb | None) -> Browser:
    search: Search | None = None
    if closed:
        search = closed.search
    elif config.searxng_url and not config.offline:
        search = Searxng(config.searxng_url, config.timeout, RateLimit(config.searches_per_second)).search
    elif not config.offline:
        search = Ddgs(config.timeout, RateLimit(config.searches_per_second or 1)).search
    cache = Cache(config.cache, read_only=config.offline) if config.cache else None
    if closed:
        return Browser(search, closed.download, cache, closed.corpus.fingerprint)
    client = Client(config.timeout, config.allow_private_hosts)
    return Browser(search, partial(download, client), cache, "live", config.allow_private_hosts)
