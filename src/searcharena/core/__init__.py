"""The engine: tasks, steps, tools, episodes and environments. It knows no corpus and no framework."""
