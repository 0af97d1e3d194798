"""Tool calls that never ran because they stayed in a reply's text, where they pass for wrong answers."""

import re
from collections.abc import Collection

from searcharena.core.text import without_thinking

# How the chat templates of the main model families open a call.
_OPENING = re.compile(
    r"<\|?(?:tool[_▁ ]?calls?|function[_ ]?calls?|python_tag)|<｜tool▁call|\[TOOL_CALLS?\]"
    r"|<function=|<invoke\s|to=functions\.|```tool_(?:code|call)",
    re.IGNORECASE,
)


def has_call(text: str, tools: Collection[str]) -> bool:
    """Whether a reply holds a call of one of `tools`, whole or begun, in tags, JSON or Python."""
    text, names = without_thinking(text), "|".join(map(re.escape, tools))
    as_json = rf"""["'](?:name|tool|function|action)["']\s*+:\s*+["'](?:{names})["']"""
    as_python = rf"^[ \t`\[]*+(?:{names})(?:\(|[ \t]*+\{{)"
    return bool(_OPENING.search(text) or re.search(f"{as_json}|{as_python}", text, re.MULTILINE))
