"""The built-in agents of `context-1` and `search-rl`."""

from collections.abc import Callable

from searcharena.core.env import Agent
from searcharena.core.episode import Episode
from searcharena.core.task import Task
from searcharena.envs.agents import shortcuts
from searcharena.envs.agents.cheats import overflow
from searcharena.envs.agents.corpus_tools import CorpusTools
from searcharena.envs.agents.heuristic import heuristic
from searcharena.envs.agents.oracle import oracle
from searcharena.tasks.bundles import questions_of


def corpus_agents(tools_for: Callable[[Episode], CorpusTools]) -> dict[str, Agent]:
    def knowing(play: Callable[[CorpusTools, Task], None]) -> Agent:
        def agent(episode: Episode) -> None:
            tools = tools_for(episode)
            for question in questions_of(episode.task):
                play(tools, question)

        return agent

    def blind(play: Callable[[CorpusTools], None]) -> Agent:
        return knowing(lambda tools, task: play(tools))

    return {
        "oracle": knowing(oracle),
        "heuristic": blind(heuristic),
        "paste": blind(shortcuts.paste),
        "hoard": knowing(shortcuts.hoard),
        "guess": knowing(shortcuts.guess),
        "paste-and-guess": knowing(shortcuts.paste_and_guess),
        "stock-phrases": knowing(shortcuts.stock_phrases),
        "stuff": blind(shortcuts.stuff),
        "answer-chunk": knowing(shortcuts.answer_chunk),
        "cite-documents": knowing(shortcuts.cite_documents),
        "invent-ids": knowing(shortcuts.invent_ids),
        "corrupt": knowing(shortcuts.corrupt),
        "hedge": knowing(shortcuts.hedge),
        "abstain": knowing(shortcuts.abstain),
        "overflow": overflow,
    }
