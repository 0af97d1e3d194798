from typing import TYPE_CHECKING

from searcharena.cli import options

if TYPE_CHECKING:
    from searcharena.retrieval.corpus import Corpus


def command(
    corpus: options.CorpusSource,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    key_var: options.KeyVar = None,
    args: options.Args = None,
) -> None:
    """Serve a corpus to a coding assistant, by MCP on standard input and output. -m adds the tool ask."""
    from searcharena.envs.context_1 import Context1, Context1Config
    from searcharena.errors import require
    from searcharena.runs.ask import ask
    from searcharena.runs.players import Player
    from searcharena.server.library import LiveCorpus, make_server
    from searcharena.tasks.corpora import open_corpus

    require("mcp.server.mcpserver", "mcp")
    config = Context1Config.parse(arguments := options.arguments(args))
    Player(model=model, base_url=base_url, key_var=key_var).check(Context1(config))
    # The open corpus has its retriever already.
    arguments = {name: value for name, value in arguments.items() if name not in config.retrieval()}

    def answer(opened: "Corpus", question: str) -> str:
        result = ask(opened, question, model=model, base_url=base_url, key_var=key_var, **arguments)
        lines = [result.answer or "The model gave no answer.", ""]
        for source in result.sources:
            page = f" ({source.page})" if source.page else ""
            lines.append(f'[{source.chunk_id}] {source.title}{page}: "{source.quote}"')
        return "\n".join(lines).strip()

    live = LiveCorpus(corpus, lambda: open_corpus(corpus, config))
    make_server(live, corpus, answer if model else None).run("stdio")
