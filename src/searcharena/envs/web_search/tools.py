"""The names and arguments of the two web tools."""

from typing import Annotated, Literal

from pydantic import AliasChoices, BeforeValidator, Field

from searcharena.core.tools import Arguments
from searcharena.web.engines import NO_REGION

SEARCH, FETCH = "duckduckgo_search", "fetch_url_content"
MAX_RESULTS = 20
MAX_QUERY_CHARS = 500

_Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Search(Arguments):
    """Search the web. Each result has a title, its address (href) and perhaps a snippet (body)."""

    keywords: str = Field(max_length=MAX_QUERY_CHARS, validation_alias=AliasChoices("keywords", "query"))
    max_results: int = Field(
        10, ge=1, description=f"How many results: 10 unless given, {MAX_RESULTS} at most"
    )
    region: Annotated[str, _Lower] = Field(NO_REGION, description="Such as us-en or de-de; wt-wt is none")


class Fetch(Arguments):
    """Get the text of a web page. A long page comes in parts."""

    url: str = Field(max_length=4000)
    mode: Annotated[Literal["markdown", "truncate", "raw"], _Lower] = Field(
        "markdown", description="markdown (the default), truncate (plain text) or raw (the HTML)"
    )
    offset: int = Field(0, ge=0, description="The character to start from, for the next part")
