"""Tool calls that never ran because they stayed in a reply's text, where they would pass for answers."""

import re
from collections.abc import Collection

from searcharena.core.text import thinking_in, without_thinking

CALL_AS_TEXT = (
    "That call was written as text or inside your thinking, so it didn't run. "
    "Finish thinking, and then make it as a tool call."
)

# How the chat templates of the main model families open a call.
_OPENING = re.compile(
    r"<\|?(?:tool[_▁ ]?calls?|function[_ ]?calls?|python_tag)|<｜tool▁call|\[TOOL_CALLS?\]"
    r"|<function=|<invoke\s|to=functions\.|```tool_(?:code|call)",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"(?:[>}\]]|[\"']\)|```)\s*\Z")
_LAST_CALL_CHARS = 2000


def has_call(text: str, reasoning: str, tools: Collection[str]) -> bool:
    """Whether a reply holds a call of one of `tools`, whole or begun.

    A model may think about a call and then answer. So one in its reasoning counts only if the reasoning ends
    with it, or no answer follows.
    """
    said, thought = without_thinking(text), (reasoning + thinking_in(text)).rstrip()
    if _OPENING.search(said) or _names_a_tool(said, tools):
        return True
    if not said.strip():
        return bool(_OPENING.search(thought)) or _names_a_tool(thought, tools)
    ending = thought[-_LAST_CALL_CHARS:]
    return bool(_CLOSING.search(ending)) and _names_a_tool(ending, tools)


def _names_a_tool(text: str, tools: Collection[str]) -> bool:
    """In JSON, Python, a ReAct line or any tag. <answer> marks an answer, even where a tool has that name."""
    names = "|".join(map(re.escape, tools))
    forms = (
        rf"""["'](?:name|tool|tool_name|function|action)["']\s*+:\s*+["'](?:functions\.)?(?:{names})["']""",
        rf"^[ \t`\[]*+(?:{names})(?:\(|[ \t]*+\{{)",
        rf"^(?:Action|Tool|Function)(?: call)?: ?(?:{names})(?:$|[(\[])",
        rf"\b(?:functions\.|call:)(?:{names})\b",
        rf"""<(?!/?answer\b)(?:[^<>\n]{{0,80}}[=:"'|｜])?(?:{names})"""
        rf"""(?:["'][^<>\n]{{0,200}}|\s\w+=[^<>]{{0,2000}}|\s?/?)>""",
        rf"<[^<>\n]{{0,40}}(?:name|tool|call|function|invoke)[^<>\n]{{0,40}}>"
        rf"\s{{0,9}}(?:{names})\s{{0,9}}[<({{]",
    )
    return bool(re.search("|".join(forms), text, re.MULTILINE))
