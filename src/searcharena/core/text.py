"""Text from models and files, made safe to store and free of a model's thinking."""

import re

_SURROGATE = re.compile("[\ud800-\udfff]")
_THOUGHT = "(?:seed:)?(?:think|thinking|thought|reasoning|scratchpad)"
_OPENS = rf"<{_THOUGHT}>|\[think\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>|<\|channel>thought"
_CLOSES = rf"</{_THOUGHT}>|\[/think\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>|<channel\|>"
_ANALYSIS, _FINAL = (rf"<\|channel\|>{name}<\|message\|>" for name in ("analysis", "final"))
_THINKING = re.compile(
    rf"(?:{_OPENS}).*?(?:{_CLOSES}|\Z)|{_ANALYSIS}.*?(?:(?={_FINAL})|\Z)", re.DOTALL | re.IGNORECASE
)
_END_OF_THINKING = re.compile(f"{_CLOSES}|{_FINAL}", re.IGNORECASE)


def encodable(text: str) -> str:
    """Text that can be encoded: JSON lets lone surrogates in, and UTF-8 can't hold them."""
    try:
        if not text.isascii():
            text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def without_thinking(text: str) -> str:
    """A reply less its think blocks. Some chat templates put the opening tag in the prompt."""
    return _END_OF_THINKING.split(_THINKING.sub("", text))[-1]


def thinking_in(text: str) -> str:
    """The think blocks of a reply, closed or not, less their closing tags."""
    blocks = [*_THINKING.findall(text), *_END_OF_THINKING.split(_THINKING.sub("", text))[:-1]]
    return _END_OF_THINKING.sub("", "\n".join(blocks))
