import json

from typer import Exit

from searcharena.cli import options


def command(
    env: options.EnvName = "context-1",
    tasks: options.SeveralTasks = None,
    corpus: options.Corpus = None,
    args: options.Args = None,
    num_tasks: options.NumTasks = None,
    as_json: options.AsJson = False,
) -> None:
    """Show what shortcuts earn on a set of tasks, and list the flawed tasks."""
    from searcharena.cli.output import listing, note, progress, table
    from searcharena.envs import env_type
    from searcharena.runs.audit import audit

    if num_tasks is None and env_type(env).limit_argument not in options.arguments(args):
        num_tasks = -1
    loaded = options.make_env(env, args, num_tasks, tasks=tasks, corpus=corpus)
    chosen = options.load_tasks(loaded, num_tasks)
    with progress() as bar:
        line = bar.add_task("Tasks", total=len(chosen))
        found = audit(loaded, lambda: bar.advance(line), chosen)

    flaws = {
        "unsolvable": ("Unsolvable, even by the oracle", found.unsolvable),
        "one_search": ("Need several facts, but one search finds them all", found.one_search),
        "given_away": ("Give their answer away", found.given_away),
    }
    if "paste" not in loaded.agents():
        flaws = {"unsolvable": flaws["unsolvable"]}
    if "oracle" not in loaded.agents():
        del flaws["unsolvable"]
        note(f'{loaded.name} has no agent called "oracle", so nothing shows that its tasks can be solved.')
    if as_json:
        listed = {key: [task.id for task in flawed] for key, (_, flawed) in flaws.items()}
        print(json.dumps({"tasks": len(chosen), "rewards": found.rewards, **listed}, indent=2))
    else:
        for kind, agents in found.rewards.items():
            rows = ([agent, *(f"{mean:.3f}" for mean in means.values())] for agent, means in agents.items())
            table([f"{kind} reward", *next(iter(agents.values()))], rows)
        for heading, flawed in flaws.values():
            lines = [f"{task.id}  {task.difficulty}  {task.headline}" for task in flawed]
            listing(f"{heading}: {len(flawed)} of {len(chosen)} tasks", lines)
    if found.unsolvable:
        raise Exit(1)
