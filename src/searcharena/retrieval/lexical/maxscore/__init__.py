"""BM25 for large corpora: the default retriever's terms and scores, from postings of its own."""
