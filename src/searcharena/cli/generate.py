from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from searcharena.cli import options
from searcharena.cli.model_flags import with_model
from searcharena.core.errors import UsageError
from searcharena.models.model import Model


@with_model
def command(
    corpus: options.CorpusSource,
    model: Model | None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the tasks.")],
    tasks: Annotated[int, Option("--tasks", "-n", min=1, help="How many accepted tasks.")] = 20,
    one_hop: Annotated[
        bool, Option("--one-hop", help="Write ordinary questions, each of which one passage answers.")
    ] = False,
    domain: Annotated[
        str | None, Option(metavar="NAME", help="email, finance, legal or web; else told from each document.")
    ] = None,
    extend: Annotated[
        int, Option(min=0, max=3, help="Hops to add to a task, each making a further task.")
    ] = 0,
    test_share: Annotated[float, Option(min=0, max=1, help="The share of tasks for the test split.")] = 0.2,
    token_cap: Annotated[int | None, Option(min=1, help="Stop once this many tokens are spent.")] = None,
    concurrency: Annotated[int, Option("--concurrency", "-c", min=1, max=4096, help="Attempts at once.")] = 8,
    seed: Annotated[int, Option(help="Chooses the passages that attempts start from.")] = 0,
    args: options.Args = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the tasks that are in --out.")] = False,
) -> None:
    """Have a model write tasks from a corpus, and keep those that pass the checks."""
    from searcharena.cli.output import note, progress, say, table
    from searcharena.generate.checks import REASONS
    from searcharena.generate.ledger import ACCEPTED, CAPPED, FAULT
    from searcharena.generate.pipeline import Generator, Plan
    from searcharena.tasks.corpora import CorpusConfig, open_corpus

    if not model:
        raise UsageError("generate needs a model that can call tools. Name it with -m.")
    plan = Plan(tasks, domain, extend, test_share, token_cap, concurrency, seed, one_hop)
    opened = open_corpus(corpus, CorpusConfig.parse(options.arguments(args)))
    generator = Generator(opened, model, plan, out.expanduser())
    ledger = generator.ledger
    note(f"Writing {tasks} tasks from {opened.num_documents:,} documents with {model.name}.")

    with progress() as bar:
        line = bar.add_task("Tasks", total=tasks)

        def watch(record: dict[str, Any]) -> None:
            description = f"Tasks ({ledger.outcomes.total()} attempts, {ledger.tokens:,} tokens)"
            bar.update(line, completed=ledger.outcomes[ACCEPTED], description=description)
            if record["outcome"] == FAULT and ledger.outcomes[FAULT] == 1:
                note(f"Warning: an attempt ended in a fault. {record['detail']}")

        try:
            shortfall = generator.run(resume, watch)
        except KeyboardInterrupt:
            note(
                f"Stopped with {ledger.outcomes[ACCEPTED]} tasks. To go on, add --resume to the same command."
            )
            raise Exit(130) from None

    names = {
        ACCEPTED: "Accepted",
        FAULT: "The model server failed",
        CAPPED: "Cut short by the cap",
        **REASONS,
    }
    total, splits = ledger.outcomes.total(), ledger.splits
    rows = ([names[name], str(n), f"{n / total:.0%}"] for name, n in ledger.outcomes.most_common())
    table(["outcome", "attempts", "share"], rows)
    say(f"{splits['train']} train and {splits['test']} test tasks, for {ledger.tokens:,} tokens.")
    if test_share and splits["train"] > 1 / test_share and not splits["test"]:
        note("Warning: there is no test task, since every task shares a document with the train split.")
    if shortfall:
        note(f"Stopped short of {tasks} tasks: {shortfall}. --resume goes on.")
    if not splits.total():
        note(f"Each attempt's reason is in {out / 'attempts.jsonl'}.")
        raise Exit(1)
    first = out if splits["train"] else out / "test.json"
    say(f"Saved in {out}. Next: searcharena eval --tasks {first}")
