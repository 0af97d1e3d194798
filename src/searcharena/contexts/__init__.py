"""Context policies: the ways in which an agent's context is kept within its budget. One file a policy."""
