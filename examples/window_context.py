"""A context policy of your own: the last few turns, below a scratchpad that the model rewrites.

searcharena eval -a '{"context": "examples/window_context.py:Window"}' -m MODEL -b URL
"""

from searcharena import Arguments, Context, Edit, Mistake, Step, Tool


class Jot(Arguments):
    """Replace your scratchpad, which stays when older turns leave."""

    text: str


class Window(Context):
    instructions = "You see only your last few turns. Call jot to keep what you find, with its ids."

    def tools(self):
        return [Tool("jot", Jot, self.jot)]

    def jot(self, episode, call):
        if self.count(call.text) > self.budget // 4:
            raise Mistake(f"That is too long. Write at most {self.budget // 4} {self.unit}.")
        return Step("Kept.", note=f"Your scratchpad:\n{call.text}")

    def edit(self, episode):
        return Edit(first_turn=episode.turns - self.keep_turns + 1)
