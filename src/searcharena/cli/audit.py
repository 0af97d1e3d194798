import json

from typer import Exit

from searcharena.cli import options


def command(
    env: options.EnvName = "context-1",
    tasks: options.Tasks = None,
    corpus: options.Corpus = None,
    args: options.Args = None,
    num_tasks: options.NumTasks = None,
    as_json: options.AsJson = False,
) -> None:
    """Show what shortcuts earn on a set of tasks, and list the flawed tasks."""
    from searcharena.cli.output import listing, progress, table
    from searcharena.envs import env_type
    from searcharena.runs.audit import audit

    if num_tasks is None and env_type(env).limit_argument not in options.arguments(args):
        num_tasks = -1
    loaded = options.load_env(env, args, tasks, corpus, num_tasks)
    with progress() as bar:
        line = bar.add_task("Tasks", total=len(loaded.tasks))
        found = audit(loaded, lambda: bar.advance(line))

    flaws = {
        "unsolvable": ("Unsolvable, even by the oracle", found.unsolvable),
        "one_search": ("Need several facts, but one search finds them all", found.one_search),
        "given_away": ("Give their answer away", found.given_away),
    }
    if "paste" not in found.rewards["default"]:
        flaws = {"unsolvable": flaws["unsolvable"]}
    if as_json:
        listed = {key: [task.id for task in flawed] for key, (_, flawed) in flaws.items()}
        print(json.dumps({"tasks": len(loaded.tasks), "rewards": found.rewards, **listed}, indent=2))
    else:
        for kind, agents in found.rewards.items():
            rows = ([agent, *(f"{mean:.3f}" for mean in means.values())] for agent, means in agents.items())
            table([f"{kind} reward", *agents["oracle"]], rows)
        for heading, flawed in flaws.values():
            lines = [f"{task.id}  {task.difficulty}  {task.headline}" for task in flawed]
            listing(f"{heading}: {len(flawed)} of {len(loaded.tasks)} tasks", lines)
    if found.unsolvable:
        raise Exit(1)
