import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from searcharena.cli import options
from searcharena.cli.model_flags import with_model
from searcharena.models.model import Model

if TYPE_CHECKING:
    from searcharena.core.steps import Step


@with_model
def command(
    corpus: options.CorpusSource,
    question: Annotated[str, Argument(help="What you want to know.")],
    model: Model | None = None,
    rollouts: Annotated[int, Option("--rollouts", "-r", min=1, help="Searches to run and fuse.")] = 1,
    args: options.Args = None,
    as_json: options.AsJson = False,
) -> None:
    """Answer a question from a corpus, with ranked and quoted sources."""
    from searcharena.cli.output import note, say
    from searcharena.envs.context_1.config import Context1Config
    from searcharena.runs.ask import ask

    def watch(rollout: int, step: "Step") -> None:
        label = f"[{rollout + 1}] " if rollouts > 1 and model else ""
        if step.pruned:
            note(f"{label}prune {len(step.pruned)} chunks")
        elif not step.passages and not {"query", "pattern", "doc_id"} & step.arguments.keys():
            if not step.stop:
                note(f"{label}{step.tool}")
        else:
            verb, what = str(step.tool).partition("_")[0], next(iter(step.arguments.values()))
            found = list(dict.fromkeys(passage.doc_id for passage in step.passages))
            names = ", ".join(found[:3]) + (f" and {len(found) - 3} more" if len(found) > 3 else "")
            note(f"{label}{verb} {what[:100]!r} -> {names or 'nothing'}")

    Context1Config.parse(arguments := options.arguments(args))  # so that none can pass for a flag
    result = ask(corpus, question, model=model, rollouts=rollouts, watch=watch, **arguments)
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
        place = ", ".join(filter(None, [source.file if source.file != source.doc_id else "", source.page]))
        names = [source.title, place and f"({place})", f"[{source.chunk_id}]", source.url]
        say(f"\n{rank}. {' '.join(filter(None, names))}", "bold")
        say(f'   "{source.quote}"')
    if not result.sources:
        note("No source was found.")
