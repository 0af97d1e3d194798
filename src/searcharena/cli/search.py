import json
from typing import Annotated

from typer import Argument, Option

from searcharena.cli import options


def command(
    corpus: options.CorpusSource,
    query: Annotated[str, Argument(help="Plain words. Put -- before a query that starts with a dash.")],
    k: Annotated[int, Option("-k", min=1, help="How many chunks.")] = 10,
    grep: Annotated[bool, Option("--grep", help="Read the query as a regular expression.")] = False,
    args: options.Args = None,
    as_json: options.AsJson = False,
) -> None:
    """Search a corpus, as an agent would."""
    from searcharena.cli.output import note, say
    from searcharena.tasks.corpora import CorpusConfig, open_corpus

    config = CorpusConfig.parse(options.arguments(args))
    if grep:  # needs no vectors, so it waits for none
        config = CorpusConfig.parse(config.model_dump(exclude=set(config.retrieval())))
    opened = open_corpus(corpus, config)
    matches = opened.grep(query, k) if grep else None
    hits = opened.search(query, k) if matches is None else matches
    if matches is not None and matches.advice:
        note(matches.advice)
    if as_json:
        print(json.dumps([hit._asdict() for hit in hits], indent=2))
        return
    for hit in hits:
        say(f"{hit.score:.4f}  [{hit.chunk_id}] {hit.title}" + (f" ({hit.page})" if hit.page else ""), "bold")
        say(hit.text.strip() + "\n")
    if not hits:
        note("No chunk matches.")
