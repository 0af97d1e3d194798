"""`search-r1`: search and answer by tags in plain text."""
