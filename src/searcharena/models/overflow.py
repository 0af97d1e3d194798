"""Tells a refusal of a prompt that is too long from a server's other refusals."""

import re

_TOO_LONG = re.compile(
    r"context[ _](?:length|window|size|limit)|exceed_context"
    r"|(?:prompt|input|request|messages?|conversation|string)[ _](?:is |are |entity )?too[ _](?:long|large)"
    r"|maximum (?:model|prompt|input|sequence|allowed) length|max_model_len|max_seq_len|max_prompt_length"
    r"|exceeds? the (?:maximum number of|configured limit of)[\d ]* tokens|too many (?:input |total )?tokens"
    r"|reduce the length of the (?:messages|prompt)|token limit|(?:array|string)_above_max_length"
    r"|`inputs` (?:tokens|must have less than)",
    re.IGNORECASE,
)


def says_too_long(words: str) -> bool:
    return bool(_TOO_LONG.search(words))


def is_overflow(status: int, body: str) -> bool:
    """Rate limits speak of tokens too, so 429 never counts. Some gateways pass a 400 on as a 500."""
    if "rate_limit_exceeded" in body:  # Groq answers 413 to a request above the account's tokens a minute
        return False
    return status == 413 or (status in (400, 422, 500) and says_too_long(body))
