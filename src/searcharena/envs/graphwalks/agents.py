"""The built-in agents of `graphwalks`. None of them sees the label, so the oracle checks it."""

from collections.abc import Callable, Collection

from searcharena.core.env import Agent
from searcharena.core.episode import Episode
from searcharena.grading.nodes import as_list
from searcharena.worlds.graphs import read_graph, solve


def _answering(find: Callable[[str], Collection[str] | None]) -> Agent:
    def play(episode: Episode) -> None:
        nodes = find(episode.task.question)
        text = "The prompt states no operation." if nodes is None else f"Final Answer: {as_list(nodes)}"
        episode.act({"content": text})

    return play


AGENTS: dict[str, Agent] = {
    "oracle": _answering(solve),
    "empty": _answering(lambda prompt: ()),
    "every-node": _answering(read_graph),
}
