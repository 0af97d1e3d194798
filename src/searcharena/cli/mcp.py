from typing import TYPE_CHECKING

from searcharena.cli import options
from searcharena.cli.model_flags import with_model
from searcharena.models.model import Model

if TYPE_CHECKING:
    from searcharena.retrieval.corpus import Corpus


@with_model
def command(
    corpus: options.CorpusSource,
    model: Model | None = None,
    args: options.Args = None,
) -> None:
    """Serve a corpus to a coding assistant, by MCP on standard input and output. -m adds the tool ask."""
    from searcharena.core.errors import require
    from searcharena.corpus.navigation import heading
    from searcharena.envs.context_1.config import Context1Config
    from searcharena.envs.context_1.env import Context1
    from searcharena.runs.ask import ask
    from searcharena.runs.players import Player
    from searcharena.server.library import LiveCorpus, make_server
    from searcharena.tasks.corpora import open_corpus

    require("mcp.server.mcpserver", "mcp")
    config = Context1Config.parse(arguments := options.arguments(args))
    Player(model=model).check(Context1(config))
    # The open corpus has its retriever already.
    arguments = {name: value for name, value in arguments.items() if name not in config.retrieval()}

    def answer(opened: "Corpus", question: str) -> str:
        result = ask(opened, question, model=model, **arguments)
        lines = [result.answer or "The model gave no answer.", ""]
        for source in result.sources:
            place = [source.file if source.file != source.doc_id else "", source.page]
            lines.append(f'{heading(source.chunk_id, source.title, place)}: "{source.quote}"')
        return "\n".join(lines).strip()

    live = LiveCorpus(corpus, lambda: open_corpus(corpus, config))
    make_server(live, corpus, answer if model else None).run("stdio")
