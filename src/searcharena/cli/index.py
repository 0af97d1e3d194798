from typing import Annotated

from typer import Option

from searcharena.cli import options


def command(
    corpus: options.CorpusSource,
    out: Annotated[str | None, Option(metavar="DIR", help="Where to put it; the cache if not given.")] = None,
    args: options.Args = None,
) -> None:
    """Build the index of a corpus. Other commands do so too, when they first need it."""
    from searcharena.cli.output import say
    from searcharena.tasks.corpora import CorpusConfig, open_corpus

    built = open_corpus(corpus, CorpusConfig.parse(options.arguments(args)), out)
    say(f"{built.num_documents:,} documents in {built.num_chunks:,} chunks: {built.path}")
