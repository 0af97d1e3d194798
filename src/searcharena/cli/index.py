import json
from typing import Annotated

from typer import Option

from searcharena.cli import options


def command(
    corpus: options.CorpusSource,
    out: Annotated[str | None, Option(metavar="DIR", help="Where to put it; the cache if not given.")] = None,
    args: options.Args = None,
    as_json: options.AsJson = False,
) -> None:
    """Build or refresh the index of a corpus, and list what it lacks. Other commands build it too."""
    from searcharena.cli.output import note, say
    from searcharena.documents.mail import MAIL_SUFFIXES
    from searcharena.retrieval.corpus import account_log
    from searcharena.retrieval.lexical.maxscore import for_one_query
    from searcharena.tasks.corpora import CorpusConfig, open_corpus

    account_log.disabled = True  # it gives only one line
    try:
        with for_one_query():
            built = open_corpus(corpus, CorpusConfig.parse(options.arguments(args)), out)
    finally:
        account_log.disabled = False
    if as_json:
        account = None if built.account is None else [line._asdict() for line in built.account]
        counts = {"documents": built.num_documents, "chunks": built.num_chunks}
        print(json.dumps({"path": str(built.path), **counts, "account": account}, indent=2))
        return
    for line in built.account or ():
        note(f"Warning: {line}")
    if built.account is None:
        note("An earlier release built this index, and kept no account of the files that it skipped.")
    say(f"{built.num_documents:,} documents in {built.num_chunks:,} chunks: {built.path}")
    if built.has_files and any(
        entry.file.lower().endswith(MAIL_SUFFIXES) for entry in built.list_documents(None)
    ):
        note("The mails of one thread are one document.")
