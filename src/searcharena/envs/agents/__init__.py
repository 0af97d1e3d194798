"""Agents that need no model: the heuristic, the oracle and the shortcuts. An Env says which are its own."""
