import json
from typing import Annotated, Any

from typer import Option

from searcharena.cli import options
from searcharena.cli.model_flags import with_judge


@with_judge
def command(
    tasks: options.SeveralTasks = None,
    corpus: options.Corpus = None,
    args: options.Args = None,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    max_episodes: Annotated[int | None, Option(min=1, help="Episodes in play at once; 10,000.")] = None,
    idle_seconds: Annotated[float | None, Option(help="When an idle episode expires; 3,600.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Processes, for sockets and /retrieve; 1.")] = None,
    *,
    judging: dict[str, Any],
) -> None:
    """Serve search-rl over HTTP and WebSocket, with a playground at /web.

    With a corpus and no tasks, serve only /retrieve. If SEARCHARENA_TOKEN is set, callers must send it.
    """
    from searcharena.server.listen import serve
    from searcharena.server.settings import Settings

    judging = options.arguments(None, **judging)
    several = {"sources": tasks} if tasks and len(tasks) > 1 else {}
    given = json.dumps(options.arguments(args, **several)) if args or several else None
    limits = {"max_episodes": max_episodes, "idle_seconds": idle_seconds, "workers": workers}
    settings = Settings.from_environment(
        tasks=tasks[0] if tasks and not several else None,
        corpus=corpus,
        args=given,
        host=host or "0.0.0.0",
        **limits,
    )
    serve(settings.model_copy(update={"args": {**(settings.args or {}), **judging}}), port)
