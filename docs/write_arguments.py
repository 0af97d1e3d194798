"""Writes arguments.md from the settings' own descriptions: python docs/write_arguments.py"""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from searcharena.envs import ENVS, built_in_type
from searcharena.envs.shared.config import CorpusEnvConfig
from searcharena.grading.config import GraderConfig
from searcharena.grading.rewards import RewardConfig
from searcharena.retrieval.config import RetrieverConfig
from searcharena.tasks.bootstrap import BootstrapConfig
from searcharena.tasks.corpora import CorpusConfig
from searcharena.tasks.mixes import MixConfig

PAGE = Path(__file__).with_name("arguments.md")
INTRODUCTION = """\
# Arguments

Pass these as JSON to `-a`, or as keywords to `searcharena.load`. Each environment takes its own arguments
and the groups that its section names.

<!-- Written by docs/write_arguments.py from the descriptions in the code. -->
"""
GROUPS = {
    "Tasks": MixConfig,
    "Corpus": CorpusConfig,
    "Retrieval": RetrieverConfig,
    "Grading": GraderConfig,
    "Reward": RewardConfig,
    "Prompt and curriculum": CorpusEnvConfig,
    "Data generation": BootstrapConfig,
}


def page():
    sections = [INTRODUCTION]
    for name in ENVS:
        config = built_in_type(name).config_type
        links = [f"[{title}](#{title.lower().replace(' ', '-')})" for title in groups_under(config)]
        shared = f"It also takes: {', '.join(links)}.\n\n" if links else ""
        sections.append(f"## {name}\n\n{shared}{table(config)}")
    sections += [f"## {title}\n\n{table(config)}" for title, config in GROUPS.items()]
    return "\n".join(sections)


def groups_under(config):
    return {title: group for title, group in GROUPS.items() if group in config.__mro__[1:]}


def table(config):
    """The arguments that `config` adds to its groups, or states anew."""
    inherited = {row(*item) for group in groups_under(config).values() for item in group.model_fields.items()}
    rows = [row(*item) for item in config.model_fields.items()]
    lines = ["| Argument | Default | Meaning |", "|---|---|---|", *(r for r in rows if r not in inherited)]
    return "\n".join(lines) + "\n"


def row(name, field):
    if not field.description:
        raise ValueError(f"The setting {name} has no description.")
    kinds = (field.annotation, *get_args(field.annotation))
    choices = [f"`{choice}`" for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    meaning = field.description + (f" One of {', '.join(choices)}." if choices else "")
    default = "none" if field.default is None else f"`{json.dumps(field.default)}`"
    return f"| `{name}` | {default} | {meaning} |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
