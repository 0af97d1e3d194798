"""Readers that turn a file into documents: one module for each kind."""
