"""Retrievers: each gives hits for a query. `corpus.py` joins one to a store of documents."""
