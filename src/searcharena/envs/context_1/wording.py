"""What `context-1` tells a model: its instructions and its tools. A context policy adds its own.

Every training sample repeats all of it, so `short_ids` has a briefer wording.
"""

import json
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from searcharena.core.tools import Arguments, Ids
from searcharena.corpus.store import MAX_PATTERN_CHARS
from searcharena.envs.shared.budget import PART
from searcharena.envs.shared.submissions import Submission
from searcharena.retrieval.retriever import MAX_QUERY_CHARS

INSTRUCTIONS = """\
You answer a question from a corpus, and hand in the evidence.
Begin with search_corpus. Search for one fact at a time, and use what you learn. A turn may make several \
calls.
Documents may be out of date, or about something else with a like name.
Results are chunks of documents. Each begins with its id, in square brackets."""
ENDING = """\
Finish within {max_turns} turns by calling submit_answer with a short answer and the ids of all the \
chunks that it rests on, and no others."""
ENDING_FOR_A_READER = """\
Someone else will answer from the chunks that you cite, and will see nothing more. Finish within \
{max_turns} turns by calling submit_answer with the ids of all the chunks that they need, and no others."""

BRIEF_INSTRUCTIONS = """\
Answer a question from a corpus, with evidence.
Search for one fact at a time, using what you learn. A turn may make several calls.
Documents may be outdated, or about something with a like name.
Results are chunks with ids such as c7, whose neighbours in its document are c7-1 and c7+1."""
BRIEF_ENDING = """\
Call submit_answer within {max_turns} turns, citing all the chunks that the answer rests on and no others."""


def _as_text(answers: Any) -> Any:
    """Answers may also come as a list, or as an object by their numbers."""
    if isinstance(answers, dict):
        return "\n".join(f"{number}. {answer}" for number, answer in answers.items())
    return json.dumps(answers, ensure_ascii=False) if isinstance(answers, list) else answers


class Search(Arguments):
    """Find the chunks that best match some plain words. The same query again gives further chunks."""

    query: str = Field(max_length=MAX_QUERY_CHARS)
    k: int | None = Field(None, ge=1, description="How many chunks. Leave it out to get the most.")


class Grep(Arguments):
    """Find chunks that match a regular expression (RE2), seen before or not. (?i) ignores letter case."""

    pattern: str = Field(min_length=1, max_length=MAX_PATTERN_CHARS)
    k: int | None = Field(None, ge=1, description="How many chunks. Leave it out to get the most.")


class Read(Arguments):
    """Read more of a document that you were shown. A chunk id reads from that chunk on."""

    doc_id: str = Field(description="An id from a search result")


class Submit(Submission):
    """Finish with a short answer and the ids of the chunks that support it, best first."""

    citations_key = "supporting_doc_ids"

    answer: str = Field(description="The answer alone, such as a name or a figure, with no explanation")
    supporting_doc_ids: Ids = []  # noqa: RUF012


class SubmitSeveral(Submit):
    """Finish with a short answer to each question, and the ids of the chunks that support them."""

    answer: Annotated[str, BeforeValidator(_as_text)] = Field(
        description='A line for each question, which begins with its number: "1. ...\\n2. ..."'
    )


class SubmitEvidence(Submission):
    """Finish with the ids of the chunks that are needed for the answer, best first."""

    citations_key = "supporting_doc_ids"

    supporting_doc_ids: Ids


class BriefSearch(Search):
    """Find new chunks that best match some plain words."""


class BriefGrep(Grep):
    """Find chunks, new or not, by RE2 regex. (?i) ignores case."""


class BriefRead(Read):
    """Read a document from a chunk id on."""


class BriefSubmit(Submit):
    """Finish with a short answer and its supporting chunks, best first."""


class Wording(NamedTuple):
    instructions: str
    ending: str
    part: str
    """Ends a chunk's heading, where its document has others."""
    search: type[Search]
    grep: type[Grep]
    read: type[Read]
    submit: type[Submit]
    ending_for_a_reader: str = ENDING_FOR_A_READER


FULL = Wording(
    instructions=INSTRUCTIONS,
    ending=ENDING,
    part=PART,
    search=Search,
    grep=Grep,
    read=Read,
    submit=Submit,
)
BRIEF = Wording(
    instructions=BRIEF_INSTRUCTIONS,
    ending=BRIEF_ENDING,
    part=" (part {number}/{parts})",
    search=BriefSearch,
    grep=BriefGrep,
    read=BriefRead,
    submit=BriefSubmit,
)
