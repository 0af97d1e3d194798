"""The closing lines of a run."""

from collections.abc import Mapping
from typing import Any

from searcharena.core.steps import Slip


def remarks(summary: Mapping[str, Any]) -> list[str]:
    """What would otherwise be misread in a run's figures."""
    found, stops = [], summary["stops"]
    if summary["agent"].get("name") == "heuristic" and "reward" in summary["config"]:
        found.append("The heuristic gathers evidence and gives no answers. To test a model, pass -m and -b.")
    if summary["tools"] and stops.get("replied") and not summary["tool_calls"]:
        found.append("No episode called a tool. Check that the model's server has tool calling turned on.")
    is_own_retriever = ":" in str(summary["config"].get("retriever", ""))
    if is_own_retriever and summary["metrics"].get("trajectory_recall", {}).get("mean") == 0:
        found.append(
            "No result was a gold document. Check that your retriever's ids are those of the labels."
        )
    if cut := stops.get("token_limit"):
        found.append(f"The token limit cut off {cut} replies, which then count as no answer. Raise -t.")
    if full := stops.get("context_limit"):
        found.append(
            f"{full} episodes outgrew the server's context, and are scored as if their turns had run out. "
            "Give the server more room (vLLM: --max-model-len; llama.cpp: --ctx-size), or lower the "
            "environment's budget."
        )
    if refused := stops.get("refused"):
        found.append(
            f"In {refused} episodes the server refused what the model had written or fetched, as a content "
            "filter does. They are scored as if their turns had run out, and their last step has the reason."
        )
    if slow := stops.get("timeout"):
        found.append(
            f"In {slow} episodes a reply outlasted the time-out at every try, while the server answered "
            "others. They are scored as if their turns had run out. Raise --timeout, or lower -t or -c."
        )
    if again := summary["usage"].get("resampled"):
        found.append(
            f"{again} replies outlasted the time-out and were sampled again, which favours short ones."
        )
    if queries := stops.get("query_refused"):
        found.append(
            f"In {queries} episodes the search service refused a query while it took others, or an offline "
            "replay had no record of a call. They are scored as if their turns had run out."
        )
    if ungraded := stops.get("ungraded"):
        found.append(
            f"In {ungraded} episodes the judge or grader gave no verdict on the answer, while it graded a "
            "neutral one. Those answers count as wrong."
        )
    if abandoned := stops.get("abandoned"):
        found.append(f"The agent left {abandoned} episodes without an answer. They are scored as they stood.")
    if (near := summary.get("near_misses", 0)) >= max(3, summary["episodes"] / 10):
        found.append(
            f"{near} answers were refused though they share words with their labels. If they are right in "
            "other words, have a judge grade them: searcharena rescore RUN --judge MODEL --out NEW."
        )
    slips = summary.get("slips", {})
    if as_text := slips.get(Slip.CALL_AS_TEXT):
        found.append(
            f"{as_text} replies held a tool call as plain text or in their reasoning, which counts as a "
            "mistake. Check that the server's tool-call parser fits the model."
        )
    if cut := slips.get(Slip.CALL_CUT_OFF):
        found.append(f"The token limit cut off {cut} tool calls, which count as mistakes. Raise -t.")
    if unread := slips.get(Slip.CALL_UNREADABLE):
        found.append(
            f"The server could not parse {unread} tool calls, which count as mistakes. If that is most of "
            "them, check that its tool-call parser fits the model."
        )
    if large := slips.get(Slip.REPLY_TOO_LARGE):
        found.append(f"{large} replies were past the size limit, and count as cut off.")
    return found
