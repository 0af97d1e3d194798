import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from searcharena.cli import options

if TYPE_CHECKING:
    from searcharena.steps import Step


def command(
    corpus: options.CorpusSource,
    question: Annotated[str, Argument(help="What you want to know.")],
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    key_var: options.KeyVar = None,
    rollouts: Annotated[int, Option("--rollouts", "-r", min=1, help="Searches to run and fuse.")] = 1,
    max_tokens: options.MaxTokens = None,
    temperature: options.Temperature = None,
    timeout: options.Timeout = 300,
    retries: options.Retries = 3,
    api: options.Api = None,
    extra_body: options.ExtraBody = None,
    args: options.Args = None,
    as_json: options.AsJson = False,
) -> None:
    """Answer a question from a corpus, with ranked and quoted sources."""
    from searcharena.cli.output import note, say
    from searcharena.envs.context_1 import Context1Config
    from searcharena.runs.ask import ask

    def watch(rollout: int, step: "Step") -> None:
        label = f"[{rollout + 1}] " if rollouts > 1 and model else ""
        if step.pruned:
            note(f"{label}prune {len(step.pruned)} chunks")
        elif not step.stop:
            verb, what = str(step.tool).partition("_")[0], next(iter(step.arguments.values()))
            found = list(dict.fromkeys(passage.doc_id for passage in step.passages))
            names = ", ".join(found[:3]) + (f" and {len(found) - 3} more" if len(found) > 3 else "")
            note(f"{label}{verb} {what[:100]!r} -> {names or 'nothing'}")

    Context1Config.parse(arguments := options.arguments(args))  # so that none can pass for a flag
    result = ask(
        corpus,
        question,
        model=model,
        base_url=base_url,
        key_var=key_var,
        rollouts=rollouts,
        max_tokens=max_tokens,
        temperature=temperature,
        timeout=timeout,
        retries=retries,
        api=api,
        extra_body=options.extra_body(extra_body),
        watch=watch,
        **arguments,
    )
    if as_json:
        print(json.dumps(asdict(result), indent=2))
        return
    if result.answer:
        say(f"\n{result.answer}", "bold")
    elif model:
        note(f"The model gave no answer ({', '.join(sorted({r['stop'] for r in result.rollouts}))}).")
    else:
        note("With no model there is no answer, only sources. Pass -m MODEL for one.")
    for rank, source in enumerate(result.sources, 1):
        names = [source.title, source.page and f"({source.page})", f"[{source.chunk_id}]", source.url]
        say(f"\n{rank}. {' '.join(filter(None, names))}", "bold")
        say(f'   "{source.quote}"')
    if not result.sources:
        note("No source was found.")
