"""Regex search over the chunks of a store."""
