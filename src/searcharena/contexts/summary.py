"""`summary`, as in MEM1: the model writes a summary, which takes the place of all its turns so far."""

from collections.abc import Sequence

from searcharena.contexts.policy import Context
from searcharena.core.episode import Episode
from searcharena.core.errors import Mistake
from searcharena.core.steps import Edit, Step
from searcharena.core.tools import Arguments, Tool

FOR_RESULTS = 0.9
"""Results fill no more of the budget than this, which leaves room for a call that is refused."""
ASKS_FROM = 0.7
FOR_THE_SUMMARY = 1 / 3


class Compact(Arguments):
    """Replace all your turns so far with a summary. Keep in it what you found, and the ids to cite."""

    summary: str


class Summary(Context):
    instructions = (
        "Your context holds {budget}. When it fills, call compact with a summary of what you found, with "
        "its ids. You can still read or cite any chunk that you were shown."
    )
    when_full = "Call compact with a summary, or submit_answer."

    def tools(self) -> Sequence[Tool]:
        return [Tool("compact", Compact, self._compact)]

    def room(self, episode: Episode) -> int:
        taken = self.size_of_earlier_turns(episode) + self.size_of_turn_in_play(episode)
        return int(FOR_RESULTS * self.budget) - taken

    def footer(self, episode: Episode, step: Step) -> str:
        if step.note is not None:
            return ""
        use = self.size_with(episode, step)
        advice = " Call compact now, or finish." if use > ASKS_FROM * self.budget else ""
        return f"[Context: {use} of {self.budget} {self.unit}.{advice}]"

    def edit(self, episode: Episode) -> Edit | None:
        """A turn that only compacts goes too. One with further calls stays, for their results."""
        last = episode.steps[-1]
        only_compacted = last.tool == "compact" and not last.error and last.message is not None
        return Edit(first_turn=last.turn + 1) if only_compacted else None

    def _compact(self, episode: Episode, call: Compact) -> Step:
        summary, most = call.summary.strip(), int(FOR_THE_SUMMARY * self.budget)
        if not summary:
            raise Mistake("The summary is empty. Say what you found, with its ids, and what is missing.")
        if (size := self.count(summary)) > most:
            raise Mistake(f"The summary has {size} {self.unit}. Call compact again with at most {most}.")
        assert episode.in_play
        turn = episode.in_play.number
        note = f"Your summary, up to turn {turn} of {episode.env.max_turns}:\n{summary}"
        return Step("Compacted.", first_turn=turn, note=note)
