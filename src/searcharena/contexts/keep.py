"""`keep`, the plain ReAct loop: everything stays, and once the context is full only submitting works."""

from searcharena.contexts.policy import Context
from searcharena.core.context import first_turn
from searcharena.core.episode import Episode
from searcharena.core.steps import Step

FOR_RESULTS = 0.9
"""Results fill no more of the budget than this, which leaves room for the model's last few turns."""


class Keep(Context):
    instructions = "Everything stays in your context, which holds {budget}. Finish before it is full."
    when_full = "Call submit_answer."
    rewrites_prompt = False

    def room(self, episode: Episode) -> int:
        if first_turn(episode.steps) > 1:  # the model wrote past the budget, which must not win it room
            return 0
        taken = self.size_of_earlier_turns(episode) + self.size_of_turn_in_play(episode)
        return int(FOR_RESULTS * self.budget) - taken

    def footer(self, episode: Episode, step: Step) -> str:
        if first_turn(episode.steps) > 1:
            return "[Your context is full.]"
        return f"[Context: {self.size_with(episode, step)} of {self.budget} {self.unit}.]"
