from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from searcharena.cli import options
from searcharena.cli.model_flags import with_judge, with_model
from searcharena.models.model import Model

if TYPE_CHECKING:
    from searcharena.runs.summary import Tally


@with_model
@with_judge
def command(
    env: options.EnvName = "context-1",
    tasks: options.SeveralTasks = None,
    corpus: options.Corpus = None,
    args: options.Args = None,
    agent: Annotated[
        str | None,
        Option(metavar="NAME", help="heuristic (the default), oracle, or your own as module:name."),
    ] = None,
    model: Model | None = None,
    num_tasks: options.NumTasks = None,
    rollouts: options.Rollouts = 1,
    concurrency: options.Concurrency = None,
    seed: Annotated[int | None, Option(help="Seeds the model's sampling, apart for each episode.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The run folder; a new one in outputs/.")] = None,
    resume: Annotated[bool, Option("--resume", help="Finish a run, and try its faults again.")] = False,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Play on a Ray cluster, or 'local'.")] = None,
    *,
    judging: dict[str, Any],
    price: options.Price = None,
    all_metrics: options.AllMetrics = False,
) -> None:
    """Play episodes with a model or an agent, and sum them up."""
    from searcharena.cli.output import note, progress, say
    from searcharena.cli.results import next_step, print_summary
    from searcharena.runs.players import Player
    from searcharena.runs.ray_cluster import Cluster
    from searcharena.runs.resuming import env_to_resume
    from searcharena.runs.runner import play_run
    from searcharena.runs.spending import Price

    dollars = Price.parse(price) if price is not None else None
    loaded = options.make_env(env, args, num_tasks, tasks=tasks, corpus=corpus, **judging)
    player = Player(agent, model, seed)
    player.check(loaded)
    if resume:
        loaded = env_to_resume(loaded, player, rollouts, out)
    cluster = Cluster(ray) if ray else None
    chosen = options.load_tasks(loaded, num_tasks)
    who = model.name if model else f"the agent {agent or 'heuristic'}"
    note(f"{loaded.name}: {len(chosen)} tasks, played by {who}.")

    with cluster or nullcontext(), progress() as bar:
        line, folder = bar.add_task("Episodes", total=len(chosen) * rollouts), out

        def watch(path: Path, tally: "Tally") -> None:
            nonlocal folder
            folder, faults = path, tally.stops["fault"]
            bar.update(line, completed=tally.episodes, description=f"Episodes ({faults} faults)")

        threads = concurrency or (16 if model else cluster.cpus if cluster else 1)
        try:
            elsewhere = cluster.start(loaded, player, threads) if cluster else None
            run = play_run(
                loaded,
                player,
                out,
                tasks=chosen,
                rollouts=rollouts,
                concurrency=threads,
                resume=resume,
                price=dollars,
                watch=watch,
                elsewhere=elsewhere,
            )
        except KeyboardInterrupt:
            note(f"Stopped. To go on, add to the same command: --resume --out {folder}")
            raise Exit(130) from None

    print_summary(run.summary, all_metrics)
    say(next_step(run.summary, run.folder))
    if loaded.skipped:
        say(f"{len(loaded.skipped)} rows gave no task, and are not in these figures. skipped.jsonl says why.")
    say(f"Saved in {run.folder}")
    if run.summary["faults"] == run.summary["episodes"]:
        raise Exit(1)
