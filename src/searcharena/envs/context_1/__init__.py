"""`context-1`: search a corpus within a bounded context, and submit an answer with its evidence."""
