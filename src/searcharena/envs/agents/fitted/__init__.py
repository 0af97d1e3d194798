"""An adversary with no knowledge of English. It memorises a world's training split, and plays another blind.

In training it is shown more than any reward would teach: the relation behind every sentence and every
question. In play it has the question and the tools. What it earns is what a world pays without reading.
"""

from searcharena.contexts.prune import Prune
from searcharena.core.env import Agent, Env
from searcharena.core.episode import Episode
from searcharena.envs.agents.corpus_tools import CorpusTools, SnippetTools
from searcharena.envs.shared.corpus_env import CorpusEnv
from searcharena.worlds.builtin import is_builtin, parse_builtin, version_of
from searcharena.worlds.world import NAMES


def adversary(env: Env) -> Agent | None:
    """For a corpus environment on a built-in world. It is fitted when it first plays."""
    if not (isinstance(env, CorpusEnv) and env.budget and not env.config.sources) or not is_builtin(
        source := env.task_source()
    ):
        return None
    if (world := parse_builtin(source)[0]) not in NAMES or env.config.disguise is not None:
        return None
    if env.bundle > 1 or not {"prune", "prune_chunks"} & env.toolbox.keys():
        return None

    def tools_for(episode: Episode) -> CorpusTools:
        if "prune" in env.toolbox:
            return SnippetTools(episode)
        return CorpusTools(episode, Prune(env.budget or 0, env.count))

    def play(episode: Episode) -> None:
        from searcharena.envs.agents.fitted.player import Player, fit

        Player(fit(world, version_of(source)), tools_for(episode)).play()

    return play
