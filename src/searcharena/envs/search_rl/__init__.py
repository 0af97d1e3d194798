"""`search-rl`: search shows free snippets, and only reading fills the context."""
