"""An adversary with no English, written with the generator at hand, and fitted on a world's training split.

In training it is shown more than any reward would teach: the relation behind every sentence and question. In
play it has the question and the tools. What it earns on another split is what a world pays without reading.
"""
