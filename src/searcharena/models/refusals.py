"""What a server's refusal means. Its words may quote the model's, and must then count for nothing."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from searcharena.core.json_values import read_json, storable

_UNREADABLE_OUTPUT = re.compile(
    r"failed to parse input at pos \d+:? ?|the model produced output that does not match"  # llama.cpp
    r"|failed to parse tool call arguments as json"
    r"|error parsing tool call(?:: raw=)?|tool call parsing failed|xml syntax error"  # Ollama
    r"|failed to parse json(?! body| request)|prediction aborted, token repeat limit"
    r"|failed to parse (?:tool|function) call|malformed[_ ](?:tool|function)[_ ]call"  # SGLang, Gemini
    r"|unexpected tokens? (?:remaining in message header|\d+ while expecting)"  # vLLM with gpt-oss
    r"|tool_use_failed|output_parse_failed|tool call validation failed",  # Groq
    re.IGNORECASE,
)
_GATEWAYS_PREFIX = re.compile(
    r"""(?:[\w.]*(?:error|exception)\b(?! parsing)|error code|upstream|\d{3}\b|message|[\s:{}"'-])*+""",
    re.IGNORECASE,
)
_NO_QUOTA = re.compile(
    r"insufficient[_ ](?:quota|balance|credits?|funds)|credit balance is too low|billing_hard_limit"
    r"|budget has been exceeded|budget_exceeded",
    re.IGNORECASE,
)
_ABOUT_TOKENS = re.compile(r"max_\w*tokens|tokens|context|max_model_len", re.IGNORECASE)
_LIMIT_TOO_HIGH = re.compile(
    r"tokens=\d+ ?cannot be greater than max_model_len|fewer max_tokens", re.IGNORECASE
)
_ADVICE = {
    r"enable-auto-tool-choice": "Start vLLM with --enable-auto-tool-choice and a --tool-call-parser that "
    "fits the model.",
    r"--jinja": "Start llama-server with --jinja.",
    r"does not support tools|support tool use": "Choose a model that can call tools.",
    r"/responses": "Pass --api responses.",
    r"api[-_ ]version": "Give -b the right ?api-version=.",
    r"temperature": "Leave out -T, or change it.",
    r"max_(?:completion_|output_)?tokens": "Change -t.",
    r"unsupported (?:parameter|value)|unknown parameter|unrecognized|extra inputs|extra_forbidden": "Check "
    "--extra-body and --api.",
}


@dataclass(eq=False)
class Refusal(Exception):
    """An error from a server, in whichever shape it came."""

    status: int
    body: str
    pause: float = 0
    """The seconds that the server asked us to wait."""

    def __post_init__(self) -> None:
        error: Any = self.body
        with suppress(ValueError, RecursionError):
            error = storable(read_json(self.body), nulls=False)
        if isinstance(error, list) and error:
            error = error[0]
        if isinstance(error, dict):
            error = error.get("error") or error
        self._fields: dict[str, Any] = error if isinstance(error, dict) else {"message": error}
        self.message = str(self._fields.get("message") or self._fields.get("detail") or "")
        self._codes = [str(self._fields.get(name)) for name in ("code", "type")]
        if delay := re.search(r'"retryDelay":\s*"(\d{1,6}(?:\.\d+)?)s"', self.body):  # Gemini sends no header
            self.pause = self.pause or float(delay[1])

    def unreadable_output(self) -> str | None:
        """What the model wrote, as far as it is given, if the server says that it could not parse that."""
        if self.status not in (400, 422, 500, 502):
            return None
        prefix = _GATEWAYS_PREFIX.match(self.message[:300])
        start = prefix.end() if prefix else 0
        if found := _UNREADABLE_OUTPUT.match(self.message, start):
            return str(self._fields.get("failed_generation") or self.message[found.end() :])
        if any(map(_UNREADABLE_OUTPUT.match, self._codes)):
            return str(self._fields.get("failed_generation") or "")
        # Ollama puts the name of the model's parser first.
        return "" if re.match(r"[\w.-]+ tool call parsing failed", self.message[start:]) else None

    def is_out_of_quota(self) -> bool:
        """Words alone count only under a status that the model's text can't bring about."""
        if self.status == 402 or any(map(_NO_QUOTA.match, self._codes)):
            return True
        if self.status == 429:
            return bool(_NO_QUOTA.search(self.body) or re.search(r'"quotaId":\s*"[^"]*PerDay', self.body))
        return self.message.startswith("Your credit balance is too low")

    def may_be_about_the_limit(self) -> bool:
        """Whether the same request might pass with no limit on the reply's tokens."""
        return self.status in (400, 402, 413, 422, 500) and bool(_ABOUT_TOKENS.search(self.body))

    def is_about_the_limit(self) -> bool:
        """Whether the limit on the reply is too high for any prompt."""
        return self.status in (400, 402) and bool(_LIMIT_TOO_HIGH.search(self.message[:500]))

    def is_above_the_rate_limit(self) -> bool:
        """Whether this one request has more tokens than the account may send in a minute."""
        return self.status == 413 and "rate_limit_exceeded" in self._codes

    def is_moderation(self) -> bool:
        return self.status == 403 and bool(re.search("moderation|flagged", self.body, re.IGNORECASE))

    def advice(self) -> str | None:
        """What to change, if the server names a setting."""
        words = self.message[:500]
        return next((text for sign, text in _ADVICE.items() if re.search(sign, words, re.IGNORECASE)), None)
