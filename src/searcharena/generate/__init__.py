"""Model-written tasks over any corpus. A model proposes each, and checks decide."""
