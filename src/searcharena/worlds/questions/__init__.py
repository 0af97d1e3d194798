"""Tasks are walks over a district's graph. Each kind of question has a file, and `examiner` sets them."""
