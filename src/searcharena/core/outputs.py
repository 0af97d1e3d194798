"""What an agent with a search of its own hands in: an answer, and its evidence in the agent's own terms."""

from typing import NamedTuple


class NamedSource(NamedTuple):
    name: str
    """As a sheet would have it, such as "handbook.pdf" or "handbook.pdf, p. 3"."""
    pages: str = ""


class RetrievedText(NamedTuple):
    text: str
    names: tuple[str, ...] = ()
    """The ids and paths that may stand for its document."""


class Output(NamedTuple):
    answer: str
    sources: tuple[NamedSource, ...] = ()
    contexts: tuple[RetrievedText, ...] = ()
    joined_contexts: str = ""
    """Several contexts as one text, as a prompt or a spreadsheet's cell holds them."""

    @property
    def has_contexts(self) -> bool:
        return bool(self.contexts or self.joined_contexts)
