"""`recent`, or observation masking: when the context is full, older results become stubs with their ids."""

from searcharena.contexts.policy import Context
from searcharena.core.episode import Episode
from searcharena.core.steps import Edit, held

# Every edit begins a new training sample and breaks a server's cache, so each one makes ample room.
ENOUGH = 0.75
"""If the stubs leave the context fuller than this, the oldest turns go too."""
AFTER_DROPPING = 0.5


class Recent(Context):
    instructions = (
        "Your context holds {budget}. When it is full, older results shrink to their ids, and then the "
        "oldest turns leave it. You can still read or cite any chunk that you were shown."
    )

    def edit(self, episode: Episode) -> Edit | None:
        if self.used(episode) <= self.budget:
            return None
        oldest_whole = episode.steps[-1].turn - self.keep_turns + 1
        recent = {name for step in episode.steps if step.turn >= oldest_whole for name in step.chunk_ids}
        masking = Edit(pruned=tuple(name for name in held(episode.steps) if name not in recent))
        if self.used(episode, masking) <= ENOUGH * self.budget:
            return masking
        oldest = self.first_turn_within(episode, AFTER_DROPPING * self.budget, masking)
        return masking._replace(first_turn=oldest)
