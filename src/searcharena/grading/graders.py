"""A grader gives a verdict on a final answer. It runs once, and its verdict goes into the log."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from searcharena.core.errors import Fault, UsageError
from searcharena.core.steps import Verdict


class Grader(Protocol):
    @property
    def name(self) -> str: ...

    def __call__(self, question: str, accepted: Sequence[str], answer: str) -> Verdict:
        """Raises Fault if it can give no verdict."""


@dataclass(frozen=True)
class FunctionGrader:
    """A user's function, which returns True or False."""

    function: Callable[[str, Sequence[str], str], Any]
    name: str

    def __call__(self, question: str, accepted: Sequence[str], answer: str) -> Verdict:
        return self._grade(question, accepted, answer, is_second_try=False)

    def _grade(self, question: str, accepted: Sequence[str], answer: str, is_second_try: bool) -> Verdict:
        try:
            right = self.function(question, accepted, answer)
        except Fault:
            raise
        except Exception as error:
            problem = f"{type(error).__name__}: {str(error)[:300]}"
            if not self._works(question, accepted):
                raise Fault(f"The grader {self.name} failed. {problem}") from error
            if isinstance(error, OSError) and not is_second_try:  # its service may have recovered just now
                return self._grade(question, accepted, answer, is_second_try=True)
            return Verdict(
                False, f"The grader could not read this answer. {problem}", self.name, unreadable=True
            )
        if right is None:  # as from `return found and found[1] in accepted`
            if not self._works(question, accepted):
                raise Fault(f"The grader {self.name} gave no verdict.")
            return Verdict(False, "The grader gave no verdict on this answer.", self.name, unreadable=True)
        if right not in (True, False):
            raise UsageError(f"The grader {self.name} must return True or False, not {right!r:.60}.")
        return Verdict(bool(right), grader=self.name)

    def _works(self, question: str, accepted: Sequence[str]) -> bool:
        """Whether it can grade the label itself. If so the answer broke it, which must not excuse a model."""
        try:
            return self.function(question, accepted, accepted[0]) is not None
        except Exception:
            return False
