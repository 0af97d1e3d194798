import json
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from searcharena.cli import options
from searcharena.core.errors import UsageError

if TYPE_CHECKING:
    from searcharena.documents.document import Hit
    from searcharena.retrieval.corpus import Corpus


def command(
    corpus: options.CorpusSource,
    query: Annotated[
        str | None, Argument(help="Plain words. Put -- before a query that starts with a dash.")
    ] = None,
    k: Annotated[int, Option("-k", min=1, help="How many chunks.")] = 10,
    within: Annotated[
        str | None, Option(metavar="NAME", help="Only in a document or folder, or paths with these words.")
    ] = None,
    grep: Annotated[bool, Option("--grep", help="Read the query as a regular expression.")] = False,
    start: Annotated[int, Option(min=0, help="Where a grep goes on, as the one before it says.")] = 0,
    listing: Annotated[bool, Option("--list", help="List the documents. It takes no query.")] = False,
    page: Annotated[
        str | None, Option(metavar="N", help="Show a page of the document --within. It takes no query.")
    ] = None,
    args: options.Args = None,
    as_json: options.AsJson = False,
) -> None:
    """Search a corpus, list its documents or show a page, as an agent would."""
    from searcharena.cli.output import note
    from searcharena.retrieval.lexical.maxscore import for_one_query
    from searcharena.tasks.corpora import CorpusConfig, open_corpus

    if [query is not None, listing, page is not None].count(True) != 1:
        raise UsageError("Give one of a query, --list and --page.")
    if grep and query is None:
        raise UsageError("--grep needs a pattern as the query.")
    if start and not grep:
        raise UsageError("--start needs --grep.")
    config = CorpusConfig.parse(options.arguments(args))
    if grep or query is None:  # needs no vectors, so it waits for none
        config = CorpusConfig.parse(config.model_dump(exclude=set(config.retrieval())))
    with for_one_query():
        opened = open_corpus(corpus, config)
    if page is not None:
        _show_page(opened, within or "", page, as_json)
    elif query is None:
        _list(opened, within, as_json)
    elif grep:
        matches = opened.grep(query, k, within=within, start=start)
        _show(matches, as_json)
        if matches.next_start is not None:
            note(f"{matches.advice or 'More chunks match.'} Add --start {matches.next_start} to go on.")
        elif not matches and not as_json:
            note("No chunk matches.")
    else:
        _show(hits := opened.search(query, k, within=within), as_json)
        if not hits and not as_json:
            note("No chunk matches.")


def _show(hits: list["Hit"], as_json: bool) -> None:
    from searcharena.cli.output import say
    from searcharena.corpus.navigation import heading, place_of

    if as_json:
        print(json.dumps([hit._asdict() for hit in hits], indent=2))
        return
    for hit in hits:
        say(f"{hit.score:.4f}  {heading(hit.chunk_id, hit.title, place_of(hit))}", "bold")
        say(hit.text.strip() + "\n")


def _list(corpus: "Corpus", within: str | None, as_json: bool) -> None:
    from searcharena.cli.output import say

    if as_json:
        print(json.dumps([entry._asdict() for entry in corpus.list_documents(within)], indent=2))
        return
    for entry in corpus.list_documents(within):
        say(str(entry))


def _show_page(corpus: "Corpus", within: str, page: str, as_json: bool) -> None:
    from searcharena.cli.output import note, say

    found = corpus.page(within, page)
    if as_json:
        print(json.dumps({**found._asdict(), "chunks": [hit.chunk_id for hit in found.chunks]}, indent=2))
        return
    say(found.text.strip())
    if found.note:
        note(found.note)
