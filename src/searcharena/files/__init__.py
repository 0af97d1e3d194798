"""Bytes to text, and files to rows."""
